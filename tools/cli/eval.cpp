#include <fmt/format.h>

#include "tools/api/stopwatch.h"
#include "tools/cli/commands.h"
#include "tools/cli/json.h"
#include "tools/cli/text.h"

namespace settle::cli {

int eval_command(const Arguments& arguments) {
  Network network = open_network(arguments);
  load_parameters(network, arguments);
  warn_of_untrained(network);
  const Dataset data = network.read_data(arguments.data, arguments.data_options);
  EvaluateOptions options{.phase = arguments.phase, .solver = arguments.solver};
  options.batch = arguments.batch.value_or(options.batch);
  const Stopwatch watch;
  const Evaluation evaluation = network.evaluate(data.test ? *data.test : data.train, options);
  if (arguments.json) {
    print_json(network, evaluation, watch.seconds());
  } else {
    fmt::print("{}", format_evaluation(network, data.test ? "test" : "data", evaluation));
  }
  return warn_of_failures(network, evaluation.tally, arguments.max_failed) ? kNotConverged : kSuccess;
}

}  // namespace settle::cli
