#include <fmt/format.h>

#include "tools/cli/commands.h"
#include "tools/cli/json.h"
#include "tools/cli/report.h"
#include "tools/cli/text.h"

namespace settle::cli {
namespace {

void print_text(const Network& network, const Result& result) {
  if (result.batched) {
    fmt::print("{}\n{}", count_of(result.tally.samples, "sample"), format_phases(network, result.tally));
  } else {
    fmt::print("{} after {}, with a relative residual of {:.3g}\n",
               settle_status_name(static_cast<int>(result.status.get(0))),
               count_of(static_cast<int64_t>(result.steps.get(0)), "step"), result.residual.get(0));
  }
  if (result.objective) fmt::print("objective = {}\n", format_values(*result.objective));
  fmt::print("{}{}", format_arrays("units", result.units), format_arrays("reports", result.reports));
  if (result.tally.failed < result.tally.samples)
    fmt::print("{}", format_arrays("gradient", result.gradients));
}

}  // namespace

int run_command(const Arguments& arguments) {
  Network network = open_network(arguments);
  Arrays given = load_files(network, arguments);
  if (const auto data = optional_data(network, arguments))
    given.merge(first_samples(*data, arguments.samples));
  const CallOptions options{
      .phase = arguments.phase, .solver = arguments.solver, .parameter_gradients = true, .keep_going = true};
  if (arguments.apply) {
    const Arrays next = network.apply(given, options);
    arguments.json ? print_json_applied(next) : fmt::print("{}", format_arrays("F", next));
    write_report(network, arguments, {.command = "run --apply"});
    return kSuccess;
  }
  const Result result = network.relax(given, options);
  arguments.json ? print_json(result) : print_text(network, result);
  write_report(network, arguments,
               {.command = "run",
                .facts = {{"samples", fmt::to_string(result.tally.samples)},
                          {"unconverged", fmt::to_string(result.tally.failed)}},
                .failure = network.describe_failure(result.tally),
                .samples = given});
  return warn_of_failures(network, result.tally, 0) ? kNotConverged : kSuccess;
}

}  // namespace settle::cli
