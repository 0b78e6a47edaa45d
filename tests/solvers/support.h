// Runs a program under each solver.
#pragma once

#include <doctest/doctest.h>

#include <array>
#include <cmath>

#include "tools/api/network.h"

namespace settle::testing {

using Values = std::vector<double>;

inline constexpr std::array kSolvers = {"damped", "sweep", "anderson", "newton"};
inline constexpr std::array kAccelerated = {"anderson", "newton"};

inline Network network_of(const std::string& text, Precision precision = Precision::F32) {
  return Network::from_text(text, {.precision = precision, .threads = 1, .cache = false});
}

// One scalar for each sample.
inline Tensor column(const Values& values) { return Tensor::from_values({std::ssize(values)}, values); }

inline Result solve(Network& network, const std::string& method, const Arrays& inputs,
                    SolverOptions options = {}) {
  options.method = method;
  return network.relax(inputs, {.solver = options, .keep_going = true});
}

inline std::string status_of(const Result& result, int64_t sample = 0) {
  return settle_status_name(static_cast<settle_status>(result.status.get(sample)));
}

inline doctest::Approx relatively(double value, double tolerance) {
  return doctest::Approx(value).epsilon(tolerance).scale(0);
}

}  // namespace settle::testing
