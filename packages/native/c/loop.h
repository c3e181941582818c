// The loops that `LoopNest` in @tensorweave/kernels describes. Values are taken in row-major order, a block at a time:
// part of a long row, or several short ones. How the work is cut depends on its size alone, and so do the results.
#pragma once
#include "steps.h"
#include <stdlib.h>

enum { WORD, BOOL, POSITION };
enum { KEEP_LAST, REDUCE_SUM, REDUCE_MAX, REDUCE_MIN };
enum { ENOUGH_TASKS = 16 };
enum { CACHED_FLOATS = 6144, MOST_BLOCK = 704, TASK_WORK = 1 << 17, MOST_PARTIALS = 32, MOST_PARTIAL_FLOATS = 1 << 14 };

// After this come each port's address, the lengths, each port's `PortPlan`, and the steps of the setup and the body.
typedef struct {
  uint32_t depth, inputs, outputs, uniform_slots, slots, setup_steps, body_steps;
} LoopPlan;

typedef struct {
  uint32_t element, reducer, slot;
  int32_t steps[]; // in bytes, for each loop
} PortPlan;

typedef struct {
  const PortPlan *plan;
  uint8_t *start;
  bool dense;  // its values lie in the order of the loop
  bool steady; // all its rows are the same
  // A reduction that several tasks add to gives each a copy of this many floats.
  int64_t partial_floats;
  float *partials;
} Port;

typedef struct {
  LoopPlan plan;
  Memory memory;
  const int32_t *lengths;
  const Step *setup, *body;
  Port *ports;
  int64_t size, row, block, task_size;
} Loop;

// A reduction along rows stays in a double until it moves on, so that a long sum does not drift.
typedef struct {
  float *at;
  double value;
} Total;

static const float IDENTITIES[] = {0, 0, -__builtin_inff(), __builtin_inff()};

INLINE int64_t size_of(const PortPlan *port) { return port->element == BOOL ? 1 : 4; }

// A NaN in `a` survives the comparison, and one in `b` sets every bit, which is a NaN too.
INLINE Floats combine(uint32_t reducer, Floats a, Floats b) {
  if (reducer == REDUCE_SUM) return a + b;
  return (Floats)((Ints)(reducer == REDUCE_MAX ? at_least(a, b) : at_most(a, b)) | (b != b));
}

INLINE void combine_row(uint32_t reducer, float *to, const float *from, int64_t count) {
  int64_t j = 0;
  for (; j + LANES <= count; j += LANES) store(to + j, combine(reducer, load(to + j), load(from + j)));
  if (j == count) return;
  const Part part = first_lanes(count - j);
  store_part(to + j, combine(reducer, load_part(to + j, part), load_part(from + j, part)), part);
}

INLINE void reduce_row(uint32_t reducer, Total *total, float *to, const float *from, int64_t count) {
  const Floats identity = splat(IDENTITIES[reducer]);
  const int64_t whole = (count - 1) / LANES * LANES;
  Floats x = (Floats)choose(INDICES < (int32_t)(count - whole), (Ints)load(from + whole), (Ints)identity);
  for (int64_t j = 0; j < whole; j += LANES) x = combine(reducer, x, load(from + j));
  if (LANES > 8) x = combine(reducer, x, SHUFFLE(x, x, SWAPPED, 8));
  if (LANES > 4) x = combine(reducer, x, SHUFFLE(x, x, SWAPPED, 4));
  x = combine(reducer, x, SHUFFLE(x, x, SWAPPED, 2));
  const double value = combine(reducer, x, SHUFFLE(x, x, SWAPPED, 1))[0], old = total->at == to ? total->value : *to;
  *total = (Total){to, reducer == REDUCE_SUM   ? old + value
                       : reducer == REDUCE_MAX ? float_max(old, value)
                                               : float_min(old, value)};
  *to = (float)total->value;
}

// These take `rows` rows of `count` values, which are `step` bytes apart in memory and end to end in the slot.
// Reading may fill up to a vector too many, for which slots have room.
static void read_rows(const Loop *loop, const PortPlan *port, float *to, const uint8_t *from, int64_t step,
                      int64_t rows, int64_t count, bool moves) {
#define EACH_ROW for (int64_t row = 0; row < rows; row++, to += count, from += step)
#define EACH_VECTOR for (int64_t j = 0; j < count; j += LANES)
  if (port->element == POSITION) {
    EACH_ROW
      EACH_VECTOR
        store(to + j,
              (Floats)(W(moves ? INDICES + (int32_t)j : (Ints){0}) + (uint32_t)((from - loop->memory.base) / 4)));
  } else if (port->element == BOOL && moves) {
    EACH_ROW
      for (int64_t j = 0; j < count; j++) ((int32_t *restrict)to)[j] = from[j] ? -1 : 0;
  } else if (port->element == BOOL) {
    EACH_ROW
      EACH_VECTOR store(to + j, (Floats)ints_of(*from ? -1 : 0));
  } else if (count == 1) {
    EACH_ROW memcpy(to, from, 4);
  } else if (moves && count % LANES == 0) { // twice as fast from memory as masked loads
    EACH_ROW
      EACH_VECTOR store(to + j, load(from + 4 * j));
  } else if (moves) {
    EACH_ROW
      EACH_VECTOR store(to + j, load_part(from + 4 * j, first_lanes(least(LANES, count - j))));
  } else {
    EACH_ROW
      EACH_VECTOR store(to + j, (Floats)ints_of(*(const int32_t *)from));
  }
#undef EACH_ROW
}

static void write_rows(const PortPlan *port, Total *total, const float *from, uint8_t *to, int64_t step, int64_t rows,
                       int64_t count, bool moves) {
#define EACH_ROW for (int64_t row = 0; row < rows; row++, from += count, to += step)
#define REDUCE(reducer) \
  EACH_ROW moves ? combine_row(reducer, (float *)to, from, count) : reduce_row(reducer, total, (float *)to, from, count)
  if (port->reducer == REDUCE_SUM) {
    REDUCE(REDUCE_SUM);
  } else if (port->reducer == REDUCE_MAX) {
    REDUCE(REDUCE_MAX);
  } else if (port->reducer == REDUCE_MIN) {
    REDUCE(REDUCE_MIN);
  } else if (port->element == BOOL) {
    EACH_ROW
      for (int64_t j = 0; j < count; j++) to[j] = ((const int32_t *restrict)from)[j] != 0;
  } else if (count % LANES == 0) {
    EACH_ROW
      EACH_VECTOR store(to + 4 * j, load(from + j));
  } else {
    EACH_ROW
      EACH_VECTOR store_part(to + 4 * j, load(from + j), first_lanes(least(LANES, count - j)));
  }
}

// Moves `count` values, from position `first` on, between a port and its slot: to memory if there is a `total`.
static void transfer(const Loop *loop, const Port *port, uint8_t *start, float *slot, int64_t first, int64_t count,
                     Total *total) {
  const int last = (int)loop->plan.depth - 1;
  const int32_t *steps = port->plan->steps;
  for (int64_t done = 0; done < count;) {
    int64_t offset = 0, rows = 1, length = count;
    if (port->dense) offset = first * size_of(port->plan);
    else {
      length = least(count, loop->row);
      for (int64_t level = last, rest = first + done; level >= 0; rest /= loop->lengths[level--]) {
        const int64_t index = rest % loop->lengths[level];
        if (level == last - 1) rows = least(loop->lengths[level] - index, (count - done) / length);
        offset += index * steps[level];
      }
    }
    const int64_t step = last > 0 ? steps[last - 1] : 0;
    const bool moves = port->dense || steps[last] != 0;
    if (total) write_rows(port->plan, total, slot + done, start + offset, step, rows, length, moves);
    else read_rows(loop, port->plan, slot + done, start + offset, step, rows, length, moves);
    done += rows * length;
  }
}

static Status loop_task(const void *context, int64_t task) {
  const Loop *loop = context;
  const LoopPlan *plan = &loop->plan;
  const int64_t room = loop->block + LANES,
                floats = plan->uniform_slots * GROUP_FLOATS + (plan->slots - plan->uniform_slots) * room;
  const size_t bytes = 4 * (size_t)floats + plan->slots * sizeof(Slot) + plan->outputs * sizeof(Total);
  uint8_t *const scratch = malloc(bytes + 64);
  if (!scratch) return OUT_OF_MEMORY;
  float *const values = (float *)(scratch + (64 - (uintptr_t)scratch % 64)), *const blocks =
                                                                                 values +
                                                                                 plan->uniform_slots * GROUP_FLOATS;
  Slot *const slots = (Slot *)(values + floats);
  Total *const totals = memset(slots + plan->slots, 0, plan->outputs * sizeof(Total));
  for (uint32_t i = 0; i < plan->slots; i++)
    slots[i] = i < plan->uniform_slots ? (Slot){values + i * GROUP_FLOATS, 0}
                                       : (Slot){blocks + (i - plan->uniform_slots) * room, LANES};
  for (const Port *port = loop->ports; port < loop->ports + plan->inputs; port++)
    if (port->plan->slot < plan->uniform_slots)
      read_rows(loop, port->plan, slots[port->plan->slot].at, port->start, 0, 1, LANES, false);
  take_steps(loop->setup, plan->setup_steps, slots, LANES, &(Fetch){0});

  const int64_t begin = task * loop->task_size, end = least(loop->size, begin + loop->task_size);
  const bool whole_rows = loop->row <= loop->block;
  for (int64_t first = begin, count; first < end; first += count) {
    count = least(end - first,
                  whole_rows ? loop->block / loop->row * loop->row : least(loop->block, loop->row - first % loop->row));
    for (const Port *port = loop->ports; port < loop->ports + plan->inputs; port++) {
      const uint32_t slot = port->plan->slot;
      if (slot < plan->uniform_slots || (port->steady && whole_rows && first > begin)) continue;
      // A dense input is read where it lies, unless its last group would pass the end of the task.
      const bool in_place =
          port->dense && port->plan->element == WORD && first + divide_up(count, GROUP_FLOATS) * GROUP_FLOATS <= end;
      slots[slot].at = in_place ? (float *)port->start + first : blocks + (slot - plan->uniform_slots) * room;
      if (!in_place) transfer(loop, port, port->start, slots[slot].at, first, count, NULL);
    }
    Fetch fetch;
    fetch.count = 0;
    fetch.bytes = 4 * least(count, end - first - count);
    fetch.part = divide_up(fetch.bytes, most(1, plan->body_steps));
    for (const Port *port = loop->ports; port < loop->ports + plan->inputs + plan->outputs; port++)
      if (port->dense && port->plan->element == WORD && !port->partials && fetch.count < MOST_FETCHED)
        fetch.starts[fetch.count++] = port->start + 4 * (first + count);
    take_steps(loop->body, plan->body_steps, slots, count, &fetch);
    for (uint32_t i = 0; i < plan->outputs; i++) {
      const Port *port = &loop->ports[plan->inputs + i];
      uint8_t *start = port->partials ? (uint8_t *)(port->partials + task * port->partial_floats) : port->start;
      transfer(loop, port, start, slots[port->plan->slot].at, first, count, &totals[i]);
    }
  }
  free(scratch);
  return DONE;
}

static Status read_port(const Loop *loop, Port *port, uint32_t address, bool is_output) {
  const PortPlan *plan = port->plan;
  const int64_t size = size_of(plan), last = loop->plan.depth - 1;
  Span span = {address, (double)(address + size)};
  bool aligned = address % size == 0;
  port->start = loop->memory.base + address;
  port->dense = port->steady = true;
  for (int64_t level = last, stride = size; level >= 0; stride *= loop->lengths[level--]) {
    span = widen(span, loop->lengths[level], plan->steps[level]);
    aligned &= plan->steps[level] % size == 0;
    port->dense &= loop->lengths[level] == 1 || plan->steps[level] == stride;
    port->steady &= level == last || plan->steps[level] == 0;
  }
  if (plan->element > POSITION || plan->reducer > REDUCE_MIN || plan->slot >= loop->plan.slots || !aligned)
    return BAD_PLAN;
  if (plan->steps[last] != size && (plan->steps[last] != 0 || (is_output && !plan->reducer && loop->row > 1)))
    return BAD_PLAN;
  if (is_output && (plan->slot < loop->plan.uniform_slots || plan->element > (plan->reducer ? WORD : BOOL)))
    return BAD_PLAN;
  if (is_output && plan->reducer && plan->steps[0] == 0)
    port->partial_floats = span.first < address ? INT32_MAX : (int64_t)(span.end - span.first) / 4;
  return plan->element == POSITION || holds(loop->memory, span) ? DONE : OUT_OF_BOUNDS;
}

static Status read_plan(const Call *call, Loop *loop) {
  const LoopPlan *plan = &loop->plan;
  const uint32_t ports = plan->inputs + plan->outputs;
  const int32_t *addresses = call->words + sizeof *plan / 4, *next = (loop->lengths = addresses + ports) + plan->depth;
  loop->size = 1;
  for (uint32_t level = 0; level < plan->depth; level++)
    if (loop->lengths[level] < 1 || __builtin_mul_overflow(loop->size, loop->lengths[level], &loop->size) ||
        loop->size >> 48)
      return BAD_PLAN;
  loop->row = loop->lengths[plan->depth - 1];
  // Slots that may point into an input are never written.
  uint32_t first_free = plan->uniform_slots;
  for (uint32_t i = 0; i < ports; i++, next += sizeof(PortPlan) / 4 + plan->depth) {
    loop->ports[i].plan = (const PortPlan *)next;
    const Status status = read_port(loop, &loop->ports[i], (uint32_t)addresses[i], i >= plan->inputs);
    if (status != DONE) return status;
    const uint32_t slot = loop->ports[i].plan->slot;
    if (i < plan->inputs) first_free = (uint32_t)most(first_free, slot + 1);
    else if (slot < first_free) return BAD_PLAN;
  }
  loop->body = (loop->setup = (const Step *)next) + plan->setup_steps;
  const bool valid = valid_steps(loop->setup, plan->setup_steps, 0, plan->uniform_slots) &&
                     valid_steps(loop->body, plan->body_steps, first_free, plan->slots);
  return valid ? DONE : BAD_PLAN;
}

// Tasks begin on a row if rows are short, and on a step of the outermost loop if a reduction moves with that.
static int64_t cut_into_tasks(Loop *loop) {
  const LoopPlan *plan = &loop->plan;
  const int64_t fitting = CACHED_FLOATS / most(1, plan->slots - plan->uniform_slots) / 64 * 64;
  loop->block = least(most(128, least(MOST_BLOCK, fitting)), divide_up(loop->size, 64) * 64);
  int64_t grain = loop->row <= loop->block ? loop->row : loop->block;
  int64_t cost = plan->inputs + plan->outputs;
  for (uint32_t i = 0; i < plan->body_steps; i++)
    cost += loop->body[i].operation > STEP_ints_shift_right_signed ? 10 : 1;
  int64_t tasks = (int64_t)((double)loop->size * (double)cost / TASK_WORK) + 1;
  // A task waits for the memory of its first block, so tasks grow once there are enough of them.
  tasks = least(1024, least(tasks, ENOUGH_TASKS + tasks / 8));
  for (const Port *port = loop->ports + plan->inputs; port < loop->ports + plan->inputs + plan->outputs; port++) {
    if (port->partial_floats)
      tasks = least(tasks, port->partial_floats > MOST_PARTIAL_FLOATS
                               ? 1
                               : least(MOST_PARTIALS, 1 + loop->size / (16 * port->partial_floats)));
    else if (port->plan->reducer && plan->depth > 1) grain = loop->size / loop->lengths[0];
  }
  loop->task_size = divide_up(divide_up(loop->size, tasks), grain) * grain;
  return divide_up(loop->size, loop->task_size);
}

static Status run_loop(const Call *call, Loop *loop) {
  Port *const outputs = loop->ports + loop->plan.inputs, *const end = outputs + loop->plan.outputs;
  const int64_t tasks = cut_into_tasks(loop);
  Status status = DONE;
  for (Port *port = outputs; port < end && tasks > 1; port++) {
    const int64_t floats = tasks * port->partial_floats;
    if (floats > 0 && !(port->partials = malloc(4 * (size_t)floats))) status = OUT_OF_MEMORY;
    for (int64_t i = 0; port->partials && i < floats; i++) port->partials[i] = IDENTITIES[port->plan->reducer];
  }
  if (status == DONE) status = run_tasks(call, call->threads, tasks, loop_task, loop);
  for (Port *port = outputs; port < end; port++) {
    for (int64_t task = 0; port->partials && status == DONE && task < tasks; task++)
      combine_row(port->plan->reducer, (float *)port->start, port->partials + task * port->partial_floats,
                  port->partial_floats);
    free(port->partials);
  }
  return status;
}

static Status elementwise(const Call *call) {
  Loop loop = {.memory = call->memory};
  const LoopPlan *plan = &loop.plan;
  if (4 * call->count < sizeof *plan) return BAD_PLAN;
  memcpy(&loop.plan, call->words, sizeof *plan);
  const uint64_t ports = (uint64_t)plan->inputs + plan->outputs, steps = (uint64_t)plan->setup_steps + plan->body_steps;
  if (plan->depth < 1 || plan->depth > 64 || plan->outputs < 1 || plan->uniform_slots > plan->slots ||
      plan->slots > ports + steps ||
      4 * call->count !=
          sizeof *plan + 4 * plan->depth + ports * (4 + sizeof(PortPlan) + 4 * plan->depth) + steps * sizeof(Step))
    return BAD_PLAN;
  if (!(loop.ports = calloc(ports, sizeof(Port)))) return OUT_OF_MEMORY;
  Status status = read_plan(call, &loop);
  if (status == DONE) status = run_loop(call, &loop);
  free(loop.ports);
  return status;
}
