#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <thread>

#include "tools/cli/commands.h"
#include "tools/cli/json.h"
#include "tools/cli/launcher.h"
#include "tools/cli/metrics.h"
#include "tools/cli/progress.h"
#include "tools/cli/report.h"
#include "tools/cli/text.h"

namespace settle::cli {
namespace {

constexpr int64_t kMostEpochLines = 100;

// A signal handler can reach nothing but a global.
std::atomic<bool> interrupted = false;

// The first signal asks training to stop, and a second one ends the process as usual.
void catch_interrupts() {
  struct sigaction action{};
  action.sa_handler = [](int) { interrupted = true; };
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
  for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
}

FitOptions fit_options(const Arguments& arguments, train::Team* team) {
  FitOptions options = arguments.fit;
  if (!arguments.phase.empty())
    throw UsageError("train takes no --phase: `learn` says which phases are trained");
  if (arguments.resume_if_saved) {
    if (options.save.empty()) throw UsageError("--resume needs a checkpoint, or --save");
    if (std::filesystem::exists(options.save)) options.resume = options.save;
  }
  options.batch = arguments.batch;
  options.solver = arguments.solver;
  options.max_failed = arguments.max_failed;
  options.stop = &interrupted;
  options.team = team;
  return options;
}

void print_text(const Network& network, const EpochResult& epoch) {
  const int64_t interval = (epoch.epochs + kMostEpochLines - 1) / kMostEpochLines;
  if (epoch.epoch % interval != 0 && epoch.epoch != epoch.epochs) return;
  std::string reports =
      epoch.evaluation ? format_reports(network, scalar_reports(epoch.evaluation->reports)) : "";
  if (epoch.evaluation && epoch.evaluation->tally.failed > 0)
    reports +=
        fmt::format(" ({} of {} failed)", epoch.evaluation->tally.failed, epoch.evaluation->tally.samples);
  fmt::print("epoch {}/{}: {}{:.1f} steps a sample, {} unconverged, {}\n", epoch.epoch, epoch.epochs,
             reports.empty() ? "" : fmt::format("{} {}, ", epoch.split, reports), epoch.training.mean_steps(),
             epoch.training.failed, format_seconds(epoch.seconds));
  std::fflush(stdout);
}

void print_text(const Network& network, const FitResult& result) {
  fmt::print("{} after {} and {}, in {} ({} of it compiling)\n", result.stopped ? "interrupted" : "finished",
             count_of(result.epochs, "epoch"), count_of(result.updates, "update"),
             format_seconds(result.seconds), format_seconds(result.compile_seconds));
  if (result.probe) fmt::print("{}", format_phases(network, *result.probe));
  if (result.validation && result.split != "validation") {
    fmt::print("{}", format_evaluation(network, "validation", *result.validation));
  }
  if (result.evaluation) fmt::print("{}", format_evaluation(network, result.split, *result.evaluation));
}

// Returns the exit status.
int conclude(const Network& network, const FitOptions& options, const FitResult& result) {
  std::fflush(stdout);
  if (result.unconverged > 0) {
    fmt::print(stderr, "warning: {} did not converge, and added nothing to the gradient\n",
               count_of(result.unconverged, "training sample"));
  }
  const std::filesystem::path& path = options.checkpoint();
  if (result.stopped && !path.empty()) fmt::print(stderr, "to go on, add: --resume {}\n", path.string());
  if (result.stopped) return kInterrupted;
  return result.evaluation && warn_of_failures(network, result.evaluation->tally, options.max_failed)
             ? kNotConverged
             : kSuccess;
}

std::vector<report::Fact> facts_of(const Network& network, const FitResult& result) {
  std::vector<report::Fact> facts;
  if (result.evaluation) {
    for (const auto& [name, value] : scalar_reports(result.evaluation->reports))
      facts.push_back({result.split + " " + name, format_report(network, name, value)});
  }
  facts.push_back({"epochs", fmt::to_string(result.epochs)});
  return facts;
}

// A run that stops for want of convergence has its page too, as it shows what went wrong.
FitResult fit_and_report(Network& network, const Dataset& data, FitOptions options,
                         const Arguments& arguments) {
  const auto few_of = [](const Split& split) {
    return first_samples({.train = split}, std::min(report::kSamplesShown, split.samples));
  };
  const Arrays samples = few_of(data.test.value_or(data.train));
  report::LearningLog log(network, few_of(data.train), arguments.solver);
  const auto and_log = [&log](const auto& first) {
    return [&log, first](const auto& news) { first(news), log.add(news); };
  };
  options.on_progress = and_log(options.on_progress);
  options.on_epoch = and_log(options.on_epoch);
  const auto write = [&](std::vector<report::Fact> facts, std::string failure) {
    write_report(network, arguments,
                 {.command = "train",
                  .facts = std::move(facts),
                  .failure = std::move(failure),
                  .samples = samples,
                  .learning = log.curves()});
  };
  try {
    FitResult result = network.fit(data, options);
    write(facts_of(network, result), result.stopped ? "Training was interrupted." : "");
    return result;
  } catch (const ConvergenceError& error) {
    write({}, error.what());
    throw;
  }
}

int train_in(const Arguments& arguments, train::Team* team) {
  const bool leads = team == nullptr || team->rank() == 0;
  FitOptions options = fit_options(arguments, team);
  Network network = open_network(arguments, !leads);
  load_parameters(network, arguments);
  DataOptions data_options = arguments.data_options;
  data_options.for_scoring = false;
  const Dataset data = network.read_data(arguments.data, data_options);
  ProgressBar bar(network);
  std::optional<MetricsFile> metrics;
  if (leads && !arguments.metrics.empty()) metrics.emplace(arguments.metrics, !options.resume.empty());
  if (leads) {
    options.on_progress = [&](const Progress& progress) { bar.show(progress); };
    options.on_epoch = [&](const EpochResult& epoch) {
      bar.clear();
      arguments.json ? print_json(network, epoch) : print_text(network, epoch);
      if (metrics) metrics->add(epoch);
    };
  }
  catch_interrupts();
  const bool reports = leads && !arguments.report.empty();
  const FitResult result =
      reports ? fit_and_report(network, data, options, arguments) : network.fit(data, options);
  bar.clear();
  if (!leads) return kSuccess;
  arguments.json ? print_json(network, result) : print_text(network, result);
  return conclude(network, options, result);
}

}  // namespace

int train_command(const Arguments& arguments) {
  std::unique_ptr<train::Team> team = join_team();
  if (!team) return train_in(arguments, nullptr);
  Arguments shared = arguments;
  if (shared.network.threads == 0) {
    // Ranks that are not bound to cores would each take them all.
    const int fair_share = static_cast<int>(std::thread::hardware_concurrency()) / team->local_size();
    shared.network.threads = std::clamp(fair_share, 1, settle_default_threads());
  }
  try {
    return train_in(shared, team.get());
  } catch (const ConvergenceError&) {
    // Every rank stops at once, so they leave in good order, and the first gives the reason.
    if (team->rank() != 0) return kSuccess;
    team.reset();
    throw;
  }
}

}  // namespace settle::cli
