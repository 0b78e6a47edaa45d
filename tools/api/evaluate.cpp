// Reports and predictions for every sample of a split.
#include <fmt/format.h>

#include <algorithm>

#include "runtime/data/limits.h"
#include "runtime/train/footprint.h"
#include "tools/api/detail/engine.h"

namespace settle {
namespace {

std::vector<std::string> default_predictions(const dsl::Program& program) {
  std::vector<std::string> names;
  for (const dsl::Report& report : program.reports) {
    const bool scores = report.kind == dsl::Report::Kind::Accuracy;
    if (!report.each_step) names.push_back(scores ? program.declaration(report.scores).name : report.name);
  }
  if (!names.empty()) return names;
  for (const dsl::Unit& unit : program.units) names.push_back(unit.name);
  return names;
}

// The batch changes no result. Half of the memory is left for the data, and for a run that is training.
int64_t batch_that_fits(const settle_kernel& kernel, int64_t batch, int threads) {
  while (batch > 1 && train::footprint_of(kernel, batch, threads).total() > data::memory_limit() / 2)
    batch /= 2;
  return batch;
}

}  // namespace

Evaluation detail::Engine::evaluate(const Variant& variant, const Split& split, const EvaluateOptions& asked,
                                    train::Team* team) {
  require_range("batch", asked.batch, 1, kMaxCount);
  const Kernel& compiled = kernel(variant, asked.solver, std::min(asked.batch, split.samples), split.arrays);
  const int64_t batch =
      batch_that_fits(*compiled.code, std::min(asked.batch, split.samples), options.threads);
  train::Runner bound = runner(compiled, asked.solver, batch);
  parameters.bind_to(bound);
  return train::evaluate(bound, names, split,
                         {.batch = batch,
                          .seed = seed(),
                          .keep_samples = !variant.predicted.empty(),
                          .team = team,
                          .watcher = watcher(variant, asked.solver)});
}

Evaluation Network::evaluate(const Split& split, const EvaluateOptions& options) {
  const std::scoped_lock lock(engine_->mutex);
  const bool all_reports = options.phase.empty() && engine_->has_reports();
  return engine_->evaluate({.goal = all_reports ? graph::Goal::Evaluate : graph::Goal::Relax,
                            .phase = engine_->find_phase(options.phase)},
                           split, options);
}

Arrays Network::predict(const Arrays& inputs, const PredictOptions& options) {
  const std::scoped_lock lock(engine_->mutex);
  const dsl::Program& program = engine_->program();
  const bool as_reported = options.phase.empty() && !program.reports.empty();
  const detail::Variant variant{
      .goal = graph::Goal::Evaluate,
      .phase = as_reported ? program.reports[0].phase : engine_->find_phase(options.phase),
      .predicted = options.names.empty() ? default_predictions(program) : options.names};
  Evaluation result = engine_->evaluate(variant, make_split(inputs), options);
  if (result.tally.failed > 0 && !options.keep_going) throw ConvergenceError(describe_failure(result.tally));
  if (engine_->measure(inputs).has_axis) return std::move(result.reports);
  for (auto& [name, values] : result.reports) {
    values = values.reshaped({values.shape().begin() + 1, values.shape().end()});
  }
  return std::move(result.reports);
}

}  // namespace settle
