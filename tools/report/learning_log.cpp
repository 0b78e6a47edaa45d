#include "tools/report/learning_log.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "compiler/derive/model.h"

namespace settle::report {
namespace {

constexpr double kMostProbes = 100;

}  // namespace

void LearningLog::note(const std::string& chart, const std::string& name, double epoch, double value,
                       Curve::Kind kind) {
  auto curve = std::ranges::find_if(
      curves_, [&](const Curve& known) { return known.chart == chart && known.name == name; });
  if (curve == curves_.end()) curve = curves_.insert(curve, {chart, name, kind, {}});
  curve->points.emplace_back(epoch, value);
}

void LearningLog::note_samples(const std::string& chart, double epoch, const std::vector<double>& values) {
  for (size_t sample = 0; sample < values.size(); ++sample)
    note(chart, fmt::format("sample {}", sample), epoch, values[sample], Curve::Kind::Sample);
  note(chart, "mean", epoch, std::reduce(values.begin(), values.end()) / static_cast<double>(values.size()));
}

void LearningLog::probe(double epoch, double epochs) {
  next_probe_ = epoch + epochs / kMostProbes;
  const dsl::Program& program = *network_.model().program;
  const std::vector<double>& weights = program.learn->weights;
  std::vector<double> totals;
  for (size_t p = 0; p < weights.size(); ++p) {
    if (weights[p] == 0) continue;
    const std::string& phase = program.phases[p].name;
    const Result result = network_.relax(probes_, {.phase = phase, .solver = solver_, .keep_going = true});
    if (!result.objective) continue;
    const std::vector<double> objectives = result.objective->values();
    note_samples("objective of " + phase, epoch, objectives);
    totals.resize(objectives.size());
    for (size_t sample = 0; sample < totals.size(); ++sample)
      totals[sample] += weights[p] * objectives[sample];
  }
  if (std::ssize(weights) - std::ranges::count(weights, 0.0) > 1)
    note_samples(program.learn->maximize ? "what is maximised" : "what is minimised", epoch, totals);
}

void LearningLog::add(const Progress& progress) {
  const auto epochs = static_cast<double>(progress.epochs);
  const double epoch = epochs * static_cast<double>(progress.update) / static_cast<double>(progress.updates);
  if (epoch < next_probe_) return;
  for (const auto& [name, value] : progress.reports)
    note(name, "training, so far in the epoch", epoch, value);
  probe(epoch, epochs);
}

void LearningLog::add(const EpochResult& result) {
  const auto epoch = static_cast<double>(result.epoch);
  if (result.evaluation) {
    for (const auto& [name, values] : result.evaluation->reports) {
      if (values.shape().empty()) note(name, result.split, epoch, values.get(0));
    }
  }
  if (epoch >= next_probe_ || result.epoch == result.epochs) probe(epoch, static_cast<double>(result.epochs));
  note("steps for a sample", "training", epoch, result.training.mean_steps(), Curve::Kind::Health);
  note("unconverged samples", "training", epoch, static_cast<double>(result.training.failed),
       Curve::Kind::Health);
}

}  // namespace settle::report
