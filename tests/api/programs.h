// Small programs and data that the tests of the API and of the command line share.
#pragma once

#include "tests/data/support.h"
#include "tools/api/network.h"

namespace settle::testing {

using data::testing::Scratch;
using data::testing::Values;

inline Tensor tensor(const Shape& shape, const Values& values) { return Tensor::from_values(shape, values); }

inline Options in_f64() { return {.precision = Precision::F64, .threads = 1, .cache = false}; }

// z = x / (1 - gain), which diverges where |gain| > 1.
inline constexpr const char* kGeometric = R"(
input x[2]
input gain
param w[2] ~ uniform(1, 2)
unit z[2]
rule z[i] = w[i] * x[i] + gain * z[i]
error sum(i: z[i]^2) / 2
solve damped(rate = 0.9, tol = 1e-6, max_steps = 300)
learn minimize main with sgd(lr = 0.01, momentum = 0.5, decay = 0.1)
report size = sum(i: z[i]) in main
)";

// Has all that a resumed run must restore: Adam's state, a schedule, shuffling, sampling, chains, shifts, a
// spectral bound, a validation split and a short last batch.
inline constexpr const char* kStripesMachine = R"(
const hidden = 5
input image[16]
input label[4]
param W[16, hidden] ~ normal(0, 0.3) spectral(1.5)
param b[hidden]
unit v[16]
unit h[hidden]
energy -sum(i, j: v[i] * W[i, j] * h[j]) - sum(j: b[j] * h[j])
rule v[i] ~ bernoulli(sigmoid(-grad(energy, v[i])))
rule h[j] ~ bernoulli(sigmoid(-grad(energy, h[j])))
phase data {
  clamp v[i] = image[i]
  solve sweep(steps = 1, order = [h])
}
phase model from last model {
  solve sweep(steps = 1, order = [v, h])
}
learn minimize data - model with adam(lr = 0.05, schedule = cosine)
train epochs = 6, batch = 5, shift = 1, validation = 1
report active = sum(j: h[j]) in data
)";

inline constexpr const char* kStripesClassifier = R"(
const hidden = 12
input image[16]
input label[4]
param U[16, hidden] ~ normal(0, 0.5)
param V[hidden, 4] ~ normal(0, 0.3)
unit z[hidden]
let mean[j] = tanh(sum(i: (image[i] - 0.3) * U[i, j]))
let logit[k] = sum(j: z[j] * V[j, k])
energy sum(j: (z[j] - mean[j])^2) / 2
start z[j] = mean[j]
phase guess {
  solve damped(steps = 0)
}
phase taught {
  energy logsumexp(k: logit[k]) - sum(k: label[k] * logit[k])
  solve damped(rate = 0.05, steps = 5)
}
learn minimize taught with adam(lr = 0.02)
train epochs = 60, batch = 5
report accuracy(logit, label) in guess
)";

}  // namespace settle::testing
