#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "tools/cli/commands.h"
#include "tools/cli/json.h"
#include "tools/cli/report.h"
#include "tools/cli/text.h"

namespace settle::cli {
namespace {

// In the order of GradientKind.
constexpr std::array kKinds = {
    "the gradient is exact at a fixed point",
    "the gradient is exact at a fixed point, with the inputs that held errors induce frozen there",
    "a quadrature may cross a kink or a pole, and the samples in which it does fail",
    "the gradient is only a learning signal: that of the energy, with the units held",
    "there is no objective, and so no gradient",
};

void print_row(std::optional<Finding> finding, std::string_view subject, std::string_view text) {
  constexpr std::array kMarks = {"ok", "?", "FAILED"};
  fmt::print("  {:<6} {:<19} {}\n", finding ? kMarks.at(static_cast<size_t>(*finding)) : "", subject, text);
}

void print_gradient(const GradientCheck& gradient) {
  const auto entries =
      std::ranges::count_if(gradient.probes, [](const auto& probe) { return probe.entry.has_value(); });
  const auto directions = std::ssize(gradient.probes) - entries;
  const auto undecided = std::ranges::count(gradient.probes, Finding::Undecided, &GradientProbe::finding);
  std::string text = fmt::format("{} {}", entries, entries == 1 ? "entry" : "entries");
  if (directions > 0) text += ", " + count_of(directions, "direction");
  if (undecided > 0) text += fmt::format(", {} undecided", undecided);
  if (gradient.finding != Finding::Undecided) {
    text += gradient.is_zero && gradient.finding == Finding::Passed
                ? ": all 0"
                : fmt::format(": off by {:.1e}", gradient.error);
  }
  print_row(gradient.finding, "gradient of " + gradient.parameter, text);
}

std::string describe_budget(double distance) {
  return fmt::format("the gradient after the program's own steps is {:.2f}% away", 100 * distance);
}

void print_phase(const PhaseCheck& phase) {
  fmt::print("\nphase {}: {}\n", phase.name, kKinds.at(static_cast<size_t>(phase.kind)));
  if (phase.equation)
    print_row(phase.equation->finding, "equation (2.10)",
              fmt::format("off by {:.1e}", phase.equation->error));
  if (!phase.fixed_point) {
    print_row({}, "fixed point", "none: F is sampled, or changes from step to step");
  } else if (const FixedPointCheck& point = *phase.fixed_point; point.samples == 0) {
    print_row(point.finding, "fixed point", "not reached");
  } else {
    print_row(point.finding, "fixed point",
              fmt::format("{}, to a residual of {:.1e} in {} more", count_of(point.samples, "sample"),
                          point.residual, count_of(point.steps, "step")));
  }
  if (phase.spectral_radius) print_row({}, "spectral radius", fmt::format("{:.3g}", *phase.spectral_radius));
  if (phase.budget_distance) print_row({}, "budget", describe_budget(*phase.budget_distance));
  std::ranges::for_each(phase.gradients, print_gradient);
}

void print_text(const CheckResult& result) {
  fmt::print("{}{}{}\n\nkernels against the interpreter\n", count_of(result.samples, "sample"),
             result.drawn.empty() ? "" : "; drawn at random: ", fmt::join(result.drawn, ", "));
  for (const KernelCheck& kernel : result.kernels) {
    print_row(kernel.finding, kernel.name,
              fmt::format("off by {:.1e}{}{}", kernel.error, kernel.error > 0 ? " in " + kernel.output : "",
                          kernel.step_cap ? fmt::format(", in at most {} steps", *kernel.step_cap) : ""));
  }
  std::ranges::for_each(result.phases, print_phase);
  if (result.budget_distance && result.phases.size() > 1) {
    fmt::print("\nthe phases together, as `learn` weighs them\n");
    print_row({}, "budget", describe_budget(*result.budget_distance));
  }
  fmt::print("\n");
  for (const std::string& warning : result.warnings) fmt::print("warning: {}\n", warning);
  for (const std::string& failure : result.failures) fmt::print("failure: {}\n", failure);
  fmt::print("the check {}\n", result.passed() ? "passed" : "failed");
}

}  // namespace

int check_command(const Arguments& arguments) {
  Network network = open_network(arguments);
  CheckOptions options = arguments.check;
  options.phase = arguments.phase;
  options.solver = arguments.solver;
  Arrays given = load_files(network, arguments);
  if (const auto data = optional_data(network, arguments)) {
    const int64_t available = data->test.value_or(data->train).samples;
    given.merge(first_samples(*data, std::min(options.samples, available)));
  }
  const CheckResult result = network.check(given, options);
  arguments.json ? print_json(result) : print_text(result);
  write_report(network, arguments,
               {.command = "check",
                .facts = {{"check", result.passed() ? "passed" : "failed"}},
                .failure = fmt::to_string(fmt::join(result.failures, "\n")),
                .samples = result.drawn.empty() ? std::optional(given) : std::nullopt,
                .check = result});
  return result.passed() ? kSuccess : kCheckFailed;
}

}  // namespace settle::cli
