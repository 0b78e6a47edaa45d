// A program after derivation: for each phase, F and the gradient as indexed expressions.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "compiler/expr/context.h"
#include "dsl/program.h"

namespace settle::derive {

struct Unit {
  ir::Array variable;  // of Role::Unit, under the user's name
  int partner = -1;    // its place in Model::units, if it is paired
  bool added = false;  // a feedback array that the compiler added, named like z'
  ir::Rational degree;
  // (T x) for this array = own_weight * itself + partner_weight * its partner.
  double own_weight = 0;
  double partner_weight = 0;
};

// What a phase does with one unit array. Each array here is in terms of the variables and counter(0).
struct UnitRule {
  ir::Array next;      // F. Null where nothing drives the array in this phase, so that it keeps its value
  bool sampled = false;
  ir::Array clamp;     // if not null, the value that it is held at. `next` is then for `run --apply` alone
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
};

struct Model {
  std::shared_ptr<const dsl::Program> program;
  std::shared_ptr<ir::Context> context;
  std::vector<ir::Array> parameters;  // variables, in the order of their declarations
  std::vector<ir::Array> inputs;
  std::vector<Unit> units;
  std::vector<Phase> phases;
  ir::Array key;  // the input named random/key, of shape [2], that every draw reads
};

}  // namespace settle::derive
