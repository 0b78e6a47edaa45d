// Single calls: apply, relax and gradient.
#include <fmt/format.h>

#include <algorithm>

#include "runtime/train/footprint.h"
#include "runtime/train/random.h"
#include "tools/api/detail/engine.h"

namespace settle {
namespace detail {

// Knows where each of a kernel's arrays comes from or goes to, so that a repeated call does little else.
class Caller {
 public:
  Caller(Engine& engine, const Kernel& kernel, const Variant& variant, const SolverOptions& solver);
  Result call(const Arrays& arguments, const Batch& batch, const CallOptions& options, const Arrays& others);

 private:
  struct Output {
    int slot;
    Arrays Result::* group;
    std::string name;
    bool feedback;
  };
  struct PhaseOutputs {
    double weight;
    int status, steps, residual, objective;
  };

  void collect(const std::string& prefix, Arrays Result::* group, const std::string& renamed = "");
  std::vector<Tensor> bind_arguments(const Arrays& arguments, int64_t samples);
  void summarise(Result& result, int64_t samples) const;

  Engine& engine_;
  const Kernel& kernel_;
  train::Runner runner_;
  train::Monitor monitor_;
  std::optional<SolverOptions> solver_;  // what the runner's settings now are
  std::vector<std::pair<int, std::string>> inputs_;
  std::vector<int> chains_;
  std::vector<Output> outputs_;
  std::vector<PhaseOutputs> phases_;
};

Caller::Caller(Engine& engine, const Kernel& kernel, const Variant& variant, const SolverOptions& solver)
    : engine_(engine),
      kernel_(kernel),
      runner_(*kernel.code, engine.options.threads),
      monitor_(runner_, engine.names, engine.watcher(variant, solver)) {
  // A layer is given its parameters in each call.
  if (variant.outputs.empty()) engine.parameters.bind_to(runner_);
  for (const auto& [name, argument] : engine.arguments) {
    const int slot = runner_.find(argument.array);
    if (slot != train::Runner::kAbsent) inputs_.emplace_back(slot, name);
  }
  for (const auto& [name, slot] : runner_.find_all("chain/")) chains_.push_back(slot);
  const std::string within = engine.names.phases[variant.phase] + "/";
  collect("F/", &Result::units);
  collect("unit/" + within, &Result::units);
  collect("trace/" + within, &Result::traces);
  collect("residuals/" + within, &Result::residuals);
  collect("held_value/", &Result::held, "held/");
  collect("report/", &Result::reports);
  collect("gradient/", &Result::gradients);
  collect("input_gradient/", &Result::input_gradients);
  for (int phase = 0; phase < std::ssize(engine.names.phases); ++phase) {
    const auto find = [&](const char* prefix) { return runner_.find(prefix + engine.names.phases[phase]); };
    const bool learning = variant.goal == graph::Goal::Gradient;
    if (find("status/") == train::Runner::kAbsent || (!learning && phase != variant.phase)) continue;
    phases_.push_back({learning ? engine.learn().weights[phase] : 1, find("status/"), find("steps/"),
                       find("residual/"), find("objective/")});
  }
}

void Caller::collect(const std::string& prefix, Arrays Result::* group, const std::string& renamed) {
  for (const auto& [name, slot] : runner_.find_all(prefix)) {
    const auto argument = engine_.arguments.find(name);
    const bool is_unit = argument != engine_.arguments.end() && argument->second.unit >= 0;
    outputs_.push_back(
        {slot, group, renamed + name, is_unit && engine_.model.units[argument->second.unit].added});
  }
}

// The result keeps alive what was bound.
std::vector<Tensor> Caller::bind_arguments(const Arrays& arguments, int64_t samples) {
  std::vector<Tensor> bound;
  bound.reserve(inputs_.size());
  for (const auto& [slot, name] : inputs_) {
    const auto found = arguments.find(name);
    if (found == arguments.end()) {
      throw DataError(fmt::format("the input '{}' has no values: give an array of that name, of shape {}",
                                  name, data::format_shape(runner_.shape(slot))));
    }
    runner_.bind(slot, bound.emplace_back(engine_.for_batch(name, found->second, samples)));
  }
  return bound;
}

void Caller::summarise(Result& result, int64_t samples) const {
  const Shape shape = result.batched ? Shape{samples} : Shape{};
  for (Tensor* values : {&result.status, &result.steps, &result.residual})
    *values = Tensor(shape, engine_.type);
  for (const PhaseOutputs& phase : phases_) {
    const bool counts = phase.objective != train::Runner::kAbsent && phase.weight != 0;
    if (counts && !result.objective) result.objective.emplace(shape, engine_.type);
    for (int64_t row = 0; row < samples; ++row) {
      const double residual = runner_.get(phase.residual, row);
      result.status.set(row, std::max(result.status.get(row), runner_.get(phase.status, row)));
      result.steps.set(row, result.steps.get(row) + runner_.get(phase.steps, row));
      if (!(residual <= result.residual.get(row))) result.residual.set(row, residual);
      if (counts) {
        result.objective->set(row,
                              result.objective->get(row) + phase.weight * runner_.get(phase.objective, row));
      }
    }
  }
  for (int64_t row = 0; result.tally.failed > 0 && row < samples; ++row) {
    if (const auto failure = monitor_.failure(row)) result.status.set(row, failure->status);
  }
}

Result Caller::call(const Arrays& arguments, const Batch& batch, const CallOptions& options,
                    const Arrays& others) {
  for (const auto& [name, values] : others) {
    if (const int slot = runner_.find(name); slot != train::Runner::kAbsent) runner_.bind(slot, values);
  }
  const std::vector<Tensor> bound = bind_arguments(arguments, batch.samples);
  Result result{.batched = batch.has_axis, .tally = monitor_.empty_tally()};
  std::vector<Tensor> unwanted;
  for (const Output& output : outputs_) {
    Tensor values(batch.has_axis ? runner_.shape(output.slot, batch.samples) : runner_.shape(output.slot),
                  engine_.type);
    runner_.bind(output.slot, values);
    if (output.feedback && !options.feedback_units) {
      unwanted.push_back(std::move(values));
    } else {
      (result.*output.group).emplace(output.name, std::move(values));
    }
  }
  for (const int slot : chains_) runner_.allocate(slot, batch.samples);
  runner_.reserve(batch.samples);
  if (solver_ != options.solver) {
    runner_.set(engine_.settings(kernel_.settings, options.solver));
    solver_ = options.solver;
  }
  runner_.average_over(batch.samples);
  runner_.seed(engine_.seed(), train::kEvaluation + options.draw, 0, batch.samples);
  runner_.run(batch.samples);
  monitor_.add_to(result.tally, batch.samples, 0);
  if (!phases_.empty()) summarise(result, batch.samples);
  return result;
}

Result Engine::call(Variant variant, const Arrays& given, const CallOptions& asked, const Arrays& others) {
  const std::scoped_lock lock(mutex);
  const Batch batch = measure(given);
  variant.loaded_units = batch.loaded_units;
  variant.phase = find_phase(asked.phase);
  variant.freeze_held = asked.freeze_held;
  Kernel& compiled = kernel(variant, asked.solver, batch.samples, given);
  if (batch.samples > compiled.batch_that_fits) {
    train::require_room(*compiled.code, batch.samples, options.threads);
    compiled.batch_that_fits = batch.samples;
  }
  if (!compiled.caller) compiled.caller = std::make_shared<Caller>(*this, compiled, variant, asked.solver);
  Result result = compiled.caller->call(given, batch, asked, others);
  if (result.tally.first_failure && !asked.keep_going) {
    throw ConvergenceError(train::describe(*result.tally.first_failure, names));
  }
  // A slope that no sample has a part in, as that of a penalty on the weights, can fail with no sample
  // failing.
  for (const auto& [name, gradient] : result.gradients) {
    if (!asked.keep_going && data::find_not_finite(gradient))
      throw ConvergenceError(fmt::format("the gradient by '{}' is not finite", name));
  }
  return result;
}

}  // namespace detail

Arrays Network::apply(const Arrays& arguments, const CallOptions& options) {
  return engine_->call({.goal = graph::Goal::Apply}, arguments, options).units;
}

Result Network::relax(const Arrays& arguments, const CallOptions& options) {
  detail::require_range("trace_steps", options.trace_steps, 0, detail::kMaxCount);
  return engine_->call({.goal = graph::Goal::Relax,
                        .parameter_gradients = options.parameter_gradients,
                        .input_gradients = options.input_gradients,
                        .trace_steps = options.trace_steps},
                       arguments, options);
}

Result Network::gradient(const Arrays& arguments, const CallOptions& options) {
  engine_->learn();
  return engine_->call(
      {.goal = graph::Goal::Gradient, .input_gradients = options.input_gradients, .objectives = true},
      arguments, options);
}

}  // namespace settle
