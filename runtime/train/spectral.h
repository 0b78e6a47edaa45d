#pragma once

#include "runtime/data/tensor.h"

namespace settle::train {

// Scales down each matrix of the last two axes whose largest singular value is over `bound`.
void bound_spectral_norm(data::Tensor& matrices, double bound);

}  // namespace settle::train
