// Threads that take tasks beside the caller. They start on first need and never keep the process alive.
#define _GNU_SOURCE
#include "addon.h"
#include "system.h"
#include <stdatomic.h>

// Jobs come in quick succession, and waking a thread takes longer than this many looks at a word.
// Where no job comes in that time a thread looks less and less, so that waiting costs little.
enum { SPINS = 4000, FEWEST_SPINS = 500, MOST_THREADS = 256 };

// Only the holder of `busy` writes the job, and only whoever has lowered `unclaimed` reads it.
static struct {
  Task task;
  const void *context;
  int64_t tasks;
} job;
static int started;
static atomic_flag busy = ATOMIC_FLAG_INIT;
static _Alignas(64) _Atomic int64_t unclaimed, unfinished;
static _Alignas(64) atomic_uint generation;
static atomic_int helpers, sleepers, failure;

static void take_tasks(void) {
  for (int64_t left = unclaimed; left > 0; left = unclaimed) {
    if (!atomic_compare_exchange_weak(&unclaimed, &left, left - 1)) continue;
    Status status = job.task(job.context, job.tasks - left);
    if (status != DONE) failure = (int)status;
    unfinished--;
  }
}

static void work(void *index) {
  for (int64_t spins = SPINS;;) {
    unsigned seen = generation;
    if ((intptr_t)index < helpers) {
      take_tasks();
      for (int64_t spin = 0; spin < spins && generation == seen; spin++) relax();
      spins = generation == seen ? most(FEWEST_SPINS, spins / 2) : least(SPINS, spins * 2);
    }
    if (generation != seen) continue;
    take_lock();
    sleepers++;
    while (generation == seen) sleep_unlocked();
    sleepers--;
    drop_lock();
  }
}

static Status run_alone(const Call *call, int64_t tasks, Task task, const void *context) {
  Status status = DONE;
  if (call->meanwhile) call->meanwhile(call->meanwhile_context);
  for (int64_t i = 0; i < tasks && status == DONE; i++) status = task(context, i);
  return status;
}

// The caller takes tasks too, so a thread that is late, or that the system refused, delays nothing.
Status run_tasks(const Call *call, int threads, int64_t tasks, Task task, const void *context) {
  int wanted = (int)least(least(threads, MOST_THREADS), tasks) - 1;
  if (wanted < 1 || atomic_flag_test_and_set(&busy)) return run_alone(call, tasks, task, context);
  job.task = task;
  job.context = context;
  job.tasks = tasks;
  helpers = wanted;
  unfinished = tasks;
  unclaimed = tasks;
  generation++;
  while (started < wanted && start_thread((void *)(intptr_t)started)) started++;
  if (sleepers > 0) {
    take_lock();
    drop_lock();
    wake_all();
  }
  if (call->meanwhile) call->meanwhile(call->meanwhile_context);
  take_tasks();
  for (int64_t spin = 0; unfinished > 0; spin++) spin < SPINS ? relax() : give_way();
  Status status = (Status)atomic_exchange(&failure, DONE);
  atomic_flag_clear(&busy);
  return status;
}
