#include "compiler/derive/derive.h"

#include <fmt/format.h>

#include <algorithm>

#include "compiler/derive/algebra.h"
#include "compiler/derive/differentiate.h"
#include "compiler/derive/draw.h"
#include "compiler/derive/intrinsic.h"
#include "compiler/derive/pairing.h"

namespace settle::derive {
namespace {

using ir::Array;
using ir::Expr;
using ir::Op;
using ir::Rational;

constexpr int64_t kMaxStreams = 1 << 16;  // what settle_uniform tells apart

bool has_given_dynamics(const dsl::Phase& phase) { return !phase.rules.empty() || !phase.energies.empty(); }
bool needs_feedback(const dsl::Phase& phase) { return has_given_dynamics(phase) && !phase.errors.empty(); }

// The first place at which an array of one axis is greatest, or its length if it holds a NaN.
Expr first_maximum(Array array) {
  ir::Context& context = *array->context;
  const std::vector<ir::Index> place = ir::axes(context, array->shape);
  const Expr element = ir::read(array);
  const Expr is_greatest = ir::apply(Op::Equal, {element, ir::reduce(ir::Reducer::Max, place, element)});
  const Expr nowhere = ir::constant(context, static_cast<double>(array->shape[0]));
  return -ir::reduce(ir::Reducer::Max, place, -ir::where(is_greatest, ir::value_of(place[0]), nowhere));
}

Expr accuracy(Array scores, Array label) {
  const Expr guess = first_maximum(scores);
  const Expr nowhere = ir::constant(*scores->context, static_cast<double>(scores->shape[0]));
  return ir::apply(
      Op::And, {ir::apply(Op::Equal, {guess, first_maximum(label)}), ir::apply(Op::Less, {guess, nowhere})});
}

// What the phases of one program share as they are derived.
struct Derivation {
  const Model& model;
  DerivativeRules rules;
  std::vector<dsl::Diagnostic> diagnostics;
  int64_t streams = 0;
};

class PhaseBuilder {
 public:
  PhaseBuilder(Derivation& derivation, int id)
      : derivation_(derivation),
        model_(derivation.model),
        program_(*model_.program),
        context_(*model_.context),
        id_(id),
        source_(program_.phases[id]),
        phase_{.name = source_.name, .source = &source_, .rules = std::vector<UnitRule>(model_.units.size())},
        lowering_(model_, source_, derivation.rules),
        clamps_(lower_clamps()) {}

  Phase build() && {
    phase_.parameter_gradients.resize(model_.parameters.size());
    phase_.input_gradients.resize(model_.inputs.size());
    if (has_given_dynamics(source_)) {
      take_given_dynamics();
    } else if (!source_.potentials.empty() || !source_.errors.empty()) {
      derive_dynamics();
    }
    for (size_t k = 0; k < phase_.rules.size(); ++k) {
      UnitRule& rule = phase_.rules[k];
      if (!rule.applied) rule.applied = rule.clamp ? rule.clamp : model_.units[k].variable;
    }
    phase_.objective = named(phase_.objective, "objective/" + phase_.name, source_.span);
    add_starts();
    add_reports();
    return std::move(phase_);
  }

 private:
  Array variable(int unit) const { return model_.units[unit].variable; }
  int declared_units() const { return static_cast<int>(program_.units.size()); }

  Array named(Array array, std::string name, dsl::Span span) const {
    return with_origin(array, std::move(name), program_, span);
  }

  std::unordered_map<Array, Array> lower_clamps() {
    std::unordered_map<Array, Array> values;
    for (const dsl::Assignment& clamp : source_.clamps) {
      const Array unit = variable(clamp.unit);
      const Array value = named(ir::map(unit->shape, assigned(clamp)), "clamp/" + unit->name, clamp.span);
      values[unit] = phase_.rules[clamp.unit].clamp = value;
    }
    return values;
  }

  std::vector<Expr> draw_arguments(const dsl::Assignment& assignment) {
    std::vector<Expr> arguments;
    arguments.reserve(assignment.arguments.size());
    for (const dsl::ExprPtr& argument : assignment.arguments) {
      arguments.push_back(lowering_.lower(*argument, assignment.indices, variable(assignment.unit)->shape));
    }
    return arguments;
  }

  // The right side of a rule, a clamp or a start, in the axes of its array.
  Expr assigned(const dsl::Assignment& assignment) {
    const ir::Shape& shape = variable(assignment.unit)->shape;
    if (assignment.value) return lowering_.lower(*assignment.value, assignment.indices, shape);
    if (derivation_.streams == kMaxStreams) {
      throw dsl::CompileError(
          program_, assignment.span,
          fmt::format("the phases have more than {} random statements in all", kMaxStreams));
    }
    const ir::Index element = ir::flat_index(context_, shape, ir::axes(context_, shape));
    const Expr uniform = ir::uniform(model_.key, derivation_.streams++, element, ir::counter(context_, 0));
    return draw(*assignment.distribution, draw_arguments(assignment), uniform);
  }

  void set_next(int unit, Expr value, dsl::Span span) {
    UnitRule& rule = phase_.rules[unit];
    const Array array = variable(unit);
    rule.applied =
        named(ir::map(array->shape, value ? value : ir::constant(context_, 0)), "F/" + array->name, span);
    rule.next = clamps_(rule.applied);
  }

  void set_gradients(Expr potential, Exactness exactness) {
    phase_.exactness = exactness;
    phase_.parameter_gradients = gradients(potential, model_.parameters);
    phase_.input_gradients = gradients(potential, model_.inputs);
  }

  std::vector<Array> gradients(Expr potential, const std::vector<Array>& sources) const {
    const std::vector<Expr> slopes = gradient(potential, sources, derivation_.rules);
    std::vector<Array> arrays(sources.size());
    for (size_t k = 0; k < sources.size(); ++k) {
      arrays[k] = named(to_array(sources[k]->shape, slopes[k]), "gradient/" + sources[k]->name, source_.span);
    }
    return arrays;
  }

  IntrinsicNetwork network() {
    return {model_, phase_, lowering_, clamps_, derivation_.rules, derivation_.diagnostics};
  }

  // A phase of potentials and errors.
  void derive_dynamics() {
    phase_.slack = program_.slack;
    phase_.pairings = declared_pairings(model_);
    for (const dsl::Assignment& clamp : source_.clamps) phase_.pairings[clamp.unit] = {};
    IntrinsicNetwork intrinsic = network();
    intrinsic.add_statements();
    const std::vector<Expr> slopes = intrinsic.unit_slopes();
    for (int unit = 0; unit < declared_units(); ++unit) {
      if (phase_.rules[unit].clamp) continue;
      const Expr own = phase_.slack == Rational(1) ? Expr{} : ir::read(variable(unit));
      set_next(unit, plus(own, solve_pairing(phase_.pairings, phase_.slack, unit, slopes)),
               program_.units[unit].span);
    }
    set_gradients(intrinsic.learning_potential(), Exactness::Exact);
  }

  // A phase of rules and energies.
  void take_given_dynamics() {
    const Expr energy = lowering_.energy();
    for (const dsl::Assignment& rule : source_.rules) add_rule(rule);
    for (int unit = 0; unit < declared_units(); ++unit) {
      if (phase_.rules[unit].clamp || phase_.rules[unit].next) continue;
      const Expr slope = lowering_.energy_slope(unit);
      if (slope) set_next(unit, ir::read(variable(unit)) - slope, program_.units[unit].span);
    }
    if (needs_feedback(source_)) {
      add_feedback();
    } else if (energy) {
      const bool follows_a_rule = std::ranges::any_of(
          source_.rules, [&](const dsl::Assignment& rule) { return !phase_.rules[rule.unit].clamp; });
      phase_.objective = ir::map({}, clamps_(energy));
      set_gradients(clamps_(energy), follows_a_rule ? Exactness::LearningSignal : Exactness::Exact);
    }
  }

  void add_rule(const dsl::Assignment& assignment) {
    UnitRule& rule = phase_.rules[assignment.unit];
    if (rule.clamp) return;
    set_next(assignment.unit, assigned(assignment), assignment.span);
    rule.sampled = assignment.distribution.has_value();
    for (Expr argument : draw_arguments(assignment)) {
      rule.draw_arguments.push_back(ir::map(variable(assignment.unit)->shape, clamps_(argument)));
    }
  }

  // Pairs each driven array x with an x' of degree 1, under the potential x' F(x).
  void add_feedback() {
    phase_.pairings.resize(model_.units.size());
    Expr potential = ir::constant(context_, 0);
    for (int unit = 0; unit < declared_units(); ++unit) {
      const Array next = phase_.rules[unit].next;
      if (!next) continue;
      const int added = declared_units() + unit;
      phase_.pairings[unit] = {added, 0, 1, Rational(0)};
      phase_.pairings[added] = {unit, 0, 0, Rational(1)};
      potential = potential + sum_all(next->shape, ir::read(variable(added)) * ir::read(next));
    }
    IntrinsicNetwork intrinsic = network();
    intrinsic.add_potential(potential);
    intrinsic.add_statements();
    const std::vector<Expr> slopes = intrinsic.unit_slopes();
    for (int unit = 0; unit < declared_units(); ++unit) {
      if (phase_.rules[unit].next) set_next(declared_units() + unit, slopes[unit], program_.units[unit].span);
    }
    set_gradients(intrinsic.learning_potential(), Exactness::Exact);
  }

  void add_starts() {
    // The checker lets no start name `step`, but a draw is keyed by it.
    ir::Substitution at_first_step({}, {{ir::counter(context_, 0), ir::index(context_, 0)}});
    for (const dsl::Assignment& start : source_.starts) {
      const Array unit = variable(start.unit);
      Expr value = assigned(start);
      for (int k = 0; k < std::ssize(unit->shape); ++k) {
        const Expr place = ir::value_of(ir::axis(context_, k, unit->shape[k]));
        const Expr bound =
            ir::constant(context_, static_cast<double>(program_.indices[start.indices[k]].extent));
        value = ir::where(ir::apply(Op::Less, {place, bound}), value, ir::read(unit));
      }
      phase_.starts.push_back(
          {start.unit, named(ir::map(unit->shape, at_first_step(value)), "start/" + unit->name, start.span)});
    }
  }

  void add_reports() {
    for (const dsl::Report& report : program_.reports) {
      if (report.phase != id_) continue;
      const Expr value = report.kind == dsl::Report::Kind::Accuracy
                             ? accuracy(lowering_.array(report.scores), lowering_.array(report.label))
                             : lowering_.lower(*report.value, report.indices, report.shape);
      const Array array = named(ir::map(report.shape, clamps_(value)), "report/" + report.name, report.span);
      phase_.reports.push_back({report.name, array, report.each_step});
    }
  }

  Derivation& derivation_;
  const Model& model_;
  const dsl::Program& program_;
  ir::Context& context_;
  int id_;
  const dsl::Phase& source_;
  Phase phase_;
  Lowering lowering_;
  ir::Substitution clamps_;
};

template <class Declaration>
std::vector<Array> declare(ir::Context& context, const std::vector<Declaration>& declarations,
                           ir::Role role) {
  const bool per_sample = role == ir::Role::Input || role == ir::Role::Unit;
  std::vector<Array> variables;
  variables.reserve(declarations.size());
  for (const Declaration& one : declarations)
    variables.push_back(ir::variable(context, one.name, role, one.shape, per_sample));
  return variables;
}

Model declare_variables(std::shared_ptr<const dsl::Program> source) {
  Model model{.program = std::move(source), .context = std::make_shared<ir::Context>()};
  const dsl::Program& program = *model.program;
  ir::Context& context = *model.context;
  model.parameters = declare(context, program.params, ir::Role::Parameter);
  model.inputs = declare(context, program.inputs, ir::Role::Input);
  model.tables = declare(context, program.tables, ir::Role::Table);
  model.key = ir::variable(context, "random/key", ir::Role::Input, {2}, true);
  for (Array variable : declare(context, program.units, ir::Role::Unit)) model.units.push_back({variable});
  for (const dsl::Pair& pair : program.pairs) {
    model.units[pair.first].partner = pair.second;
    model.units[pair.second].partner = pair.first;
  }
  if (std::ranges::none_of(program.phases, needs_feedback)) return model;
  for (int k = 0; k < std::ssize(program.units); ++k) {
    const dsl::Unit& unit = program.units[k];
    model.units.push_back(
        {ir::variable(context, unit.name + "'", ir::Role::Unit, unit.shape, true), k, true});
  }
  return model;
}

// A top-level statement is met once in each phase.
std::vector<dsl::Diagnostic> without_repeats(const std::vector<dsl::Diagnostic>& diagnostics) {
  std::vector<dsl::Diagnostic> distinct;
  for (const dsl::Diagnostic& diagnostic : diagnostics) {
    if (std::ranges::find(distinct, diagnostic) == distinct.end()) distinct.push_back(diagnostic);
  }
  return distinct;
}

}  // namespace

Model derive_model(std::shared_ptr<const dsl::Program> program, DerivativeRules rules) {
  Model model = declare_variables(std::move(program));
  Derivation derivation{model, rules, {}};
  for (int id = 0; id < std::ssize(model.program->phases); ++id)
    model.phases.push_back(PhaseBuilder(derivation, id).build());
  std::vector<dsl::Diagnostic> diagnostics = without_repeats(derivation.diagnostics);
  if (std::ranges::count(diagnostics, dsl::Severity::Error, &dsl::Diagnostic::severity) > 0) {
    throw dsl::CompileError(*model.program, std::move(diagnostics));
  }
  model.warnings = std::move(diagnostics);
  return model;
}

}  // namespace settle::derive
