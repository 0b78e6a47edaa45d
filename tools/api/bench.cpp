// Times the same loops that `fit` and `evaluate` run.
#include <sys/resource.h>

#include <algorithm>

#include "tools/api/detail/recipe.h"

namespace settle {
namespace {

constexpr int64_t kStepsPerRun = 20;
// At most, unless one batch is larger.
constexpr int64_t kMadeUpSamples = 4096;
constexpr int64_t kMadeUpElements = int64_t{1} << 26;
constexpr size_t kFewestRuns = 5;
constexpr double kWarmUpSeconds = 0.2;
constexpr double kTimedSeconds = 1;

int64_t batches_to_make_up(const Split& one_sample, int64_t batch) {
  int64_t elements = 1;
  for (const auto& [name, values] : one_sample.arrays) elements += values.size();
  return std::clamp<int64_t>(std::min(kMadeUpSamples, kMadeUpElements / elements) / batch, 1, kStepsPerRun);
}

// Fewer steps make a run where each is long.
int64_t steps_per_run(const BenchResult& result) {
  constexpr double kOperationsPerRun = 1e11;
  return static_cast<int64_t>(
      std::clamp<double>(kOperationsPerRun / (result.operations + 1), 1, kStepsPerRun));
}

// `run` takes result.steps_per_run steps, and returns the seconds that they took.
void time_runs(BenchResult& result, const std::function<double()>& run) {
  for (const Stopwatch watch; watch.seconds() < kWarmUpSeconds;) run();
  std::vector<double> seconds;
  for (const Stopwatch watch; seconds.size() < kFewestRuns || watch.seconds() < kTimedSeconds;) {
    seconds.push_back(run() / static_cast<double>(result.steps_per_run));
  }
  std::ranges::sort(seconds);
  result.runs = std::ssize(seconds);
  result.seconds_per_step = seconds[seconds.size() / 2];
  result.fastest_seconds_per_step = seconds[0];
}

// Each run starts from the same weights, so that made-up data cannot lead them astray.
void time_training(detail::Engine& engine, train::Runner& runner, const Split& split, BenchResult& result) {
  train::Plan plan = detail::make_recipe(engine, {split}, {.batch = result.batch, .validation = 0}).plan;
  plan.schedule = train::Schedule::Constant;
  train::Parameters parameters = engine.parameters.clone();
  train::Rows rows = train::hold_out(split.samples, 0).kept;
  rows.resize(split.samples / result.batch * result.batch);
  train::Trainer trainer({&runner}, parameters, engine.names, split, std::move(rows), plan);
  result.steps_per_run = steps_per_run(result);
  time_runs(result, [&] {
    trainer.fall_back();
    const Stopwatch watch;
    for (int64_t step = 0; step < result.steps_per_run; ++step) {
      if (trainer.epoch_is_over()) trainer.rewind();
      trainer.step();
    }
    result.tally = trainer.tally();
    return watch.seconds();
  });
}

void time_evaluation(detail::Engine& engine, train::Runner& runner, Split split, BenchResult& result) {
  result.steps_per_run = std::min(steps_per_run(result), split.samples / result.batch);
  split.samples = result.steps_per_run * result.batch;
  for (auto& [name, values] : split.arrays) values = values.rows(0, split.samples);
  engine.parameters.bind_to(runner);
  time_runs(result, [&] {
    const Stopwatch watch;
    result.tally = train::evaluate(runner, engine.names, split, {result.batch, engine.seed()}).tally;
    return watch.seconds();
  });
}

int64_t peak_memory_bytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return int64_t{usage.ru_maxrss} * 1024;
}

}  // namespace

BenchResult Network::bench(const KernelOptions& options) {
  detail::Engine& engine = *engine_;
  const std::scoped_lock lock(engine.mutex);
  auto [variant, batch] = engine.choose(options);
  if (options.data != nullptr && !options.batch) batch = std::min(batch, options.data->train.samples);
  const bool training = variant.goal == graph::Goal::Train;
  if (!training && variant.goal != graph::Goal::Evaluate && variant.goal != graph::Goal::Relax) {
    throw UsageError("only training, evaluation and relaxation can be timed");
  }
  const bool has_data = options.data != nullptr;
  if (has_data) detail::require_range("batch", batch, 1, options.data->train.samples);
  // One sample shows the compiler what the data are like. The rest wait until the batch is known to fit.
  Split split = has_data ? options.data->train : detail::make_up_data(engine, 1);
  const detail::Kernel& kernel = engine.kernel(variant, options.solver, batch, split.arrays);
  train::Runner runner = engine.runner(kernel, options.solver, batch);
  if (!has_data) split = detail::make_up_data(engine, batch * batches_to_make_up(split, batch));
  BenchResult result{
      .batch = batch, .compile_seconds = engine.compile_seconds, .operations = kernel.operations};
  if (training) {
    time_training(engine, runner, split, result);
  } else {
    time_evaluation(engine, runner, split, result);
  }
  result.peak_memory_bytes = peak_memory_bytes();
  return result;
}

}  // namespace settle
