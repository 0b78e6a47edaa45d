#include "tools/cli/json.h"

#include <fmt/format.h>

#include <cstdio>
#include <nlohmann/json.hpp>

namespace settle::cli {
namespace {

using Json = nlohmann::ordered_json;
using Element = Json (*)(double);

Json number(double value) { return value; }
Json whole(double value) { return static_cast<int64_t>(value); }
Json status_name(double value) { return settle_status_name(static_cast<int>(value)); }

Json nested(const Tensor& values, Element element, size_t axis, int64_t& next) {
  if (axis == values.shape().size()) return element(values.get(next++));
  Json list = Json::array();
  for (int64_t i = 0; i < values.shape()[axis]; ++i) list.push_back(nested(values, element, axis + 1, next));
  return list;
}

Json json_of(const Tensor& values, Element element = number) {
  int64_t next = 0;
  return nested(values, element, 0, next);
}

Json json_of(const Arrays& arrays) {
  Json object = Json::object();
  for (const auto& [name, values] : arrays) object[name] = json_of(values);
  return object;
}

// The residuals of a training step are not measured.
Json phases_of(const Network& network, const Tally& tally, bool with_residuals = true) {
  Json phases = Json::object();
  for (size_t p = 0; p < tally.phases.size(); ++p) {
    const train::PhaseTally& phase = tally.phases[p];
    if (phase.samples == 0) continue;
    Json& entry = phases[network.names().phases[p]];
    entry["mean_steps"] = phase.steps / static_cast<double>(phase.samples);
    entry["unconverged"] = phase.failed;
    if (!with_residuals) continue;
    entry["mean_residual"] = phase.mean_residual();
    entry["worst_residual"] = phase.worst_residual;
  }
  return phases;
}

// Call it last: a report whose name is taken goes under report/NAME.
void add_reports(Json& line, const Arrays& reports) {
  for (const auto& [name, values] : reports)
    line[line.contains(name) ? "report/" + name : name] = json_of(values);
}

void add_evaluation(Json& line, const Network& network, const Evaluation& evaluation) {
  line["samples"] = evaluation.tally.samples;
  line["phases"] = phases_of(network, evaluation.tally);
  add_reports(line, evaluation.reports);
}

Json json_of(const GradientCheck& gradient) {
  Json probes = Json::array();
  for (const GradientProbe& probe : gradient.probes) {
    probes.push_back({{"entry", probe.entry ? Json(*probe.entry) : Json()},
                      {"gradient", probe.gradient},
                      {"difference", probe.difference},
                      {"finding", name_of(probe.finding)}});
  }
  return {{"finding", name_of(gradient.finding)},
          {"error", gradient.error},
          {"zero", gradient.is_zero},
          {"probes", probes}};
}

Json json_of(std::optional<double> value) { return value ? Json(*value) : Json(); }

Json json_of(const PhaseCheck& phase) {
  Json entry;
  entry["gradient"] = name_of(phase.kind);
  entry["equation"] =
      phase.equation ? Json{{"finding", name_of(phase.equation->finding)}, {"error", phase.equation->error}}
                     : Json();
  entry["fixed_point"] = phase.fixed_point ? Json{{"finding", name_of(phase.fixed_point->finding)},
                                                  {"samples", phase.fixed_point->samples},
                                                  {"steps", phase.fixed_point->steps},
                                                  {"residual", phase.fixed_point->residual}}
                                           : Json();
  entry["spectral_radius"] = json_of(phase.spectral_radius);
  entry["budget_distance"] = json_of(phase.budget_distance);
  entry["parameters"] = Json::object();
  for (const GradientCheck& gradient : phase.gradients)
    entry["parameters"][gradient.parameter] = json_of(gradient);
  return entry;
}

void print_line(const Json& line) {
  fmt::print("{}\n", line.dump(-1, ' ', false, Json::error_handler_t::replace));
  std::fflush(stdout);
}

}  // namespace

void print_json_text(const std::string& key, const std::string& text) { print_line({{key, text}}); }

void print_json_applied(const Arrays& next) { print_line({{"F", json_of(next)}}); }

void print_json(const Result& result) {
  Json line;
  line["status"] = json_of(result.status, status_name);
  line["steps"] = json_of(result.steps, whole);
  line["residual"] = json_of(result.residual);
  line["objective"] = result.objective ? json_of(*result.objective) : Json();
  line["unconverged"] = result.tally.failed;
  line["units"] = json_of(result.units);
  // Zeros would pass for a gradient.
  line["gradient"] = result.tally.failed == result.tally.samples ? Json() : json_of(result.gradients);
  line["reports"] = json_of(result.reports);
  print_line(line);
}

void print_json(const Network& network, const EpochResult& epoch) {
  Json line;
  line["epoch"] = epoch.epoch;
  line["seconds"] = epoch.seconds;
  line["unconverged"] = epoch.training.failed;
  line["mean_steps"] = epoch.training.mean_steps();
  if (epoch.evaluation) {
    line["split"] = epoch.split;
    add_evaluation(line, network, *epoch.evaluation);
  }
  print_line(line);
}

void print_json(const Network& network, const FitResult& result) {
  Json line;
  line["seconds"] = result.seconds;
  line["compile_seconds"] = result.compile_seconds;
  line["epochs"] = result.epochs;
  line["updates"] = result.updates;
  line["interrupted"] = result.stopped;
  line["unconverged"] = result.unconverged + (result.evaluation ? result.evaluation->tally.failed : 0);
  line["training"]["unconverged"] = result.unconverged;
  line["training"]["phases"] =
      phases_of(network, result.probe.value_or(result.training), result.probe.has_value());
  if (result.validation) add_evaluation(line["validation"], network, *result.validation);
  if (result.evaluation) {
    line["split"] = result.split;
    add_evaluation(line, network, *result.evaluation);
  }
  print_line(line);
}

void print_json(const Network& network, const Evaluation& evaluation, double seconds) {
  Json line;
  line["seconds"] = seconds;
  line["unconverged"] = evaluation.tally.failed;
  add_evaluation(line, network, evaluation);
  print_line(line);
}

void print_json(const CheckResult& result) {
  Json line;
  line["passed"] = result.passed();
  line["failures"] = result.failures;
  line["warnings"] = result.warnings;
  line["samples"] = result.samples;
  line["drawn"] = result.drawn;
  line["no_gradient"] = result.no_gradient;
  line["budget_distance"] = json_of(result.budget_distance);
  for (const KernelCheck& kernel : result.kernels) {
    line["kernels"][kernel.name] = {{"finding", name_of(kernel.finding)},
                                    {"error", kernel.error},
                                    {"output", kernel.output},
                                    {"step_cap", kernel.step_cap ? Json(*kernel.step_cap) : Json()}};
  }
  for (const PhaseCheck& phase : result.phases) line["phases"][phase.name] = json_of(phase);
  print_line(line);
}

void print_json(const BenchResult& result) {
  Json line;
  line["seconds_per_step"] = result.seconds_per_step;
  line["compile_seconds"] = result.compile_seconds;
  line["fastest_seconds_per_step"] = result.fastest_seconds_per_step;
  line["batch"] = result.batch;
  line["runs"] = result.runs;
  line["steps_per_run"] = result.steps_per_run;
  line["operations"] = result.operations;
  line["peak_memory_bytes"] = result.peak_memory_bytes;
  line["mean_steps"] = result.tally.mean_steps();
  line["unconverged"] = result.tally.failed;
  print_line(line);
}

}  // namespace settle::cli
