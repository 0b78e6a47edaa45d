/* Runs compiled kernels: driver BATCH. kernels.h lists them, and each has a folder with a file for each
 * array. It fails if a call allocates, or if its results depend on threads or on other calls that run at the
 * same time. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kernels.h"
#include "settle_runtime.h"

enum { kMostArrays = 128, kRivals = 3, kRepeats = 10, kThreads = 2 };

/* These replace the C library's, for every library in the process. */
static atomic_long allocations;
static void* counted(void* memory) {
  ++allocations;
  return memory;
}
void* __libc_malloc(size_t bytes);
void* __libc_calloc(size_t count, size_t bytes);
void* __libc_realloc(void* old, size_t bytes);
void* __libc_memalign(size_t alignment, size_t bytes);
void* malloc(size_t bytes) { return counted(__libc_malloc(bytes)); }
void* calloc(size_t count, size_t bytes) { return counted(__libc_calloc(count, bytes)); }
void* realloc(void* old, size_t bytes) { return counted(__libc_realloc(old, bytes)); }
void* memalign(size_t alignment, size_t bytes) { return counted(__libc_memalign(alignment, bytes)); }
void* aligned_alloc(size_t alignment, size_t bytes) { return memalign(alignment, bytes); }

typedef struct Call {
  const settle_kernel* kernel;
  int64_t batch;
  void* const* given;
  const struct Call* expected;
  void* arrays[kMostArrays];
  void* workspace;
} Call;

static void require(int holds, const char* fault) {
  if (holds) return;
  fprintf(stderr, "driver: %s\n", fault);
  exit(1);
}

static size_t bytes_of(const Call* call, int place) {
  const settle_array* array = &call->kernel->arrays[place];
  int64_t size = array->per_sample ? call->batch : 1;
  for (int axis = 0; axis < array->rank; ++axis) size *= array->shape[axis];
  return (size_t)(size * call->kernel->real_bytes);
}

static FILE* open_array(const char* folder, const char* name, const char* mode) {
  char path[512];
  snprintf(path, sizeof path, "%s/%s", folder, name);
  for (char* letter = path + strlen(folder) + 1; *letter; ++letter) *letter = *letter == '/' ? '.' : *letter;
  return fopen(path, mode);
}

/* An array that has neither a file nor a default is zeros. */
static void read_arrays(const Call* call, const char* folder, void** given) {
  for (int a = 0; a < call->kernel->array_count; ++a) {
    FILE* file = open_array(folder, call->kernel->arrays[a].name, "rb");
    if (file || !given[a]) given[a] = calloc(1, bytes_of(call, a));
    if (file)
      require(fread(given[a], bytes_of(call, a), 1, file) == 1 && fclose(file) == 0, "a file is short");
  }
}

static void write_arrays(const Call* call, const char* folder) {
  for (int a = 0; a < call->kernel->array_count; ++a) {
    if (!call->kernel->arrays[a].written) continue;
    FILE* file = open_array(folder, call->kernel->arrays[a].name, "wb");
    require(file && fwrite(call->arrays[a], bytes_of(call, a), 1, file) == 1 && fclose(file) == 0,
            "cannot write");
  }
}

/* Calls share the arrays that they only read. */
static Call with_own_memory(Call call) {
  for (int a = 0; a < call.kernel->array_count; ++a)
    call.arrays[a] = call.kernel->arrays[a].written ? malloc(bytes_of(&call, a)) : call.given[a];
  const size_t bytes = settle_workspace_bytes(call.kernel, call.batch, kThreads);
  call.workspace = memset(malloc(bytes), 0xff, bytes);
  return call;
}

/* Returns how many allocations there were. */
static long run(Call* call, int threads) {
  const settle_kernel* kernel = call->kernel;
  for (int a = 0; a < kernel->array_count; ++a) {
    if (kernel->arrays[a].written) memcpy(call->arrays[a], call->given[a], bytes_of(call, a));
  }
  const long before = allocations;
  require(settle_run(kernel, call->arrays, call->batch, call->workspace, threads, SETTLE_ALL_PARTS) == 0,
          "the call was refused");
  for (int a = 0; call->expected && a < kernel->array_count; ++a)
    require(memcmp(call->arrays[a], call->expected->arrays[a], bytes_of(call, a)) == 0, "two calls differ");
  return allocations - before;
}

static void* run_often(void* call) {
  for (int repeat = 0; repeat < kRepeats; ++repeat) run(call, 1);
  return NULL;
}

static void run_rivals(Call pattern) {
  Call calls[kRivals];
  pthread_t threads[kRivals];
  for (int t = 0; t < kRivals; ++t) calls[t] = with_own_memory(pattern);
  for (int t = 0; t < kRivals; ++t)
    require(pthread_create(&threads[t], NULL, run_often, &calls[t]) == 0, "no thread");
  for (int t = 0; t < kRivals; ++t) pthread_join(threads[t], NULL);
}

static void test(const settle_kernel* kernel, const char* folder, void (*use_defaults)(void**),
                 int64_t batch) {
  require(kernel->array_count <= kMostArrays, "too many arrays");
  void* given[kMostArrays] = {0};
  if (use_defaults) use_defaults(given);
  Call pattern = {.kernel = kernel, .batch = batch, .given = given};
  read_arrays(&pattern, folder, given);
  Call first = with_own_memory(pattern);
  require(allocations > 0, "allocations are not being counted");
  require(run(&first, 1) == 0, "a call allocated");
  write_arrays(&first, folder);

  pattern.expected = &first;
  Call threaded = with_own_memory(pattern);
  run(&threaded, kThreads); /* OpenMP starts its threads. */
  require(run(&threaded, kThreads) == 0, "a call on threads allocated");
  run_rivals(pattern);
}

int main(int count, char** arguments) {
  require(count == 2, "usage: driver BATCH");
#define KERNEL(symbol, defaults) test(&(symbol), #symbol, defaults, atoi(arguments[1]));
  KERNELS
  return 0;
}
