// Elementwise formulas without a compiler: each step is one tight loop over a block of values in the first-level cache.
#pragma once
#include "lanes.h"

// For CONSTANT `c` is its bits. SKIP goes on at step `c` unless a lane of `a` is set.
typedef struct {
  uint32_t operation, result, a, b, c;
} Step;

// Steps take GROUP vectors at a time. A uniform slot has room for those, and a stride of 0.
typedef struct {
  float *at;
  int64_t stride;
} Slot;

// clang-format off
#define OTHER_STEPS(X) \
  X(copy, a) \
  X(mul_then_add, F(a) * F(b) + F(c)) \
  X(ints_shift_left, W(a) << W(b & 31)) \
  X(ints_shift_right, W(a) >> W(b & 31)) \
  X(ints_shift_right_signed, a >> (b & 31))
// clang-format on
#define SIMPLE_STEPS(X) UNARY(X) BINARY(X) TERNARY(X) OTHER_STEPS(X)
#define STEPS(X) SIMPLE_STEPS(X) FORMULAS(X)

#define STEP_CODE(name, value) STEP_##name,
#define STEP_NAME(name, value) "\n" #name
enum { CONSTANT, SKIP, STEPS(STEP_CODE) STEP_COUNT };
static const char STEP_NAMES[] = "constant\nskip" STEPS(STEP_NAME);

enum { GROUP_FLOATS = GROUP * LANES };

INLINE void load_group(Lanes *vectors, Slot *slot) {
  UNROLLED for (int v = 0; v < GROUP; v++) vectors[v] = (Lanes)load(slot->at + v * slot->stride);
  slot->at += GROUP * slot->stride;
}

// clang-format off
#define STEP_CASE(name, compute) \
  case STEP_##name: \
    for (; to < end; to += GROUP_FLOATS) { \
      Lanes as[GROUP], bs[GROUP], cs[GROUP], results[GROUP]; \
      load_group(as, &x), load_group(bs, &y), load_group(cs, &z); \
      compute; \
      UNROLLED for (int v = 0; v < GROUP; v++) store(to + v * LANES, (Floats)results[v]); \
    } \
    break;
#define SIMPLE_CASE(name, value) STEP_CASE(name, for (int v = 0; v < GROUP; v++) results[v] = ({ \
  UNUSED const Lanes a = as[v]; UNUSED const Lanes b = bs[v]; UNUSED const Lanes c = cs[v]; (Lanes)(value); }))
#define FORMULA_CASE(name, value) STEP_CASE(name, name(results, as, bs, cs))
// clang-format on

// The memory of the next block. Each step fetches a part of it, since a core stalls if it asks for many lines at once.
enum { MOST_FETCHED = 16 };
typedef struct {
  const uint8_t *starts[MOST_FETCHED];
  int64_t count, bytes, part;
} Fetch;

static void take_steps(const Step *steps, uint32_t count, const Slot *slots, int64_t values, const Fetch *fetch) {
  int64_t fetched = 0;
  for (uint32_t next = 0; next < count;) {
    for (const int64_t end = least(fetch->bytes, fetched + fetch->part); fetched < end; fetched += 64)
      for (int64_t i = 0; i < fetch->count; i++) __builtin_prefetch(fetch->starts[i] + fetched);
    const Step step = steps[next++];
    Slot x = slots[step.a], y = slots[step.b], z = slots[step.operation > SKIP ? step.c : 0];
    float *to = slots[step.result].at, *const end = to + values;
    switch (step.operation) {
    case CONSTANT:
      store(to, (Floats)ints_of(step.c));
      break;
    case SKIP: {
      Lanes seen = {0};
      for (int64_t i = 0; i < values; i += LANES, x.at += x.stride) seen |= (Lanes)load(x.at);
      if (!any(seen)) next = step.c;
      break;
    }
      SIMPLE_STEPS(SIMPLE_CASE)
      FORMULAS(FORMULA_CASE)
    }
  }
}

// Steps write only slots from `first` to `end`, and read only those below `end`.
static bool valid_steps(const Step *steps, uint32_t count, uint32_t first, uint32_t end) {
  for (uint32_t i = 0; i < count; i++) {
    const Step step = steps[i];
    if (step.operation >= STEP_COUNT || step.result >= end || step.a >= end || step.b >= end) return false;
    if (step.operation == SKIP ? step.c <= i : step.result < first || (step.operation != CONSTANT && step.c >= end))
      return false;
  }
  return true;
}
