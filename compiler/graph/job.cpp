// Puts phases, gradients and the optimiser together into the graph that a request asks for.
#include <fmt/format.h>

#include <algorithm>

#include "compiler/graph/batch_total.h"
#include "compiler/graph/optimizer.h"
#include "compiler/graph/relax.h"
#include "compiler/graph/request.h"
#include "compiler/graph/tape.h"
#include "runtime/core/settle_runtime.h"

namespace settle::graph {
namespace {

using ir::Array;
using ir::Expr;

// A phase that the job relaxes.
struct Run {
  System system;
  Relaxation relaxation;
  std::vector<Array> needed;  // what the job reads of it, in the model's terms; each must be finite
  bool gives_gradient = false;

  Array at_end(Array array) const {
    return system.at(relaxation.state, relaxation.last_step)(system.resolved(array));
  }
};

void accumulate(Array& total, double weight, Array term) {
  const Expr weighted = weight * ir::read(term);
  total = ir::map(term->shape, total ? ir::read(total) + weighted : weighted);
}

class JobBuilder {
 public:
  JobBuilder(const derive::Model& model, const Request& request)
      : model_(model),
        program_(*model.program),
        request_(request),
        context_(*model.context),
        settings_(context_) {}

  Job build() {
    switch (request_.goal) {
      case Goal::Apply: apply(); break;
      case Goal::Relax: relax_one(); break;
      case Goal::Evaluate: evaluate(); break;
      case Goal::Gradient: output_gradients(learn()); break;
      case Goal::Update: update(given_gradients()); break;
      case Goal::Train: update(learn()); break;
      case Goal::Pullback: pull_back(); break;
    }
    if (!request_.outputs.empty()) project_parameters();
    return {{model_.context, std::move(outputs_)}, settings_.values()};
  }

 private:
  bool is_learning() const { return request_.goal == Goal::Train || request_.goal == Goal::Gradient; }
  bool measures_residuals() const { return !is_learning() || request_.objectives; }
  const std::string& unit_name(size_t unit) const { return model_.units[unit].variable->name; }
  void output(std::string name, Array value) { outputs_.push_back({std::move(name), value}); }
  void output(std::string name, Expr scalar) { output(std::move(name), ir::map({}, scalar)); }

  System system_of(int phase) {
    const derive::Phase& derived = model_.phases.at(phase);
    return {model_, derived, request_.solver.value_or(derived.source->solver),
            request_.freeze_held && phase == request_.phase, settings_};
  }

  State zeros() const {
    State state;
    for (const derive::Unit& unit : model_.units)
      state.push_back(ir::filled(context_, unit.variable->shape, 0));
    return state;
  }

  State started(const System& system, State state, bool is_loaded) const {
    for (const derive::Start& start : system.phase.starts) {
      state[start.unit] = system.at(state, ir::index(context_, 0))(system.resolved(start.value));
    }
    if (!is_loaded) return state;
    for (int unit : request_.loaded_units) state[unit] = loaded(unit);
    return state;
  }

  Array loaded(int unit) const {
    return ir::variable(context_, "start/" + unit_name(unit), ir::Role::Input,
                        model_.units[unit].variable->shape, true);
  }

  // Without a unit, the flag that says whether the sample has a state to go on from.
  Array chain(const derive::Phase& phase, std::optional<size_t> unit) const {
    return ir::variable(context_, "chain/" + phase.name + (unit ? "/" + unit_name(*unit) : ""),
                        ir::Role::State, unit ? model_.units[*unit].variable->shape : ir::Shape{}, true);
  }

  // `before` is the result of the phase that this one starts from, or zeros.
  State first_state(const System& system, State before) const {
    const dsl::Phase& source = *system.phase.source;
    State state = started(system, std::move(before), !source.from);
    for (size_t unit = 0; unit < state.size(); ++unit) {
      if (const Array clamp = system.phase.rules[unit].clamp) {
        state[unit] = system.at(state, ir::index(context_, 0))(clamp);
      } else if (source.from_last && is_learning()) {
        state[unit] = ir::map(state[unit]->shape,
                              ir::where(ir::read(chain(system.phase, {})),
                                        ir::read(chain(system.phase, unit)), ir::read(state[unit])));
      }
    }
    return state;
  }

  Run& run(int phase) {
    if (const auto found = runs_.find(phase); found != runs_.end()) return found->second;
    System system = system_of(phase);
    const std::optional<int> from = system.phase.source->from;
    State state = first_state(system, from ? run(*from).relaxation.state : zeros());
    const int trace_steps = phase == request_.phase ? request_.trace_steps : 0;
    Relaxation relaxation =
        relax(system, std::move(state), request_.precision, trace_steps, request_.watch_steps);
    return runs_.emplace(phase, Run{std::move(system), std::move(relaxation)}).first->second;
  }

  // Training judges only what it reads: the rest, and the residual after fixed steps, would be extra work.
  Verdict judge(const Run& run) const {
    const System& system = run.system;
    const State& state = run.relaxation.state;
    std::vector<Array> needed;
    State judged(state.size());
    State target(state.size());
    for (Array array : run.needed) {
      needed.push_back(run.at_end(array));
      for (int unit : system.units_read(system.resolved(array))) judged[unit] = state[unit];
    }
    if (run.relaxation.verdict) return require_finite(*run.relaxation.verdict, needed);
    if (measures_residuals()) {
      ir::Substitution value = system.at(state, run.relaxation.last_step);
      for (int unit : system.iterated) judged[unit] = state[unit], target[unit] = value(system.next(unit));
    }
    std::erase_if(needed, [&](Array array) { return std::ranges::count(judged, array) > 0; });
    Verdict verdict = require_finite(judge_end(system, judged, target, request_.precision), needed);
    if (const std::optional<Fault>& fault = run.relaxation.fault)
      verdict.culprit = ir::where(fault->happened, fault->unit, verdict.culprit);
    return verdict;
  }

  // Outputs how each phase ended, and gives whether they all ended well.
  Expr conclude() {
    Expr counts = ir::constant(context_, 1);
    for (const auto& [phase, run] : runs_) {
      const std::string& name = run.system.phase.name;
      Verdict verdict = judge(run);
      if (run.gives_gradient && run.system.phase.doubt)
        verdict = blame_quadrature(verdict, run.at_end(run.system.phase.doubt));
      output("status/" + name, verdict.status);
      output("steps/" + name, run.relaxation.steps);
      output("culprit/" + name, verdict.culprit);
      if (run.relaxation.fault) output("fault_step/" + name, run.relaxation.fault->step);
      if (run.relaxation.verdict || measures_residuals()) output("residual/" + name, verdict.residual);
      const Expr is_well =
          ir::apply(ir::Op::Less, {verdict.status, ir::constant(context_, SETTLE_STEP_LIMIT)});
      counts = ir::enclose(ir::apply(ir::Op::And, {counts, is_well}));
    }
    return counts;
  }

  void output_at_end(std::string name, Run& run, Array array) {
    output(std::move(name), run.at_end(array));
    run.needed.push_back(array);
  }

  void apply() {
    const System system = system_of(request_.phase);
    ir::Substitution value = system.at(started(system, zeros(), true), ir::index(context_, 0));
    for (size_t unit = 0; unit < model_.units.size(); ++unit) {
      output("F/" + unit_name(unit), value(system.resolved(system.phase.rules[unit].applied)));
    }
  }

  void relax_one() {
    Run& main = run(request_.phase);
    const derive::Phase& phase = main.system.phase;
    for (size_t unit = 0; unit < model_.units.size(); ++unit) {
      output_at_end(fmt::format("unit/{}/{}", phase.name, unit_name(unit)), main,
                    model_.units[unit].variable);
    }
    if (phase.objective) output_at_end("objective/" + phase.name, main, phase.objective);
    for (const derive::Report& report : phase.reports) {
      if (!report.each_step) output("report/" + report.name, main.at_end(report.value));
    }
    std::ranges::copy(main.relaxation.recordings, std::back_inserter(outputs_));
    for (const derive::HeldInput& held : phase.held) {
      if (!request_.freeze_held)
        output("held_value" + held.variable->name.substr(4), main.at_end(held.value));
    }
    std::vector<double> weights(model_.phases.size());
    weights[request_.phase] = phase.objective ? 1 : 0;
    const std::vector<Array> gradients = differentiate(weights, request_.parameter_gradients);
    if (request_.parameter_gradients && phase.objective) output_gradients(gradients);
  }

  State record(Tape& tape, int phase) {
    const System system = system_of(phase);
    const std::optional<int> from = system.phase.source->from;
    return tape.record(system, first_state(system, from ? record(tape, *from) : zeros()));
  }

  void pull_back() {
    std::vector<Array> sources = model_.parameters;
    std::ranges::copy(model_.inputs, std::back_inserter(sources));
    for (int unit : request_.loaded_units) sources.push_back(loaded(unit));
    std::erase_if(sources, [&](Array source) { return !request_.sources.contains(source->name); });
    Tape tape(request_.precision);
    record(tape, request_.phase);
    outputs_ = tape.pull_back(request_.outputs, sources);
  }

  void project_parameters() {
    std::unordered_map<Array, Array> projected;
    for (size_t k = 0; k < model_.parameters.size(); ++k)
      projected[model_.parameters[k]] = project(program_.params[k], model_.parameters[k]);
    ir::Substitution substitute(std::move(projected));
    for (ir::Output& output : outputs_) output.value = substitute(output.value);
  }

  void evaluate() {
    for (int p = 0; p < std::ssize(model_.phases); ++p) {
      for (const derive::Report& report : model_.phases[p].reports) {
        if (!report.each_step) output_at_end("report/" + report.name, run(p), report.value);
      }
    }
    conclude();
  }

  const std::vector<double>& learned_weights() const {
    if (!program_.learn) {
      throw dsl::CompileError(program_, {},
                              "the program has no `learn` statement, so there is nothing to train",
                              fmt::format("add one, such as `learn minimize {} with adam(lr = 0.001)`",
                                          model_.phases.back().name));
    }
    return program_.learn->weights;
  }

  std::vector<Array> learn() {
    const std::vector<double>& weights = learned_weights();
    for (int p = 0; p < std::ssize(weights); ++p) {
      if (weights[p] == 0) continue;
      Run& weighted = run(p);
      const derive::Phase& phase = model_.phases[p];
      if (request_.objectives && phase.objective)
        output_at_end("objective/" + phase.name, weighted, phase.objective);
    }
    // Progress shows the reports that cost no further relaxation.
    for (int p = 0; p < std::ssize(weights); ++p) {
      const dsl::Phase& source = *model_.phases[p].source;
      if (!runs_.contains(p) && (source.solver.steps != 0 || source.from)) continue;
      for (const derive::Report& report : model_.phases[p].reports) {
        if (!report.each_step && report.value->shape.empty())
          output("report/" + report.name, run(p).at_end(report.value));
      }
    }
    return differentiate(weights, true);
  }

  // Concludes the job. Gives the weighted sum of the phases' gradients, with null for a parameter that has
  // none.
  std::vector<Array> differentiate(const std::vector<double>& weights, bool by_parameters) {
    // Whether a sample counts depends on what the gradient reads of it, so it is filled in last.
    const Array counts = ir::variable(context_, "counts", ir::Role::State, {}, true);
    std::vector<Array> totals(model_.parameters.size());
    std::vector<Array> by_input(model_.inputs.size());
    for (int p = 0; p < std::ssize(weights); ++p) {
      if (weights[p] == 0) continue;
      Run& weighted = run(p);
      const derive::Phase& phase = model_.phases[p];
      weighted.gives_gradient = by_parameters || request_.input_gradients;
      BatchTotal total(ir::read(counts));
      for (size_t k = 0; by_parameters && k < phase.parameter_gradients.size(); ++k) {
        const Array gradient = phase.parameter_gradients[k];
        if (!gradient || (program_.params[k].frozen && is_learning())) continue;
        accumulate(totals[k], weights[p], weighted.at_end(total(weighted.system.resolved(gradient))));
      }
      std::ranges::copy(total.factors(), std::back_inserter(weighted.needed));
      for (size_t k = 0; request_.input_gradients && k < phase.input_gradients.size(); ++k) {
        if (!phase.input_gradients[k]) continue;
        accumulate(by_input[k], weights[p], weighted.at_end(phase.input_gradients[k]));
        weighted.needed.push_back(phase.input_gradients[k]);
      }
    }
    for (size_t k = 0; request_.input_gradients && k < by_input.size(); ++k) {
      const Array input = model_.inputs[k];
      output("input_gradient/" + input->name,
             by_input[k] ? by_input[k] : ir::filled(context_, input->shape, 0));
    }
    const Expr is_well = conclude();
    if (is_learning()) keep_chains(is_well);

    ir::Substitution fill_in({{counts, ir::map({}, is_well)}});
    for (size_t k = 0; k < totals.size(); ++k) {
      if (!totals[k]) continue;
      const Expr mean = settings_.scalar("learn/batch_scale", 1) * ir::read(fill_in(totals[k]));
      totals[k] = project(program_.params[k], ir::map(totals[k]->shape, mean));
      context_.set_origin(totals[k], {"gradient_" + program_.params[k].name});
    }
    return totals;
  }

  // A chain whose sample failed starts afresh.
  void keep_chains(Expr is_well) {
    for (const auto& [p, run] : runs_) {
      const derive::Phase& phase = run.system.phase;
      if (!phase.source->from_last) continue;
      output(chain(phase, {})->name, is_well);
      for (size_t unit = 0; unit < model_.units.size(); ++unit) {
        if (!phase.rules[unit].clamp) output(chain(phase, unit)->name, run.relaxation.state[unit]);
      }
    }
  }

  void output_gradients(const std::vector<Array>& gradients) {
    for (size_t k = 0; k < gradients.size(); ++k) {
      const dsl::Param& param = program_.params[k];
      outputs_.push_back({"gradient/" + param.name,
                          gradients[k] ? gradients[k] : ir::filled(context_, param.shape, 0), false});
    }
  }

  std::vector<Array> given_gradients() const {
    const std::vector<double>& weights = learned_weights();
    std::vector<Array> gradients(model_.parameters.size());
    for (size_t p = 0; p < weights.size(); ++p) {
      const std::vector<Array>& of_phase = model_.phases[p].parameter_gradients;
      for (size_t k = 0; weights[p] != 0 && k < of_phase.size(); ++k) {
        const dsl::Param& param = program_.params[k];
        if (!of_phase[k] || param.frozen) continue;
        gradients[k] =
            ir::variable(context_, "gradient/" + param.name, ir::Role::Setting, param.shape, false);
      }
    }
    return gradients;
  }

  void update(const std::vector<Array>& gradients) {
    std::ranges::copy(optimizer_step(model_, gradients, settings_), std::back_inserter(outputs_));
  }

  const derive::Model& model_;
  const dsl::Program& program_;
  const Request& request_;
  ir::Context& context_;
  Settings settings_;
  std::map<int, Run> runs_;
  std::vector<ir::Output> outputs_;
};

}  // namespace

Job build_job(const derive::Model& model, const Request& request) {
  return JobBuilder(model, request).build();
}

}  // namespace settle::graph
