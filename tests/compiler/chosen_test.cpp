// Programs that were chosen, not drawn: one for each optimisation, and one for each fault that has been
// found.
#include <doctest/doctest.h>

#include <sstream>

#include "compiler/driver/pipeline.h"
#include "tests/compiler/programs.h"
#include "tests/compiler/trial.h"

namespace settle::test {
namespace {

using graph::Goal;
using graph::Precision;

// With all optimisations, with none, and without each one that changes the code.
std::string try_every_variant(Trial trial) {
  trial.every_variant = true;
  const Outcome outcome = attempt(trial);
  CHECK_MESSAGE(outcome.kind == Outcome::Kind::Agreed, outcome.text, "\n", describe(trial));
  return outcome.text;
}

TEST_CASE("each optimisation changes some kernel, and none changes its results") {
  const std::vector<Trial> trials = {
      {.source = kWideAndNarrow, .goal = Goal::Gradient},
      {.source = kHopfield, .processor = Processor::Haswell, .batch = 150, .expected_batch = 150},
      {.source = kTwoLayers, .goal = Goal::Train, .precision = Precision::BF16, .expected_batch = 64},
      {.source = kSparseLayer,
       .goal = Goal::Gradient,
       .processor = Processor::Baseline,
       .batch = 2,
       .expected_batch = 2,
       .sparse = true},
      {.source = kTwinPhases, .goal = Goal::Gradient, .batch = 2, .expected_batch = 1},
      {.source = kTwinPhases, .goal = Goal::Relax, .expected_batch = 64},
      {.source = kEdges, .goal = Goal::Train, .batch = 33, .expected_batch = 64},
      {.source = kReadTwice, .goal = Goal::Relax},
      {.source = kOneMatrixTwice, .processor = Processor::Baseline, .batch = 4, .expected_batch = 4},
  };
  std::set<std::string> features;
  for (const Trial& trial : trials) {
    std::istringstream words(try_every_variant(trial));
    for (std::string word; words >> word;) features.insert(word);
  }
  for (const std::string& name : driver::optimisation_names())
    CHECK_MESSAGE((features.contains(name) || features.contains("without-" + name)), name);
}

TEST_CASE("skipping zeros and sorting scatters change no result, on any machine or at any batch") {
  for (const auto& [source, feature] : {std::pair{kThresholds, "without-skip-zeros"}, {kEdges, "sort"}}) {
    for (const Processor processor : {Processor::Host, Processor::Baseline}) {
      for (const int64_t expected : {1, 100}) {
        const std::string features = try_every_variant({.source = source,
                                                        .goal = Goal::Train,
                                                        .processor = processor,
                                                        .batch = 9,
                                                        .expected_batch = expected});
        CHECK(features.c_str() == doctest::Contains(feature));
      }
    }
  }
}

TEST_CASE("the derivative of a maximum finds the winner, however its terms are grouped and fused") {
  const std::string network = R"(
input a[5]
input x[5, 3]
param w[5] ~ normal(0, 1)
unit z[5, 3]
energy sum(i, j: (z[i, j] - x[i, j])^2) / 2 - 0.1 * sum(i: max(j: a[i] * w[i] + z[i, j] * x[i, j]))
start z[i, j] = x[i, j]
learn minimize main with sgd(lr = 1)
)";
  try_every_variant(
      {.source = network + "solve damped(steps = 12)", .goal = Goal::Gradient, .differences = true});
  try_every_variant(
      {.source = network + "solve sweep(steps = 1, order = [each(z)])", .goal = Goal::Gradient});
}

TEST_CASE("in bf16, a faint vector is not lost behind a large one that met the same matrix") {
  try_every_variant({.source = R"(
input x[48]
param W[48, 48] ~ normal(0, 0.1)
unit large[48]
unit faint[48]
start large[j] = sum(i: W[i, j] * x[i])
start faint[j] = sum(i: W[i, j] * tanh(large[i] / 1000))
solve damped(steps = 0)
)",
                     .precision = Precision::BF16});
}

TEST_CASE("scalar code stays within an axis whose last block is short") {
  try_every_variant(
      {.source =
           "input x[17]\nunit z[17]\nparam w[17, 17] ~ normal(0, 1)\nstart z[j] = sum(i: w[i, j] * x[i])",
       .processor = Processor::Scalar});
}

}  // namespace
}  // namespace settle::test
