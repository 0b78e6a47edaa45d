// Making a network, and moving its arrays in and out.
#include "tools/api/network.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "dsl/load.h"
#include "runtime/data/arrays.h"
#include "runtime/data/messages.h"
#include "runtime/data/text.h"
#include "runtime/train/checkpoint.h"
#include "tools/api/detail/engine.h"

namespace settle {
namespace {

// Weights mean something else under other constants, even where their shapes fit.
void compare_programs(const detail::Engine& engine, const train::Checkpoint& checkpoint,
                      const std::filesystem::path& path) {
  for (const auto& [key, ours] : engine.identity({})) {
    const auto theirs = checkpoint.run.find(key);
    if (theirs == checkpoint.run.end() || theirs->second == ours) continue;
    if (key == "program")
      engine.warn(fmt::format("{} was saved from another text of the program", path.string()));
    if (key.starts_with("const/")) {
      engine.warn(fmt::format("{} was saved with {} = {}, and it is now {}", path.string(),
                              key.substr(key.find('/') + 1), theirs->second, ours));
    }
  }
}

std::vector<int> classes_of(const train::Checkpoint& checkpoint) {
  if (!checkpoint.run.contains("classes")) return {};
  const auto numbers = data::parse_whole_numbers(checkpoint.run.at("classes"), ",").value_or(Shape{});
  return {numbers.begin(), numbers.end()};
}

void require_fit(const detail::Engine& engine, const train::Checkpoint& checkpoint,
                 const std::filesystem::path& path) {
  compare_programs(engine, checkpoint, path);
  for (const train::ParameterSpec& spec : engine.parameters.specs()) {
    if (spec.draw == train::Draw::Loaded || checkpoint.parameters.contains(spec.name)) continue;
    throw DataError(fmt::format("{}: the checkpoint has no parameter '{}'", path.string(), spec.name));
  }
}

// Under other classes, the outputs would be scored against the wrong labels.
std::vector<int> choose_classes(const detail::Engine& engine, const DataOptions& options) {
  const std::vector<int>& chosen = options.classes.empty() ? engine.program().train.classes : options.classes;
  if (!options.for_scoring || engine.classes.empty() || engine.classes == chosen) return chosen;
  if (options.classes.empty()) return engine.classes;
  engine.warn(fmt::format("the weights were trained on the classes {}, not {}",
                          fmt::join(engine.classes, ","), fmt::join(chosen, ",")));
  return chosen;
}

}  // namespace

Network::Network(std::unique_ptr<detail::Engine> engine) : engine_(std::move(engine)) {}
Network::Network(Network&&) noexcept = default;
Network& Network::operator=(Network&&) noexcept = default;
Network::~Network() = default;

Network Network::from_file(const std::filesystem::path& path, Options options) {
  const Stopwatch watch;
  const auto program = dsl::load_file(path, options.constants);
  return Network(std::make_unique<detail::Engine>(program, std::move(options), watch));
}

Network Network::from_text(std::string text, Options options, const std::string& name) {
  const Stopwatch watch;
  const auto program = dsl::load_text(std::move(text), name, options.constants);
  return Network(std::make_unique<detail::Engine>(program, std::move(options), watch));
}

const derive::Model& Network::model() const { return engine_->model; }
const Options& Network::options() const { return engine_->options; }
RealType Network::real_type() const { return engine_->type; }
const train::Names& Network::names() const { return engine_->names; }

std::vector<data::InputSpec> Network::inputs() const {
  std::vector<data::InputSpec> specs;
  specs.reserve(engine_->program().inputs.size());
  for (const dsl::Input& input : engine_->program().inputs) specs.push_back({input.name, input.shape});
  return specs;
}

int Network::compile_count() const {
  const std::scoped_lock lock(engine_->mutex);
  return static_cast<int>(engine_->kernels.size());
}

std::string Network::describe_failure(const Tally& tally) const {
  return tally.first_failure ? train::describe(*tally.first_failure, engine_->names) : "";
}

Arrays Network::parameters() {
  const std::scoped_lock lock(engine_->mutex);
  return engine_->parameters.all();
}

void Network::assign(const Arrays& arrays) {
  const std::scoped_lock lock(engine_->mutex);
  for (const auto& [name, values] : arrays) {
    // For its near miss.
    if (engine_->parameters.find(name) == nullptr) engine_->find_argument(name);
  }
  engine_->parameters.assign(arrays);
  for (const auto& [name, values] : arrays) engine_->untrained.erase(name);
}

std::set<std::string> Network::untrained() const {
  const std::scoped_lock lock(engine_->mutex);
  return engine_->untrained;
}

Arrays Network::load(const std::filesystem::path& path) {
  const std::scoped_lock lock(engine_->mutex);
  const auto checkpoint = detail::names_plain_arrays(path) ? std::nullopt : train::read_checkpoint(path);
  if (checkpoint) require_fit(*engine_, *checkpoint, path);
  const Arrays arrays = checkpoint ? checkpoint->parameters : data::load_arrays(path);
  Arrays shared;
  Arrays arguments;
  data::within(path.string(), [&] {
    for (const auto& [name, values] : arrays) {
      if (engine_->parameters.find(name) != nullptr) {
        shared[name] = values;
      } else {
        engine_->find_argument(name).batch_of(name, values);
        arguments[name] = train::finite_as(name, values, engine_->type);
      }
    }
    assign(shared);
  });
  if (checkpoint) engine_->classes = classes_of(*checkpoint);
  return arguments;
}

void Network::save(const std::filesystem::path& path, bool overwrite) {
  const std::scoped_lock lock(engine_->mutex);
  detail::require_checkpoint_name(path);
  // They can be written to unchecked, and such a file could not be loaded.
  engine_->parameters.assign(engine_->parameters.all());
  if (!overwrite) detail::refuse_to_overwrite(path);
  train::write_checkpoint(
      path, {.parameters = engine_->parameters.all(), .run = engine_->identity(engine_->classes)},
      overwrite ? data::Existing::Replace : data::Existing::Refuse);
}

Dataset Network::read_data(const std::filesystem::path& path, const DataOptions& options) const {
  const dsl::Train& defaults = engine_->program().train;
  if (path.empty() && defaults.data.empty()) {
    throw UsageError("there are no data: give a folder of IDX files, or a .csv or .npz file (--data)");
  }
  const std::vector<int> classes = [&] {
    const std::scoped_lock lock(engine_->mutex);
    return choose_classes(*engine_, options);
  }();
  return data::load_dataset(path.empty() ? std::filesystem::path(defaults.data) : path, inputs(),
                            {.test = options.test,
                             .classes = classes,
                             .type = engine_->type,
                             .keep_pixels = options.keep_pixels,
                             .for_scoring = options.for_scoring});
}

Split Network::make_split(const Arrays& inputs) const {
  const detail::Batch batch = engine_->measure(inputs);
  Split split{.samples = batch.samples};
  for (const auto& [name, values] : inputs) {
    if (engine_->find_argument(name).array != name)
      throw DataError(fmt::format("'{}' is not an input", name));
    split.arrays[name] = engine_->for_batch(name, values, batch.samples);
  }
  return split;
}

}  // namespace settle
