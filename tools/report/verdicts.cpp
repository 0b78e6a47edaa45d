#include "tools/report/verdicts.h"

#include <fmt/format.h>

namespace settle::report {
namespace {

Verdict comparison(Finding finding, std::string name, double error) {
  return {name_of(finding), std::move(name),
          finding == Finding::Undecided ? "" : fmt::format("relative error {:.1e}", error)};
}

Verdict budget(std::string name, double distance) {
  return {"", std::move(name), fmt::format("{:.3g}% from that at the fixed point", 100 * distance)};
}

void add_phase(Verdicts& verdicts, const PhaseCheck& phase) {
  const auto within = [&](const std::string& subject) {
    return fmt::format("{} in {}", subject, phase.name);
  };
  std::vector<Verdict>& rows = verdicts.rows;
  if (const auto& equation = phase.equation)
    rows.push_back(comparison(equation->finding, within("intrinsic gradient equation"), equation->error));
  if (const auto& point = phase.fixed_point) {
    rows.push_back({name_of(point->finding), within("fixed point"),
                    point->samples == 0 ? "not reached" : fmt::format("residual {:.1e}", point->residual)});
  }
  if (phase.spectral_radius)
    rows.push_back({"", within("spectral radius"), fmt::format("{:.3g}", *phase.spectral_radius)});
  if (phase.budget_distance)
    rows.push_back(budget(within("gradient after the program's own steps"), *phase.budget_distance));
  for (const GradientCheck& gradient : phase.gradients) {
    rows.push_back(comparison(gradient.finding, within("gradient of " + gradient.parameter), gradient.error));
    Scatter& scatter = verdicts.scatters.emplace_back(Scatter{within(gradient.parameter), {}, {}});
    for (const GradientProbe& probe : gradient.probes) {
      (probe.finding == Finding::Undecided ? scatter.undecided : scatter.decided)
          .emplace_back(probe.difference, probe.gradient);
    }
  }
}

}  // namespace

Verdicts verdicts_of(const CheckResult& check) {
  Verdicts verdicts;
  for (const KernelCheck& kernel : check.kernels) {
    verdicts.rows.push_back(comparison(
        kernel.finding, fmt::format("kernel {} against the interpreter", kernel.name), kernel.error));
  }
  for (const PhaseCheck& phase : check.phases) add_phase(verdicts, phase);
  if (check.budget_distance && check.phases.size() > 1)
    verdicts.rows.push_back(budget("gradient that is learned from", *check.budget_distance));
  for (const std::string& warning : check.warnings) verdicts.rows.push_back({"", "warning", warning});
  return verdicts;
}

}  // namespace settle::report
