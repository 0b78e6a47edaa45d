#include "compiler/graph/tape.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "compiler/derive/algebra.h"
#include "compiler/derive/differentiate.h"
#include "compiler/graph/batch_total.h"
#include "compiler/graph/optimizer.h"
#include "runtime/core/settle_runtime.h"

namespace settle::graph {
namespace {

using ir::Array;
using ir::Expr;

// The code, and the time to compile it, grow with each step that is written out.
constexpr int64_t kMostWrittenSteps = 64;

[[noreturn]] void refuse(const System& system, const std::string& reason, const std::string& hint) {
  throw dsl::CompileError(*system.model.program, system.solver.span,
                          fmt::format("cannot differentiate phase '{}': {}", system.phase.name, reason),
                          hint);
}

Expr dot(Array a, Array b) { return derive::sum_all(a->shape, ir::read(a) * ir::read(b)); }

Array cotangent(ir::Context& context, const std::string& output, ir::Shape shape) {
  return ir::variable(context, "cotangent/" + output, ir::Role::Input, std::move(shape), true);
}

const derive::Report* find_report(const derive::Phase& phase, const std::string& name) {
  const auto found = std::ranges::find(phase.reports, name, &derive::Report::name);
  return found == phase.reports.end() ? nullptr : &*found;
}

// Differentiation would take a solver's own state, or the result of an inner loop, for a constant.
bool has_plain_steps(const System& system) {
  if (system.method != dsl::Method::Sweep) return system.method == dsl::Method::Damped;
  return std::ranges::all_of(system.sweep_order(),
                             [](const dsl::OrderEntry& entry) { return entry.visit == dsl::Visit::Whole; });
}

// What has the objective's gradient as its partial derivative at a fixed point, if anything does.
Array stationary_potential(const derive::Phase& phase) {
  const bool is_exact = phase.exactness == derive::Exactness::Exact &&
                        std::ranges::none_of(phase.errors, [](const derive::ErrorNote& note) {
                          return note.forms.contains(derive::ErrorForm::Quadrature) ||
                                 note.forms.contains(derive::ErrorForm::Held);
                        });
  return !is_exact ? Array{} : phase.potential ? phase.potential : phase.objective;
}

// A sweep in reverse is the transpose of the sweep, and so converges where that does.
dsl::Solver transposed_solver(const System& system) {
  dsl::Solver solver = system.solver;
  if (solver.method != dsl::Method::Sweep) return solver;
  solver.order = system.sweep_order();
  std::ranges::reverse(solver.order);
  for (dsl::OrderEntry& entry : solver.order) {
    if (entry.visit == dsl::Visit::Shuffled) entry.visit = dsl::Visit::Each;
  }
  return solver;
}

// Adds to `total` the term u·F of each fixed array that it depends on, at any remove, and gives its slopes.
std::vector<Expr> add_constraints(Expr& total, std::span<const Array> fixed, std::vector<Expr> terms) {
  while (true) {
    const std::vector<Array> read = ir::reachable(ir::arrays_read(total));
    const Expr before = total;
    for (size_t k = 0; k < fixed.size(); ++k) {
      if (terms[k] && std::ranges::count(read, fixed[k]) > 0) total = total + std::exchange(terms[k], {});
    }
    if (total == before) return derive::gradient(total, fixed);
  }
}

ir::Output gradient_output(const derive::Model& model, Array source, Expr slope) {
  ir::Context& context = *model.context;
  if (source->per_sample) {
    return {"input_gradient/" + source->name,
            slope ? ir::map(source->shape, slope) : ir::filled(context, source->shape, 0)};
  }
  if (!slope) return {"gradient/" + source->name, ir::filled(context, source->shape, 0), false};
  const dsl::Param& param =
      model.program->params[std::ranges::find(model.parameters, source) - model.parameters.begin()];
  BatchTotal total(ir::constant(context, 1));
  return {"gradient/" + source->name, project(param, total(ir::map(source->shape, slope))), false};
}

}  // namespace

Array Tape::stand_in(const std::string& name, Array value) {
  const Array variable = ir::variable(*value->context, name, ir::Role::Input, value->shape, true);
  const Array resolved = ir::Substitution(known_)(value);
  known_[variable] = resolved;
  return variable;
}

State Tape::record(const System& system, State start) {
  Stage& stage = stages_.emplace_back(Stage{system, std::move(start)});
  system.solver.steps ? write_out_steps(stage) : find_fixed_point(stage);
  return stage.end;
}

void Tape::write_out_steps(Stage& stage) const {
  const System& system = stage.system;
  const int64_t steps = *system.solver.steps;
  const std::string hint = "give the solver a `tol`, to differentiate its fixed point";
  if (steps > kMostWrittenSteps) {
    refuse(system, fmt::format("it takes {} fixed steps, and the limit is {}", steps, kMostWrittenSteps),
           hint);
  }
  if (!system.derived.empty()) refuse(system, "its fixed steps are accelerated", hint);
  if (steps > 0 && !has_plain_steps(system))
    refuse(system, "only `damped`, and a `sweep` of whole arrays, can take fixed steps here", hint);
  stage.last_step = ir::index(system.context, std::max<int64_t>(steps - 1, 0));
  system.assign(system.set_first, stage.end, stage.last_step);
  LoopBuilder loop(system.context, 0);
  State carried = stage.end;
  for (int unit : system.iterated) carried[unit] = loop.carry(stage.end[unit]);
  const State next = solver_step(system, loop, carried, precision_).next;
  for (int64_t step = 0; step < steps; ++step) {
    std::unordered_map<Array, Array> now;
    for (int unit : system.iterated) now[carried[unit]] = stage.end[unit];
    ir::Substitution value(std::move(now), {{loop.counter(), ir::index(system.context, step)}});
    for (int unit : system.iterated) stage.end[unit] = value(next[unit]);
    stage.path.push_back(stage.end);
  }
  system.assign(system.set_last, stage.end, stage.last_step);
}

// An array that nothing drives stays as it started, and passes its cotangent back that way.
void Tape::find_fixed_point(Stage& stage) {
  const System& system = stage.system;
  const Relaxation relaxation = relax(system, stage.end, precision_, 0);
  stage.last_step = relaxation.last_step;
  stage.verdict = relaxation.verdict;
  stage.steps = relaxation.steps;
  for (int unit = 0; unit < std::ssize(stage.end); ++unit) {
    if (!system.next(unit)) continue;
    stage.solved.push_back(unit);
    stage.end[unit] = stand_in(fmt::format("end/{}/{}", system.phase.name, unit), relaxation.state[unit]);
  }
}

Expr Tape::weighted_output(const std::string& name) const {
  const Stage& stage = stages_.back();
  const System& system = stage.system;
  const derive::Report* report = find_report(system.phase, name);
  const Array value = report != nullptr ? report->value : system.phase.objective;
  if (report == nullptr || !report->each_step)
    return dot(cotangent(system.context, name, value->shape), stage.at_end(value));

  ir::Shape shape = value->shape;
  shape.insert(shape.begin(), std::ssize(stage.path));
  const Array rows = cotangent(system.context, name, shape);
  Expr total = ir::constant(system.context, 0);
  for (int64_t step = 0; step < std::ssize(stage.path); ++step) {
    std::vector<ir::Index> place = ir::axes(system.context, value->shape);
    place.insert(place.begin(), ir::index(system.context, step));
    total = total + dot(ir::map(value->shape, ir::read(rows, place)),
                        system.at(stage.path[step], place[0])(system.resolved(value)));
  }
  return total;
}

// Gives `total` + u·F, which is stationary in the stage's fixed point. While it is solved for, u goes by the
// unit variables.
Expr Tape::solve_adjoint(Stage& stage, Expr total) {
  const System& system = stage.system;
  const std::vector<derive::Unit>& units = system.model.units;
  std::vector<Array> fixed;
  std::vector<Expr> terms;
  for (int unit : stage.solved) {
    fixed.push_back(stage.end[unit]);
    terms.push_back(dot(units[unit].variable, stage.at_end(system.next(unit))));
  }
  const std::vector<Expr> slopes = add_constraints(total, fixed, std::move(terms));

  derive::Phase adjoint{.name = system.phase.name,
                        .source = system.phase.source,
                        .rules = std::vector<derive::UnitRule>(units.size())};
  for (size_t k = 0; k < fixed.size(); ++k)
    adjoint.rules[stage.solved[k]].next = derive::to_array(fixed[k]->shape, slopes[k]);
  State state;
  for (const derive::Unit& unit : units) state.push_back(ir::filled(system.context, unit.variable->shape, 0));
  if (std::ranges::any_of(slopes, [](Expr slope) { return static_cast<bool>(slope); })) {
    const System backward(system.model, adjoint, transposed_solver(system), false, system.settings);
    const Relaxation relaxation = relax(backward, state, precision_, 0);
    const Expr went_well =
        ir::apply(ir::Op::Less, {stage.verdict->status, ir::constant(system.context, SETTLE_STEP_LIMIT)});
    const auto merge = [&](Expr& forward, Expr back) { forward = ir::where(went_well, back, forward); };
    merge(stage.verdict->status, relaxation.verdict->status);
    merge(stage.verdict->residual, relaxation.verdict->residual);
    merge(stage.verdict->culprit, relaxation.verdict->culprit);
    merge(stage.steps, relaxation.steps);
    for (int unit : stage.solved)
      state[unit] = stand_in(fmt::format("adjoint/{}/{}", adjoint.name, unit), relaxation.state[unit]);
  }
  return system.at(state, stage.last_step)(total);
}

std::vector<ir::Output> Tape::pull_back(const std::vector<std::string>& outputs,
                                        std::span<const Array> sources) {
  const Stage& last = stages_.back();
  const System& system = last.system;
  auto stage = stages_.rbegin();
  Expr total = ir::constant(system.context, 0);
  const bool is_objective = outputs.size() == 1 && find_report(system.phase, outputs[0]) == nullptr;
  if (const Array potential = stationary_potential(system.phase); potential && is_objective && last.verdict) {
    // The fixed point already holds all that the gradient needs.
    total = dot(cotangent(system.context, outputs[0], {}), last.at_end(potential));
    ++stage;
  } else {
    for (const std::string& name : outputs) total = total + weighted_output(name);
  }
  for (; stage != stages_.rend(); ++stage) {
    if (stage->verdict) total = solve_adjoint(*stage, total);
  }

  std::vector<ir::Output> results;
  const std::vector<Expr> slopes = derive::gradient(total, sources);
  results.reserve(sources.size());
  for (size_t k = 0; k < sources.size(); ++k)
    results.push_back(gradient_output(system.model, sources[k], slopes[k]));
  for (const Stage& solved : stages_) {
    if (!solved.verdict) continue;
    const std::pair<const char*, Expr> scalars[] = {{"status/", solved.verdict->status},
                                                    {"residual/", solved.verdict->residual},
                                                    {"culprit/", solved.verdict->culprit},
                                                    {"steps/", solved.steps}};
    for (const auto& [prefix, value] : scalars)
      results.push_back({prefix + solved.system.phase.name, ir::map({}, value)});
  }
  ir::Substitution resolve(known_);
  for (ir::Output& result : results) result.value = resolve(result.value);
  return results;
}

}  // namespace settle::graph
