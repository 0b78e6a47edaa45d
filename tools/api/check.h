// What Network::check is asked, and what it finds. docs/check.md explains each part.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tools/api/options.h"

namespace settle {

struct CheckOptions {
  std::string phase;  // all of them, by default
  SolverOptions solver;
  int64_t samples = 4;   // unless an argument has a batch axis
  int64_t entries = 32;  // a larger parameter is probed at half as many, and along random directions
};

enum class Finding {
  Passed,
  Undecided,  // the test does not apply here, such as a finite difference across a kink
  Failed,
};

enum class GradientKind {
  Exact,           // of the objective, at a fixed point
  ExactIfHeld,     // the same, with the inputs that held errors induce frozen there
  Approximate,     // a quadrature may cross a kink or a pole
  LearningSignal,  // of the energy with the units held, which need not be that of any objective
  None,            // the phase has no objective
};

// As in JSON: "passed", "learning_signal" and so on.
const char* name_of(Finding finding);
const char* name_of(GradientKind kind);

// One compiled kernel, in the network's own precision, against the interpreter on the unoptimised graph.
struct KernelCheck {
  std::string name;  // relax/PHASE, evaluate or train
  Finding finding = Finding::Passed;
  std::string output;               // that which is nearest to failing, or furthest past it
  double error = 0;                 // in that output, relative to its largest value
  std::optional<int64_t> step_cap;  // if the steps were cut to this, to spare the interpreter
};

// The intrinsic gradient equation, at random points.
struct EquationCheck {
  Finding finding = Finding::Passed;
  std::string unit;  // whose rows are the worst
  double error = 0;  // relative to the largest value on either side
};

struct FixedPointCheck {
  Finding finding = Finding::Passed;
  int64_t samples = 0;  // those that reached one. The rest of the phase's check uses only these
  int64_t steps = 0;    // the most that one took, after the program's own
  double residual = 0;
};

// The slope of the mean objective along one direction, found in two ways.
struct GradientProbe {
  std::optional<int64_t> entry;  // a row-major place; none for a random direction of length 1
  double gradient = 0;
  double difference = 0;
  Finding finding = Finding::Passed;
};

struct GradientCheck {
  std::string parameter;
  Finding finding = Finding::Passed;  // Undecided only if every probe is
  double error = 0;                   // the worst of the decided probes, relative to the largest slope
  bool is_zero = false;               // every entry of the gradient is 0 here
  std::vector<GradientProbe> probes;
};

struct PhaseCheck {
  std::string name;
  GradientKind kind = GradientKind::None;
  std::optional<EquationCheck> equation;       // if the phase has a T
  std::optional<FixedPointCheck> fixed_point;  // unless it samples, or its rules name `step`
  std::optional<double> spectral_radius;       // of ∂F/∂x there: the largest among the samples
  // |gradient after the program's own solver - gradient at the fixed point| / |the latter|
  std::optional<double> budget_distance;
  std::vector<GradientCheck> gradients;  // for each trained parameter that the objective depends on
};

struct CheckResult {
  int64_t samples = 0;
  std::vector<std::string> drawn;  // inputs, tables and frozen parameters that had no values
  std::vector<KernelCheck> kernels;
  std::vector<PhaseCheck> phases;
  std::optional<double> budget_distance;  // for the weighted phases of `learn`
  std::vector<std::string> no_gradient;   // trained parameters that no learned phase depends on
  std::vector<std::string> failures;      // a sentence for each
  std::vector<std::string> warnings;

  bool passed() const { return failures.empty(); }
};

}  // namespace settle
