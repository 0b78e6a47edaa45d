// A training run: its epochs, evaluations and checkpoints.
#include <fmt/format.h>

#include <algorithm>

#include "tools/api/detail/recipe.h"

namespace settle {
namespace {

constexpr double kProgressSeconds = 0.1;
constexpr int64_t kProbedSamples = 256;

class Run {
 public:
  Run(detail::Engine& engine, const Dataset& data, const FitOptions& options);
  FitResult finish();

 private:
  bool may_replace_checkpoint() const;
  void start_trainer(train::Rows rows);
  // Returns false if it was stopped.
  bool take_batches();
  void report_progress();
  void save(data::Existing existing = data::Existing::Replace);
  EpochResult close_epoch(const Stopwatch& watch);
  std::optional<Evaluation> evaluate(const std::string& split);
  bool learns_from_fixed_steps() const;
  Tally probe();
  void conclude(FitResult& result, const EpochResult& last);
  bool leads() const { return options_.team == nullptr || options_.team->rank() == 0; }

  detail::Engine& engine_;
  const FitOptions& options_;
  const Stopwatch watch_;
  const double earlier_compiling_;
  const detail::Recipe recipe_;
  const std::filesystem::path path_;
  std::map<std::string, Split> splits_;
  train::Rows probed_;
  std::optional<train::Runner> step_;
  std::optional<train::Runner> update_;
  std::optional<train::Trainer> trainer_;
  Stopwatch training_watch_;
  int64_t first_update_ = 0;
  double next_progress_ = 0;
};

Run::Run(detail::Engine& engine, const Dataset& data, const FitOptions& options)
    : engine_(engine),
      options_(options),
      earlier_compiling_(engine.compile_seconds),
      recipe_(detail::make_recipe(engine, data, options)),
      path_(options.checkpoint()),
      splits_{{"train", data.train}} {
  const bool is_new = !path_.empty() && leads() && !may_replace_checkpoint();
  detail::require_checkpoint_name(path_);
  if (is_new) detail::refuse_to_overwrite(path_);
  train::Partition partition = train::hold_out(data.train.samples, recipe_.validation);
  if (data.test) splits_["test"] = *data.test;
  if (!partition.held_out.empty()) splits_["validation"] = train::select(data.train, partition.held_out);
  if (recipe_.resumed) {
    engine.options.seed = recipe_.plan.seed;
    engine.parameters.assign(recipe_.resumed->parameters);
  }
  const int64_t stride = (std::ssize(partition.kept) + kProbedSamples - 1) / kProbedSamples;
  for (int64_t k = 0; k < std::ssize(partition.kept); k += stride) probed_.push_back(partition.kept[k]);
  start_trainer(std::move(partition.kept));
  engine.classes = data.classes;
  engine.untrained.clear();
  if (recipe_.resumed) trainer_->restore(*recipe_.resumed);
  // A path that cannot be written is found now, not after an epoch. So is a run that began beside this one.
  save(is_new ? data::Existing::Refuse : data::Existing::Replace);
  first_update_ = trainer_->place().update;
  training_watch_ = {};
}

bool Run::may_replace_checkpoint() const {
  std::error_code absent;
  return options_.overwrite || std::filesystem::equivalent(path_, options_.resume, absent);
}

void Run::start_trainer(train::Rows rows) {
  train::Team* team = options_.team;
  const Split& split = splits_["train"];
  // The same on every rank, so that all run the same code.
  const int64_t ranks = team == nullptr ? 1 : team->size();
  const int64_t batch = (std::min(recipe_.plan.batch, std::ssize(rows)) + ranks - 1) / ranks;
  const auto runner = [&](graph::Goal goal, const SolverOptions& solver) {
    return engine_.runner(engine_.kernel({.goal = goal}, solver, batch, split.arrays), solver, batch);
  };
  const graph::Goal goal = team == nullptr ? graph::Goal::Train : graph::Goal::Gradient;
  step_ = runner(goal, options_.solver);
  if (team != nullptr) update_ = runner(graph::Goal::Update, {});
  trainer_.emplace(train::Kernels{&*step_, update_ ? &*update_ : nullptr, team,
                                  engine_.watcher({.goal = goal}, options_.solver)},
                   engine_.parameters, engine_.names, split, std::move(rows), recipe_.plan);
}

void Run::save(data::Existing existing) {
  if (path_.empty()) return;
  train::Checkpoint checkpoint = trainer_->checkpoint();
  checkpoint.run = recipe_.run;
  if (leads()) train::write_checkpoint(path_, checkpoint, existing);
}

void Run::report_progress() {
  const double seconds = training_watch_.seconds();
  if (seconds < next_progress_) return;
  next_progress_ = seconds + kProgressSeconds;
  const train::Place& place = trainer_->place();
  const auto taken = static_cast<double>(place.update - first_update_);
  options_.on_progress(
      {.epoch = place.epoch + 1,
       .epochs = recipe_.plan.epochs,
       .update = place.update,
       .updates = trainer_->updates(),
       .unconverged = place.failed,
       .mean_steps = trainer_->tally().mean_steps(),
       .seconds_left = seconds / taken * static_cast<double>(trainer_->updates() - place.update),
       .reports = trainer_->reports()});
}

bool Run::take_batches() {
  while (!trainer_->epoch_is_over()) {
    if (trainer_->step(options_.stop != nullptr && options_.stop->load())) {
      trainer_->verify();
      return false;
    }
    if (options_.on_progress) report_progress();
  }
  return true;
}

std::optional<Evaluation> Run::evaluate(const std::string& split) {
  if (!engine_.has_reports()) return std::nullopt;
  // Single settings name the phases of training, which this kernel may not have.
  EvaluateOptions asked{.solver = options_.solver};
  asked.solver.settings.clear();
  return engine_.evaluate({.goal = graph::Goal::Evaluate}, splits_[split], asked, options_.team);
}

bool Run::learns_from_fixed_steps() const {
  bool does = options_.solver.steps.has_value();
  for (size_t p = 0; p < engine_.model.phases.size(); ++p) {
    const derive::Phase& phase = engine_.model.phases[p];
    does |= engine_.learn().weights[p] != 0 && phase.source->solver.steps > 0 &&
            std::ranges::none_of(phase.rules, &derive::UnitRule::sampled);
  }
  return does;
}

// The phases that learn, on some of the training samples.
Tally Run::probe() {
  const Split some = train::select(splits_["train"], probed_);
  return engine_
      .evaluate({.goal = graph::Goal::Gradient, .objectives = true}, some, {.solver = options_.solver})
      .tally;
}

EpochResult Run::close_epoch(const Stopwatch& watch) {
  EpochResult epoch{.epochs = recipe_.plan.epochs, .training = trainer_->finish_epoch()};
  epoch.epoch = trainer_->place().epoch;
  epoch.seconds = watch.seconds();
  save();
  // With a validation split, the test split is left until the end, so that it cannot steer any choice.
  epoch.split = splits_.contains("validation") ? "validation" : splits_.contains("test") ? "test" : "train";
  if (options_.on_epoch || options_.team != nullptr) epoch.evaluation = evaluate(epoch.split);
  if (options_.on_epoch) options_.on_epoch(epoch);
  return epoch;
}

void Run::conclude(FitResult& result, const EpochResult& last) {
  const auto final_evaluation = [&](const std::string& split) {
    return last.evaluation && last.split == split ? last.evaluation : evaluate(split);
  };
  result.split = splits_.contains("test") ? "test" : splits_.contains("validation") ? "validation" : "train";
  result.evaluation = final_evaluation(result.split);
  if (splits_.contains("validation")) result.validation = final_evaluation("validation");
  if (!options_.probe) return;
  // No batch has met the last weights, and training does not pay for the residuals of fixed steps.
  const auto is_bad = [&](const Tally& tally) {
    return train::too_many(tally.failed, tally.samples, options_.max_failed);
  };
  const bool has_learned = trainer_->place().update > first_update_;
  const bool is_in_doubt = has_learned && (!result.evaluation || is_bad(result.evaluation->tally));
  if (!is_in_doubt && !learns_from_fixed_steps()) return;
  const Tally tally = probe();
  if (has_learned && is_bad(tally)) {
    trainer_->give_up(
        fmt::format("after its last update: {} of {} samples did not converge", tally.failed, tally.samples),
        tally);
  }
  if (learns_from_fixed_steps()) result.probe = tally;
}

FitResult Run::finish() {
  FitResult result;
  EpochResult last;
  try {
    while (!trainer_->finished() && !result.stopped) {
      const Stopwatch watch;
      result.stopped = !take_batches();
      if (!result.stopped) last = close_epoch(watch);
    }
    if (!result.stopped) conclude(result, last);
  } catch (const ConvergenceError&) {
    save();
    throw;
  }
  if (result.stopped) save();
  result.training = last.training;
  result.epochs = trainer_->place().epoch;
  result.updates = trainer_->place().update;
  result.unconverged = trainer_->place().failed;
  result.compile_seconds = engine_.compile_seconds - earlier_compiling_;
  result.seconds = watch_.seconds();
  return result;
}

}  // namespace

FitResult Network::fit(const Dataset& data, const FitOptions& options) {
  const std::scoped_lock lock(engine_->mutex);
  return Run(*engine_, data, options).finish();
}

}  // namespace settle
