/* The thin runtime: it runs a compiled kernel on threads. JIT and ahead-of-time kernels share it. */
#ifndef SETTLE_RUNTIME_H
#define SETTLE_RUNTIME_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SETTLE_ABI_VERSION 1

/* How a sample's relaxation ended. Kernels write it as a real number. */
typedef enum {
  SETTLE_CONVERGED,
  SETTLE_STEPPED, /* took a fixed number of steps */
  SETTLE_STEP_LIMIT,
  SETTLE_DIVERGED,
  SETTLE_NOT_FINITE
} settle_status;

/* What culprit/PHASE holds, in place of an array, where the quadrature of an error has failed. */
enum { SETTLE_CULPRIT_QUADRATURE = -1 };

typedef enum {
  SETTLE_PARAMETER,
  SETTLE_INPUT,
  SETTLE_TABLE,   /* whole numbers that serve as subscripts */
  SETTLE_SETTING, /* a rate, a tolerance or the like, which may change from call to call */
  SETTLE_STATE,   /* zero at first, then kept from call to call */
  SETTLE_OUTPUT
} settle_role;

/* An array that the caller owns: dense, row-major, of the kernel's real type, with any alignment. */
typedef struct {
  const char* name;
  const int64_t* shape;
  int32_t rank;
  int32_t role;       /* a settle_role */
  int32_t per_sample; /* if so, a batch axis comes before `shape` */
  int32_t written;
} settle_array;

/* The parts of a call, in order. */
typedef enum {
  SETTLE_PREPARE = 1, /* reads no per-sample array, so it can be skipped while the others are unchanged */
  SETTLE_RELAX = 2,   /* writes every per-sample array */
  SETTLE_REDUCE = 4,  /* sums over the batch, and writes every other array */
  SETTLE_ALL_PARTS = 7
} settle_part;

/* Works on the samples, or the items, from `first` to `first + count`. */
typedef void (*settle_task_function)(void* const* arrays, void* shared, void* scratch, int64_t batch,
                                     int64_t first, int64_t count);

typedef struct {
  settle_task_function function;
  int64_t items; /* independent pieces of work; 0 for a task that takes tiles of samples */
  int32_t part;  /* a settle_part */
  int32_t stage; /* tasks are sorted by stage, and those of one stage are independent */
} settle_task;

typedef struct {
  int32_t abi_version;
  int32_t real_bytes; /* 4 or 8 */
  int32_t array_count;
  int32_t task_count;
  const settle_array* arrays;
  const settle_task* tasks;
  int64_t row_multiple;  /* a tile starts at a multiple of this sample */
  int64_t tile_rows;     /* the most samples in a tile; a multiple of row_multiple */
  int64_t shared_bytes;  /* the shared workspace is this ... */
  int64_t row_bytes;     /* ... and this for each sample, with the batch rounded up to SETTLE_ROW_PADDING */
  int64_t scratch_bytes; /* for each thread */
} settle_kernel;

#define SETTLE_ROW_PADDING 64

/* The threads that a call uses by default: one for each core that the process may run on. */
int settle_default_threads(void);

size_t settle_workspace_bytes(const settle_kernel* kernel, int64_t batch, int threads);

/* Runs `parts` of a kernel. `arrays` follows kernel->arrays. The parts of one call share a workspace, of any
 * alignment and contents; what SETTLE_PREPARE leaves in it holds for any batch. The result does not depend on
 * `threads`. Allocates nothing, is re-entrant, and works after a fork. Returns 0, or -1 for a bad version,
 * batch or thread count. */
int settle_run(const settle_kernel* kernel, void* const* arrays, int64_t batch, void* workspace, int threads,
               int parts);

/* The place of an array in kernel->arrays, or -1. */
int settle_find_array(const settle_kernel* kernel, const char* name);

const char* settle_status_name(int status);

/* Random numbers are functions of a key and a counter (Threefry-2x32, 13 rounds), so they do not depend on
 * the order of the work. A key is two numbers below 2^24, which either real type holds exactly. */
void settle_random_key(uint64_t seed, uint64_t update, uint64_t sample, uint32_t key[2]);

/* Uniform on (0, 1): (the top 23 bits of the first word + 1/2) / 2^23. The low byte of `stream` goes into the
 * top byte of key0 and its next byte into that of key1. The counter is (element, step). */
double settle_uniform(uint32_t key0, uint32_t key1, uint32_t stream, uint32_t element, uint32_t step);

/* Element `position` of a random permutation of 0 .. size - 1. */
int64_t settle_shuffle(uint32_t key0, uint32_t key1, uint32_t stream, uint32_t step, int64_t position,
                       int64_t size);

#ifdef __cplusplus
}
#endif

#endif
