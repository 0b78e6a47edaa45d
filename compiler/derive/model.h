// A program after derivation: for each phase, F and the gradient as indexed expressions.
#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "compiler/expr/context.h"
#include "dsl/program.h"

namespace settle::derive {

struct Unit {
  ir::Array variable;  // of Role::Unit, under the user's name
  int partner = -1;    // its place in Model::units, if it is declared in a pair or is added
  bool added = false;  // a feedback array that the compiler added, named like z'. These come last
};

// What a phase does with one unit array. Each array here is in terms of the variables and counter(0).
struct UnitRule {
  ir::Array next;   // F. Null where the array is clamped, or nothing drives it, so that it keeps its value
  ir::Array clamp;  // if not null, the value that it is held at
  ir::Array
      applied;  // for `run --apply`: F before clamps replace units, else the clamp, else the array itself
  bool sampled = false;
  std::vector<ir::Array> draw_arguments;  // of the distribution, if it is sampled
};

// One array's row of T: (T x) for it = own_weight * itself + partner_weight * its partner.
struct Pairing {
  int partner = -1;
  double own_weight = 0;
  double partner_weight = 0;
  ir::Rational degree;  // λ
  bool operator==(const Pairing&) const = default;
};

// A row of the table that turns errors into potentials.
enum class ErrorForm { Homogeneous, DegreeOne, Logarithmic, Quadrature, Held };

// How the terms of one `error` statement were solved.
struct ErrorNote {
  dsl::Span span;
  std::set<ErrorForm> forms;
  std::set<ir::Rational> degrees;  // of the Homogeneous terms
  bool rough = false;              // a quadrature may cross a kink, a jump or a pole
};

struct Start {
  int unit = 0;
  ir::Array value;  // the whole array, in terms of the units as earlier starts left them
};

// The input that a held error induces. F reads `variable`, which a solver replaces by `value`, and which a
// check freezes at the fixed point.
struct HeldInput {
  ir::Array variable;  // of Role::Input, named held/PHASE/UNIT
  ir::Array value;
};

struct Report {
  std::string name;
  ir::Array value;  // for one sample
  bool each_step = false;
};

enum class Exactness { Exact, LearningSignal, None };

struct Phase {
  std::string name;
  const dsl::Phase* source = nullptr;  // its solver, its rates and where it starts from
  std::vector<UnitRule> rules;         // follows Model::units
  std::vector<Start> starts;           // in order; the top-level ones are among them unless `from` drops them
  std::vector<HeldInput> held;
  ir::Array objective;  // a scalar, or null if the phase has none
  // The partial derivatives, for one sample, that make the gradient at a fixed point. They follow
  // Model::parameters and Model::inputs, are not yet projected, and are null where there is no dependence.
  std::vector<ir::Array> parameter_gradients;
  std::vector<ir::Array> input_gradients;
  Exactness exactness = Exactness::None;
  std::vector<Report> reports;

  // These are set only where the intrinsic gradient equation holds: see equation.h.
  std::vector<Pairing> pairings;  // follows Model::units. The row of a clamped or undriven array is 0
  ir::Rational slack{1};
  ir::Array potential;  // g + g_E, less the constant that a held error adds
  std::vector<ErrorNote> errors;
  ir::Array
      doubt;  // a scalar that is NaN where a quadrature fails, and the gradient with it; null without one
};

struct Model {
  std::shared_ptr<const dsl::Program> program;
  std::shared_ptr<ir::Context> context;
  std::vector<ir::Array> parameters;  // variables, in the order of their declarations
  std::vector<ir::Array> inputs;
  std::vector<ir::Array> tables;
  std::vector<Unit> units;
  std::vector<Phase> phases;
  ir::Array key;                          // the input named random/key, of shape [2], that every draw reads
  std::vector<dsl::Diagnostic> warnings;  // beyond those of the program
};

}  // namespace settle::derive
