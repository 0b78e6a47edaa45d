#include "tools/report/settling.h"

#include <fmt/format.h>

#include <algorithm>

namespace settle::report {
namespace {

constexpr int64_t kMostTraced = 1 << 22;  // values, over all arrays and steps
constexpr int64_t kMostStepsTraced = 2000;
constexpr int64_t kStepsShown = 200;
constexpr int64_t kElementsShown = 12;
constexpr size_t kArraysShown = 24;

// Arrays that have no batch axis stay as they are.
Arrays first_samples(const derive::Model& model, Arrays samples, int64_t count) {
  std::vector<ir::Array> variables = model.inputs;
  for (const derive::Unit& unit : model.units) variables.push_back(unit.variable);
  for (const ir::Array variable : variables) {
    const auto found = samples.find(variable->name);
    if (found == samples.end() || found->second.shape().size() == variable->shape.size()) continue;
    found->second = found->second.rows(0, std::min(count, found->second.shape()[0]));
  }
  return samples;
}

int steps_to_trace(const derive::Model& model) {
  int64_t units = 1;
  for (const derive::Unit& unit : model.units) units += ir::element_count(unit.variable->shape);
  return static_cast<int>(std::min(kMostTraced / units, kMostStepsTraced));
}

std::vector<double> column(const Tensor& rows, int64_t width, int64_t place,
                           const std::vector<int64_t>& steps) {
  std::vector<double> values;
  values.reserve(steps.size());
  for (const int64_t step : steps) values.push_back(rows.get((step - 1) * width + place));
  return values;
}

void add_traces(Settling& settling, const derive::Model& model, const Result& result, int64_t traced) {
  const auto taken = static_cast<int64_t>(result.steps.get(0));
  settling.outcome =
      fmt::format("ended at step {1} ({0}), with a relative residual of {2:.3g}{3}",
                  settle_status_name(static_cast<int>(result.status.get(0))), taken, result.residual.get(0),
                  taken > traced ? fmt::format("; the first {} steps are shown", traced) : "");
  for (const int64_t place : spread(std::min(taken, traced), kStepsShown))
    settling.steps.push_back(place + 1);
  for (const derive::Unit& unit : model.units) {
    const std::string& name = unit.variable->name;
    if (!result.traces.contains(name) || settling.steps.empty() || settling.traces.size() == kArraysShown)
      continue;
    Trace& trace = settling.traces.emplace_back(Trace{name, ir::element_count(unit.variable->shape), {}, {}});
    if (result.residuals.contains(name))
      trace.residuals = column(result.residuals.at(name), 1, 0, settling.steps);
    for (const int64_t place : spread(trace.size, kElementsShown))
      trace.values[place] = column(result.traces.at(name), trace.size, place, settling.steps);
  }
}

void add_reconstructions(Settling& settling, const Retina& retina, const Tensor& image,
                         const Result& result) {
  const Gallery given = images_of(retina.input, image, retina.height, retina.width);
  settling.reconstructions.push_back(given);
  for (const Arrays* arrays : {&result.units, &result.reports}) {
    for (const auto& [name, values] : *arrays) {
      if (values.size() != image.size() || settling.reconstructions.size() == kArraysShown) continue;
      Gallery made = images_of(name, values, retina.height, retina.width);
      if (made.tiles != given.tiles) settling.reconstructions.push_back(std::move(made));
    }
  }
  if (settling.reconstructions.size() == 1) settling.reconstructions.clear();
}

}  // namespace

Settling observe(Network& network, const Arrays& samples, const std::string& phase,
                 const SolverOptions& solver) {
  const derive::Model& model = network.model();
  CallOptions options{.phase = phase, .solver = solver, .feedback_units = true, .keep_going = true};
  Settling settling;
  const Arrays shown = first_samples(model, samples, kSamplesShown);
  const Result ends = network.relax(shown, options);
  for (const derive::Unit& unit : model.units) {
    const std::string& name = unit.variable->name;
    if (ends.units.contains(name) && settling.activities.size() < kArraysShown)
      settling.activities.push_back(matrix_of(name, ends.units.at(name), ends.status.size()));
  }
  if (const std::optional<Retina> retina = find_retina(model); retina && shown.contains(retina->input))
    add_reconstructions(settling, *retina, shown.at(retina->input), ends);
  options.trace_steps = steps_to_trace(model);
  add_traces(settling, model, network.relax(first_samples(model, samples, 1), options), options.trace_steps);
  return settling;
}

}  // namespace settle::report
