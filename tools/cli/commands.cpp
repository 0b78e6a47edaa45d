#include "tools/cli/commands.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstdio>

#include "compiler/derive/model.h"
#include "tools/cli/paths.h"
#include "tools/cli/text.h"

namespace settle::cli {

Network open_network(const Arguments& arguments, bool quiet) {
  Options options = arguments.network;
  if (!quiet) options.warn = [](const std::string& text) { fmt::print(stderr, "{}", text); };
  if (!quiet && arguments.rewrites) {
    options.on_compile = [](const std::vector<Rewrite>& rewrites) {
      fmt::print(stderr, "{}", format_rewrites(rewrites));
    };
  }
  Network network = Network::from_file(arguments.file, std::move(options));
  refuse_clashing_paths(arguments, network.model().program->sources);
  return network;
}

Arrays load_files(Network& network, const Arguments& arguments) {
  Arrays loaded;
  for (const std::filesystem::path& path : arguments.loads) {
    for (const auto& [name, values] : network.load(path)) loaded[name] = values;
  }
  return loaded;
}

void load_parameters(Network& network, const Arguments& arguments) {
  const Arrays others = load_files(network, arguments);
  if (others.empty()) return;
  throw UsageError(
      fmt::format("--load gives '{}', but here it takes only parameters and index tables\n"
                  "  hint: give samples with --data",
                  others.begin()->first));
}

void warn_of_untrained(const Network& network) {
  const std::set<std::string> names = network.untrained();
  if (!names.empty())
    fmt::print(stderr, "warning: no --load gives these parameters, so they are untrained: {}\n",
               fmt::join(names, ", "));
}

std::optional<Dataset> optional_data(const Network& network, const Arguments& arguments) {
  if (!arguments.data.empty()) return network.read_data(arguments.data, arguments.data_options);
  if (arguments.data_options.test || !arguments.data_options.classes.empty())
    throw UsageError("--test and --classes need --data");
  return std::nullopt;
}

Arrays first_samples(const Dataset& data, int64_t count) {
  const Split& split = data.test ? *data.test : data.train;
  if (count < 1 || count > split.samples) {
    throw UsageError(fmt::format("--samples must be from 1 to {}, not {}", split.samples, count));
  }
  Arrays samples;
  for (const auto& [name, values] : split.arrays) {
    const Tensor rows = values.rows(0, count).as(RealType::F64);
    samples[name] = count > 1 ? rows : rows.reshaped({rows.shape().begin() + 1, rows.shape().end()});
  }
  return samples;
}

KernelOptions kernel_options(const Arguments& arguments, const std::optional<Dataset>& data) {
  return {arguments.task,   arguments.phase,         arguments.batch,
          arguments.solver, data ? &*data : nullptr, arguments.name};
}

bool warn_of_failures(const Network& network, const Tally& tally, double max_failed) {
  if (tally.failed == 0) return false;
  const bool too_many = train::too_many(tally.failed, tally.samples, max_failed);
  std::fflush(stdout);
  fmt::print(stderr, "{}: {} of {} did not converge: {}\n", too_many ? "error" : "warning", tally.failed,
             count_of(tally.samples, "sample"), network.describe_failure(tally));
  return too_many;
}

}  // namespace settle::cli
