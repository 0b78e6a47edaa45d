// What lies behind a Network.
#pragma once

#include <mutex>

#include "compiler/backend/backend.h"
#include "compiler/driver/pipeline.h"
#include "runtime/data/safetensors.h"
#include "runtime/train/parameters.h"
#include "runtime/train/tally.h"
#include "tools/api/detail/solver.h"
#include "tools/api/network.h"
#include "tools/api/stopwatch.h"

namespace settle::detail {

// All that decides a kernel's code, but for hints. Those of the first call stay.
struct Variant {
  graph::Goal goal = graph::Goal::Relax;
  int phase = 0;
  std::vector<int> loaded_units;
  bool parameter_gradients = false;
  bool input_gradients = false;
  bool objectives = false;
  bool freeze_held = false;
  int trace_steps = 0;
  bool watch_steps = false;
  bool tiny_batch = false;  // its vectors run over units, where those of a larger one may run over samples
  std::vector<SolverShape> solvers;
  std::vector<std::string> predicted;  // arrays that replace the program's reports
  std::vector<std::string> outputs;    // of a layer
  std::set<std::string> sources;
  auto operator<=>(const Variant&) const = default;
};

class Caller;

struct Kernel {
  std::shared_ptr<const settle_kernel> code;
  train::Settings settings;  // as the program gives them
  double operations = 0;
  std::shared_ptr<Caller> caller;  // made by the first single call
  int64_t batch_that_fits = 0;
};

// Something that a call can be given.
struct Argument {
  Shape shape;
  std::string array;  // the kernel's name for it
  int unit = -1;      // if it is a starting value

  // Nothing if `values` have no batch axis. Throws DataError if they do not fit.
  std::optional<int64_t> batch_of(const std::string& name, const Tensor& values) const;
};

struct Batch {
  int64_t samples = 1;
  bool has_axis = false;
  std::vector<int> loaded_units;
};

struct Engine {
  Engine(const std::shared_ptr<const dsl::Program>& program, Options given, const Stopwatch& since_reading);

  const dsl::Program& program() const { return *model.program; }
  uint64_t seed() const { return options.seed.value_or(0); }
  void warn(const std::string& message) const;
  // The first, for an empty name.
  int find_phase(const std::string& name) const;
  // Throws DataError, with a near miss.
  const Argument& find_argument(const std::string& name) const;
  // Throws DataError for a wrong name or shape.
  Batch measure(const Arrays& given) const;
  // Finite values of the kernels' type, with a batch axis. They are copied only if they have to be.
  Tensor for_batch(const std::string& name, const Tensor& values, int64_t samples) const;
  const dsl::Learn& learn() const;
  int64_t default_batch() const;
  bool has_reports() const;
  const char* precision_name() const;
  // What gives weights their meaning, as a checkpoint keeps it: the program's text and constants, and the
  // classes.
  data::Metadata identity(const std::vector<int>& trained_on) const;

  backend::Target target() const;
  // `examples` are inputs like those that the kernel will get.
  driver::Lowered lower(const Variant& variant, const SolverOptions& solver, int64_t batch,
                        const Arrays& examples, const loops::Machine& machine) const;
  // Fills in the variant's batch and solvers, and compiles it if it is new.
  Kernel& kernel(Variant variant, const SolverOptions& solver, int64_t batch, const Arrays& examples);
  train::Settings settings(const train::Settings& compiled, const SolverOptions& solver) const;
  // Has its settings, but no arrays. Throws DataError if they would not fit in memory.
  train::Runner runner(const Kernel& kernel, const SolverOptions& solver, int64_t batch) const;
  // It compiles nothing until it is called.
  train::Watcher watcher(Variant variant, const SolverOptions& solver);
  // One call of a kernel. `others` are bound as they are, under the kernel's names.
  Result call(Variant variant, const Arrays& given, const CallOptions& asked, const Arrays& others = {});
  Evaluation evaluate(const Variant& variant, const Split& split, const EvaluateOptions& asked,
                      train::Team* team = nullptr);
  Task task(const KernelOptions& asked) const;
  // What `bench` and `emit` are asked for, and the batch.
  std::pair<Variant, int64_t> choose(const KernelOptions& asked) const;

  Options options;
  derive::Model model;
  RealType type;
  train::Names names;
  train::Parameters parameters;
  std::set<std::string> untrained;  // parameters that have been neither given nor learned
  std::vector<int> classes;         // that the parameters were trained on, if some were chosen
  std::map<std::string, Argument> arguments;
  std::map<Variant, Kernel> kernels;
  double compile_seconds = 0;
  std::recursive_mutex mutex;  // a callback may call the network
};

graph::Precision graph_precision(Precision precision);
// Whether an input has enough zeros to be worth skipping them.
bool is_sparse(const Tensor& values);
// Dense and uniform, but for `label`, which is one-hot.
Split make_up_data(const Engine& engine, int64_t samples);

// Throws UsageError unless low <= value <= high.
void require_range(std::string_view name, double value, double low, double high);
inline constexpr double kMaxCount = 1e9;

template <class Value>
std::vector<std::string> keys_of(const std::map<std::string, Value>& map) {
  std::vector<std::string> keys;
  keys.reserve(map.size());
  for (const auto& entry : map) keys.push_back(entry.first);
  return keys;
}

// ": did you mean ...?", or else a list of the candidates.
std::string suggestion(const std::string& name, const std::vector<std::string>& candidates);

// Whether a file of this name is read as bare arrays. A checkpoint may have any other name.
bool names_plain_arrays(const std::filesystem::path& path);
// Throws UsageError if a checkpoint of this name could not be loaded.
void require_checkpoint_name(const std::filesystem::path& path);
// Throws DataError if there is a file at `path`.
void refuse_to_overwrite(const std::filesystem::path& path);

}  // namespace settle::detail
