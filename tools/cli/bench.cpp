#include <fmt/format.h>

#include "tools/cli/commands.h"
#include "tools/cli/json.h"
#include "tools/cli/text.h"

namespace settle::cli {
namespace {

void print_text(const BenchResult& result) {
  fmt::print("{} a step at batch {}: the median of {} of {}; the fastest took {}\n",
             format_seconds(result.seconds_per_step), result.batch, count_of(result.runs, "run"),
             count_of(result.steps_per_run, "step"), format_seconds(result.fastest_seconds_per_step));
  fmt::print("compiled in {}; peak memory {} MiB\n", format_seconds(result.compile_seconds),
             result.peak_memory_bytes >> 20);
}

}  // namespace

int bench_command(const Arguments& arguments) {
  Network network = open_network(arguments);
  load_parameters(network, arguments);
  const std::optional<Dataset> data = optional_data(network, arguments);
  const BenchResult result = network.bench(kernel_options(arguments, data));
  arguments.json ? print_json(result) : print_text(result);
  return warn_of_failures(network, result.tally, kDefaultMaxFailed) ? kNotConverged : kSuccess;
}

}  // namespace settle::cli
