#include <omp.h>
#include <pthread.h>
#include <string.h>

#include "settle_runtime.h"

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

enum { kAlignment = 128 };

static int64_t divide_up(int64_t a, int64_t b) { return (a + b - 1) / b; }
static int64_t round_up(int64_t a, int64_t b) { return divide_up(a, b) * b; }

/* Decaying units reach denormals, which are slow. The mode belongs to the thread, so each call restores it.
 */
#if defined(__x86_64__)
static uint64_t float_mode(void) { return _mm_getcsr(); }
static void set_float_mode(uint64_t mode) { _mm_setcsr((unsigned)mode); }
static const uint64_t kFlushDenormals = 0x8040;
#elif defined(__aarch64__)
static uint64_t float_mode(void) {
  uint64_t mode = 0;
  __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}
static void set_float_mode(uint64_t mode) { __asm__ volatile("msr fpcr, %0" : : "r"(mode)); }
static const uint64_t kFlushDenormals = 1U << 24U;
#else
static uint64_t float_mode(void) { return 0; }
static void set_float_mode(uint64_t mode) { (void)mode; }
static const uint64_t kFlushDenormals = 0;
#endif

typedef struct {
  const settle_kernel* kernel;
  void* const* arrays;
  char* shared;
  char* scratch;
  int64_t batch;
  int parts;
} Call;

static int64_t shared_bytes(const settle_kernel* kernel, int64_t batch) {
  return round_up(kernel->shared_bytes + kernel->row_bytes * round_up(batch, SETTLE_ROW_PADDING), kAlignment);
}

static int64_t scratch_bytes(const settle_kernel* kernel) {
  return round_up(kernel->scratch_bytes, kAlignment);
}

/* Tiles are as large as the kernel allows, but enough to give each thread an equal share. */
static int64_t tile_count(const Call* call, int tasks_in_stage, int threads) {
  const int64_t blocks = divide_up(call->batch, call->kernel->row_multiple);
  const int64_t fewest = divide_up(call->batch, call->kernel->tile_rows);
  const int64_t even = round_up(fewest, threads % tasks_in_stage == 0 ? threads / tasks_in_stage : threads);
  return even < blocks ? even : blocks;
}

/* A thread takes the same pieces in every call, so that their data stay in its cache. */
static void run_stage(const Call* call, const settle_task* tasks, int task_count, int thread, int threads) {
  const settle_kernel* kernel = call->kernel;
  char* scratch = call->scratch + thread * scratch_bytes(kernel);
  int64_t turn = 0;
  for (const settle_task* task = tasks; task < tasks + task_count; ++task) {
    const int64_t grain = task->items ? 1 : kernel->row_multiple;
    const int64_t total = task->items ? task->items : call->batch;
    const int64_t blocks = divide_up(total, grain);
    const int64_t pieces = !task->items      ? tile_count(call, task_count, threads)
                           : total < threads ? total
                                             : threads;
    for (int64_t piece = 0; piece < pieces; ++piece) {
      if (turn++ % threads != thread) continue;
      const int64_t first = blocks * piece / pieces * grain;
      const int64_t end = blocks * (piece + 1) / pieces * grain;
      task->function(call->arrays, call->shared, scratch, call->batch, first,
                     (end < total ? end : total) - first);
    }
  }
}

static int stage_size(const settle_kernel* kernel, int first) {
  int end = first;
  while (end < kernel->task_count && kernel->tasks[end].stage == kernel->tasks[first].stage) ++end;
  return end - first;
}

static void run_thread(const Call* call, int thread, int threads) {
  const settle_kernel* kernel = call->kernel;
  const uint64_t mode = float_mode();
  set_float_mode(mode | kFlushDenormals);
  int started = 0;
  for (int first = 0, size = 0; first < kernel->task_count; first += size) {
    size = stage_size(kernel, first);
    if (!(kernel->tasks[first].part & call->parts)) continue;
    if (started++ && threads > 1) {
#pragma omp barrier
    }
    run_stage(call, kernel->tasks + first, size, thread, threads);
  }
  set_float_mode(mode);
}

/* Waking threads costs more than a small call takes. */
static int has_parallel_work(const Call* call) {
  const settle_kernel* kernel = call->kernel;
  for (int t = 0; t < kernel->task_count; ++t) {
    const settle_task* task = kernel->tasks + t;
    if (!(task->part & call->parts)) continue;
    if (task->items ? task->items > 1 : call->batch > kernel->row_multiple || stage_size(kernel, t) > 1)
      return 1;
  }
  return 0;
}

/* A forked child has none of its parent's workers, and libgomp would wait for them for ever. So they end
 * before a fork, and each process starts new ones when it next needs them. This is set up on loading, as
 * another library may have started the workers. */
static void end_workers(void) { omp_pause_resource_all(omp_pause_soft); }
__attribute__((constructor)) static void end_workers_before_forks(void) {
  pthread_atfork(end_workers, NULL, NULL);
}

int settle_default_threads(void) { return omp_get_max_threads(); }

size_t settle_workspace_bytes(const settle_kernel* kernel, int64_t batch, int threads) {
  return (size_t)(kAlignment + shared_bytes(kernel, batch) + threads * scratch_bytes(kernel));
}

int settle_run(const settle_kernel* kernel, void* const* arrays, int64_t batch, void* workspace, int threads,
               int parts) {
  if (kernel->abi_version != SETTLE_ABI_VERSION || batch < 0 || threads < 1) return -1;
  char* shared = (char*)workspace + (kAlignment - (uintptr_t)workspace % kAlignment) % kAlignment;
  const Call call = {kernel, arrays, shared, shared + shared_bytes(kernel, batch), batch, parts};
  if (threads > 1 && has_parallel_work(&call)) {
#pragma omp parallel num_threads(threads)
    run_thread(&call, omp_get_thread_num(), omp_get_num_threads());
  } else {
    run_thread(&call, 0, 1);
  }
  return 0;
}

int settle_find_array(const settle_kernel* kernel, const char* name) {
  for (int a = 0; a < kernel->array_count; ++a) {
    if (strcmp(kernel->arrays[a].name, name) == 0) return a;
  }
  return -1;
}

const char* settle_status_name(int status) {
  static const char* const kNames[] = {"converged", "stepped", "step_limit", "diverged", "not_finite"};
  return status >= SETTLE_CONVERGED && status <= SETTLE_NOT_FINITE ? kNames[status] : "unknown";
}
