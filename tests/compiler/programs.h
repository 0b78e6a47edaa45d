// Small programs, each of which gives some optimisations their chance.
#pragma once

namespace settle::test {

// A and B are affine in the narrow arrays, and are read only through W.
inline constexpr const char* kWideAndNarrow = R"(
const n = 130
input image[n]
param W[n, 5] ~ normal(0, 0.05)
pair A[n] <-> B
pair C[5] <-> D
potential sum(i, j: W[i, j] * A[i] * D[j]) + sum(i: B[i]^2) / 4 + sum(j: relu(C[j] + D[j])^2) / 4
error sum(i: image[i] * B[i]) + sum(j: C[j])
solve damped(rate = 0.5, steps = 40)
learn minimize main with sgd(lr = 1)
)";

// Its samples converge at different steps.
inline constexpr const char* kHopfield = R"(
const n = 5
input cue[n]
param W[n, n] ~ normal(0, 0.4) symmetric hollow
unit s[n]
rule s[i] = tanh(sum(j: W[i, j] * s[j]) + cue[i])
solve sweep(tol = 1e-4, max_steps = 60, order = [each(s)])
)";

inline constexpr const char* kTwoLayers = R"(
const n = 48
input x[n]
param U[n, n] ~ normal(0, 0.05)
unit y[n]
unit z[n]
rule y[j] = tanh(x[j] + sum(i: U[j, i] * z[i]))
rule z[j] = sum(i: U[i, j] * y[i]) 
energy sum(i, j: U[i, j] * y[i] * z[j])
solve sweep(steps = 3, order = [y, z])
learn minimize main with adam(lr = 0.1, eps = 0.01)
)";

inline constexpr const char* kOneMatrixTwice = R"(
input x[32]
param U[32, 32] ~ normal(0, 0.05)
unit z[32]
rule z[j] = x[j] + sum(i: U[i, j] * z[i]) - sum(i: U[i, j] * abs(z[i])) / 2
solve damped(steps = 40)
)";

inline constexpr const char* kSparseLayer = R"(
input x[130]
param W[130, 130] ~ normal(0, 0.1)
unit z[130]
energy sum(j: (z[j] - sum(i: x[i] * W[i, j]))^2) / 2
solve damped(rate = 0.5, steps = 1)
learn minimize main with sgd(lr = 1)
)";

// Sampled and rectified units have zeros, in products of either orientation. No size fills whole blocks.
inline constexpr const char* kThresholds = R"(
input x[131]
param W[131, 139] ~ normal(0, 0.1)
unit v[131]
unit h[139]
energy -sum(i, j: v[i] * W[i, j] * h[j])
rule v[i] ~ bernoulli(sigmoid(1e6 * sum(j: W[i, j] * h[j])))
rule h[j] = relu(sum(i: v[i] * W[i, j]))
phase data {
  clamp v[i] = x[i]
  solve sweep(steps = 1, order = [h])
}
phase model from data {
  solve sweep(steps = 1, order = [v, h])
}
learn minimize data - model with sgd(lr = 1)
)";

// Scatters along edges, of one number and of a row. Some nodes have no edge.
inline constexpr const char* kEdges = R"(
index src[50] < 21
index dst[50] < 21
input x[21, 5]
param w[50] ~ normal(0, 0.1)
param m[50, 5] ~ normal(0, 0.1)
unit y[21]
unit z[21, 5]
energy sum(i: y[i]^2 / 2 - x[i, 0] * y[i]) + sum(i, f: z[i, f]^2 / 2 - x[i, f] * z[i, f])
energy sum(e: w[e] * y[src[e]] * y[dst[e]]) + sum(e, f: m[e, f] * z[src[e], f] * z[dst[e], f])
solve damped(rate = 0.5, steps = 20)
learn minimize main with sgd(lr = 1)
)";

// Neither phase needs the other, and nothing needs `idle`.
inline constexpr const char* kTwinPhases = R"(
input x[3]
param w[3] ~ normal(0, 0.3)
unit z[3]
unit idle[3]
energy sum(i: z[i]^2 / 2 - w[i] * tanh(z[i]))
rule idle[i] = idle[i] + z[i]
solve damped(rate = 0.5, steps = 40)
phase free {
}
phase pushed {
  energy -sum(i: x[i] * z[i])
}
learn minimize pushed - free with sgd(lr = 1)
)";

// W z is needed both after z moves and, in the next step, before it does.
inline constexpr const char* kReadTwice = R"(
input x[8]
param W[8, 8] ~ normal(0, 0.2)
unit a[8]
unit z[8]
unit b[8]
let mean[j] = sum(i: W[i, j] * z[i])
rule a[j] = tanh(mean[j] + b[j])
rule z[j] = tanh(a[j] + x[j])
rule b[j] = mean[j] / 2
solve sweep(steps = 40, order = [a, z, b])
)";

}  // namespace settle::test
