/* Trains curve.ign on a sine wave and then runs it, with kernels that were compiled when this program was. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "curve.h"

enum { kBatch = 64, kUpdates = 3000, kThreads = 1, kHidden = curve_train_w_size };

static float w[kHidden], b[kHidden], v[kHidden];
static float x[kBatch], y[kBatch], guess[kBatch];

/* Everything lasts until the program ends. */
static void* zeros(size_t bytes) {
  void* memory = calloc(1, bytes);
  if (!memory) abort();
  return memory;
}

/* Gives zeros to each array that is still missing: the optimiser's state, and the outputs that we ignore. */
static void supply_the_rest(const settle_kernel* kernel, void** arrays) {
  for (int a = 0; a < kernel->array_count; ++a) {
    const settle_array* array = &kernel->arrays[a];
    size_t size = array->per_sample ? kBatch : 1;
    for (int axis = 0; axis < array->rank; ++axis) size *= (size_t)array->shape[axis];
    if (!arrays[a]) arrays[a] = zeros(size * sizeof(float));
  }
}

static void run(const settle_kernel* kernel, void** arrays, int times) {
  supply_the_rest(kernel, arrays);
  void* workspace = zeros(settle_workspace_bytes(kernel, kBatch, kThreads));
  while (times-- > 0) {
    if (settle_run(kernel, arrays, kBatch, workspace, kThreads, SETTLE_ALL_PARTS) != 0) abort();
  }
}

static void train(void) {
  float batch_scale = 1.0f / kBatch;
  void* arrays[curve_train_array_count] = {
      [curve_train_w] = w, [curve_train_b] = b, [curve_train_v] = v,
      [curve_train_x] = x, [curve_train_y] = y, [curve_train_learn_batch_scale] = &batch_scale};
  curve_train_use_defaults(arrays);
  run(&curve_train, arrays, kUpdates);
}

static void predict(void) {
  void* arrays[curve_relax_array_count] = {[curve_relax_w] = w,
                                           [curve_relax_b] = b,
                                           [curve_relax_v] = v,
                                           [curve_relax_x] = x,
                                           [curve_relax_report_guess] = guess};
  curve_relax_use_defaults(arrays);
  run(&curve_relax, arrays, 1);
}

static void draw(float* weights, uint32_t stream) {
  for (uint32_t j = 0; j < kHidden; ++j) weights[j] = (float)(2 * settle_uniform(0, 0, stream, j, 0) - 1);
}

int main(void) {
  draw(w, 0);
  draw(b, 1);
  draw(v, 2);
  for (int i = 0; i < kBatch; ++i) {
    x[i] = 6.0f * (float)i / (kBatch - 1) - 3;
    y[i] = sinf(x[i]);
  }
  train();
  predict();
  float squares = 0;
  for (int i = 0; i < kBatch; ++i) squares += (guess[i] - y[i]) * (guess[i] - y[i]);
  printf("root mean square error: %.4f\n", sqrtf(squares / kBatch));
  return 0;
}
