#include "tools/cli/text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "compiler/derive/model.h"

namespace settle::cli {
namespace {

constexpr int64_t kMostShown = 64;
constexpr int64_t kShownOfLarge = 6;

std::string nested(const Tensor& values, size_t axis, int64_t& next) {
  if (axis == values.shape().size()) return fmt::format("{:.6g}", values.get(next++));
  std::vector<std::string> parts(values.shape()[axis]);
  for (std::string& part : parts) part = nested(values, axis + 1, next);
  return fmt::format("[{}]", fmt::join(parts, ", "));
}

bool is_accuracy(const Network& network, const std::string& name) {
  return std::ranges::any_of(network.model().program->reports, [&](const dsl::Report& report) {
    return report.name == name && report.kind == dsl::Report::Kind::Accuracy;
  });
}

}  // namespace

std::string count_of(int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string format_seconds(double seconds) {
  if (seconds < 0.9995) return fmt::format("{:.3g} ms", seconds * 1e3);
  if (seconds < 99.95) return fmt::format("{:.1f} s", seconds);
  const int64_t whole = std::llround(seconds);
  if (whole < 3600) return fmt::format("{} min {} s", whole / 60, whole % 60);
  return fmt::format("{} h {} min", whole / 3600, whole / 60 % 60);
}

std::string format_values(const Tensor& values) {
  int64_t next = 0;
  if (values.size() <= kMostShown) return nested(values, 0, next);
  const std::vector<double> all = values.values();
  const auto [lowest, highest] = std::ranges::minmax(all);
  return fmt::format("[{:.6g}, ...] of shape {}, from {:.6g} to {:.6g}",
                     fmt::join(all.begin(), all.begin() + kShownOfLarge, ", "),
                     data::format_shape(values.shape()), lowest, highest);
}

std::string format_arrays(std::string_view heading, const Arrays& arrays) {
  if (arrays.empty()) return "";
  std::string text = fmt::format("{}\n", heading);
  for (const auto& [name, values] : arrays) text += fmt::format("  {} = {}\n", name, format_values(values));
  return text;
}

std::map<std::string, double> scalar_reports(const Arrays& reports) {
  std::map<std::string, double> scalars;
  for (const auto& [name, values] : reports) {
    if (values.shape().empty()) scalars[name] = values.get(0);
  }
  return scalars;
}

std::string format_report(const Network& network, const std::string& name, double value) {
  return is_accuracy(network, name) ? fmt::format("{:.2f}%", 100 * value) : fmt::format("{:.5g}", value);
}

std::string format_reports(const Network& network, const std::map<std::string, double>& reports) {
  std::vector<std::string> parts;
  parts.reserve(reports.size());
  for (const auto& [name, value] : reports) parts.push_back(name + " " + format_report(network, name, value));
  return fmt::to_string(fmt::join(parts, ", "));
}

std::string format_phases(const Network& network, const Tally& tally) {
  std::string text;
  for (size_t p = 0; p < tally.phases.size(); ++p) {
    const train::PhaseTally& phase = tally.phases[p];
    // Such as a phase that only names a feedforward start.
    const bool is_trivial = phase.steps == 0 && phase.failed == 0 && phase.worst_residual == 0;
    if (is_trivial) continue;
    const double steps = phase.steps / static_cast<double>(phase.samples);
    text += fmt::format("  phase {}: ", network.names().phases[p]);
    text += phase.stepped == 0
                ? fmt::format("{} of {} converged, in {:.1f} steps on average\n",
                              phase.samples - phase.failed, phase.samples, steps)
                : fmt::format("after {}, the relative residual is {:.2g} on average and {:.2g} at worst\n",
                              count_of(std::llround(steps), "fixed step"), phase.mean_residual(),
                              phase.worst_residual);
  }
  return text;
}

std::string format_evaluation(const Network& network, std::string_view split, const Evaluation& evaluation) {
  const std::string scalars = format_reports(network, scalar_reports(evaluation.reports));
  std::string text = fmt::format("{} ({}){}{}\n", split, count_of(evaluation.tally.samples, "sample"),
                                 scalars.empty() ? "" : ": ", scalars);
  for (const auto& [name, values] : evaluation.reports) {
    if (!values.shape().empty()) text += fmt::format("  mean {} = {}\n", name, format_values(values));
  }
  return text + format_phases(network, evaluation.tally);
}

std::string format_rewrites(const std::vector<Rewrite>& rewrites) {
  if (rewrites.empty()) return "no rewrite fired\n";
  std::string text = fmt::format("{:<24}{:>18}{:>16}{:>9}\n", "rewrite of " + rewrites[0].kernel,
                                 "operations before", "after", "saved");
  for (const Rewrite& rewrite : rewrites) {
    const double saved = rewrite.operations_before - rewrite.operations_after;
    text += fmt::format("{:<24}{:>18.0f}{:>16.0f}{:>8.1f}%\n", rewrite.pass, rewrite.operations_before,
                        rewrite.operations_after, 100 * saved / std::max(rewrite.operations_before, 1.0));
  }
  return text;
}

}  // namespace settle::cli
