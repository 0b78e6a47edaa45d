#include "tools/api/detail/recipe.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <xxhash.h>

namespace settle::detail {
namespace {

constexpr int64_t kDefaultEpochs = 10;

train::Schedule schedule_of(dsl::Schedule schedule) {
  if (schedule == dsl::Schedule::Constant) return train::Schedule::Constant;
  return schedule == dsl::Schedule::Linear ? train::Schedule::Linear : train::Schedule::Cosine;
}

std::string fingerprint(const Split& split) {
  XXH64_hash_t hash = 0;
  for (const auto& [name, values] : split.arrays)
    hash = XXH3_64bits_withSeed(values.data(), values.bytes(), hash);
  return fmt::format("{} samples, hash {:016x}", split.samples, hash);
}

std::string describe(const SolverOptions& solver) {
  std::vector<std::string> parts;
  const auto add = [&](std::string_view name, const auto& value) {
    if (value) parts.push_back(fmt::format("{} = {}", name, *value));
  };
  add("solver", solver.method);
  add("rate", solver.rate);
  add("tol", solver.tol);
  add("max_steps", solver.max_steps);
  add("steps", solver.steps);
  for (const auto& [name, value] : solver.settings) add(name, &value);
  return parts.empty() ? "as the program says" : fmt::to_string(fmt::join(parts, ", "));
}

// Makes each choice, and records it in the recipe.
class Chooser {
 public:
  Chooser(Recipe& recipe, const std::filesystem::path& path) : recipe_(recipe), path_(path) {}

  template <class Number>
  Number operator()(const std::string& key, std::optional<Number> given, Number otherwise) const {
    const Number value = given ? *given : recipe_.resumed ? saved<Number>(key) : otherwise;
    recipe_.run[key] = fmt::to_string(value);
    return value;
  }

 private:
  template <class Number>
  Number saved(const std::string& key) const {
    return train::read_number<Number>(recipe_.resumed->run, key, path_);
  }

  Recipe& recipe_;
  const std::filesystem::path& path_;
};

std::optional<train::Checkpoint> read_resumed(const std::filesystem::path& path) {
  if (path.empty()) return std::nullopt;
  std::optional<train::Checkpoint> checkpoint = train::read_checkpoint(path);
  if (checkpoint && checkpoint->place) return checkpoint;
  throw DataError(
      fmt::format("{} holds no training run to resume\n  hint: to start from its weights, load it (--load)",
                  path.string()));
}

// A run may be given more epochs, and nothing else may change.
void require_same_run(const Recipe& recipe, const std::filesystem::path& path) {
  for (const auto& [key, ours] : recipe.run) {
    const auto found = recipe.resumed->run.find(key);
    const std::string theirs = found == recipe.resumed->run.end() ? "absent" : found->second;
    if (theirs == ours || key == "epochs") continue;
    const bool is_text = key == "program" || key.starts_with("use/");
    throw DataError(fmt::format(
        "{} is from another run: {}\n  hint: to start a new run from its weights, load it (--load)",
        path.string(),
        is_text ? "the program's text differs"
                : fmt::format("its {} is {}, and this run's is {}", key, theirs, ours)));
  }
  const train::Place& place = *recipe.resumed->place;
  if (recipe.plan.epochs < place.epoch + (place.sample > 0 ? 1 : 0)) {
    throw UsageError(fmt::format("{} is already past epoch {}", path.string(), recipe.plan.epochs));
  }
}

}  // namespace

Recipe make_recipe(const Engine& engine, const Dataset& data, const FitOptions& options) {
  const dsl::Optimizer& optimizer = engine.learn().optimizer;
  const dsl::Train& defaults = engine.program().train;
  Recipe recipe{.resumed = read_resumed(options.resume), .run = engine.identity(data.classes)};
  const Chooser choose(recipe, options.resume);
  recipe.plan = {
      .epochs = choose("epochs", options.epochs, defaults.epochs.value_or(kDefaultEpochs)),
      .batch = choose("batch", options.batch, engine.default_batch()),
      .seed = choose("seed", engine.options.seed, engine.seed()),
      .shuffle = choose("shuffle", std::optional<int>(options.shuffle), defaults.shuffle ? 1 : 0) != 0,
      .shift = choose("shift", options.shift, defaults.shift),
      .lr = choose("lr", options.lr, optimizer.lr),
      .schedule = schedule_of(optimizer.schedule),
      .max_failed = options.max_failed};
  recipe.validation = choose("validation", options.validation, defaults.validation);
  require_range("epochs", recipe.plan.epochs, 0, kMaxCount);
  require_range("batch", recipe.plan.batch, 1, kMaxCount);
  require_range("shift", recipe.plan.shift, 0, kMaxCount);
  require_range("lr", recipe.plan.lr, 0, std::numeric_limits<float>::max());
  require_range("max_failed", recipe.plan.max_failed, 0, 1);

  recipe.run["precision"] = engine.precision_name();
  recipe.run["solver"] = describe(options.solver);
  if (!options.save.empty() || recipe.resumed) recipe.run["data"] = fingerprint(data.train);
  if (recipe.resumed) require_same_run(recipe, options.resume);
  return recipe;
}

}  // namespace settle::detail
