// Making a network, and moving its arrays in and out.
#include "tools/api/network.h"

#include <fmt/format.h>

#include "dsl/load.h"
#include "runtime/data/arrays.h"
#include "runtime/data/text.h"
#include "runtime/train/checkpoint.h"
#include "tools/api/detail/engine.h"

namespace settle {
namespace {

// Weights mean something else under other constants, even where their shapes fit.
void compare_programs(const detail::Engine& engine, const train::Checkpoint& checkpoint,
                      const std::filesystem::path& path) {
  for (const auto& [key, ours] : engine.identity()) {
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

Arrays read_arrays(const detail::Engine& engine, const std::filesystem::path& path) {
  // A checkpoint may be saved under any name.
  const bool is_plain =
      std::set<std::string>{".json", ".npz", ".npy"}.contains(data::lower_case(path.extension().string()));
  const auto checkpoint = is_plain ? std::nullopt : train::read_checkpoint(path);
  if (!checkpoint) return data::load_arrays(path);
  compare_programs(engine, *checkpoint, path);
  for (const train::ParameterSpec& spec : engine.parameters.specs()) {
    if (spec.draw == train::Draw::Loaded || checkpoint->parameters.contains(spec.name)) continue;
    throw DataError(fmt::format("{}: the checkpoint has no parameter '{}'", path.string(), spec.name));
  }
  return checkpoint->parameters;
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
}

Arrays Network::load(const std::filesystem::path& path) {
  const std::scoped_lock lock(engine_->mutex);
  const Arrays arrays = read_arrays(*engine_, path);
  Arrays shared;
  Arrays arguments;
  try {
    for (const auto& [name, values] : arrays) {
      if (engine_->parameters.find(name) != nullptr) {
        shared[name] = values;
      } else {
        engine_->find_argument(name).batch_of(name, values);
        arguments[name] = train::finite_as(name, values, engine_->type);
      }
    }
    engine_->parameters.assign(shared);
  } catch (const DataError& error) {
    throw DataError(fmt::format("{}: {}", path.string(), error.what()));
  }
  return arguments;
}

void Network::save(const std::filesystem::path& path, bool overwrite) {
  const std::scoped_lock lock(engine_->mutex);
  if (!overwrite) detail::refuse_to_overwrite(path);
  train::write_checkpoint(path, {.parameters = engine_->parameters.all(), .run = engine_->identity()},
                          overwrite ? data::Existing::Replace : data::Existing::Refuse);
}

Dataset Network::read_data(const std::filesystem::path& path, const DataOptions& options) const {
  const dsl::Train& defaults = engine_->program().train;
  if (path.empty() && defaults.data.empty()) {
    throw UsageError("there are no data: give a folder of IDX files, or a .csv or .npz file (--data)");
  }
  return data::load_dataset(path.empty() ? std::filesystem::path(defaults.data) : path, inputs(),
                            {.test = options.test,
                             .classes = options.classes.empty() ? defaults.classes : options.classes,
                             .type = engine_->type,
                             .keep_pixels = options.keep_pixels});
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
