// What a Network can be asked.
#pragma once

#include <atomic>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "runtime/train/trainer.h"
#include "tools/api/results.h"

namespace settle {

// BF16 is for matrix products alone. Its arrays are f32.
enum class Precision { F32, F64, BF16 };

struct Options {
  std::map<std::string, std::string> constants;  // values for the program's `const`s, such as "64" or "2/3"
  Precision precision = Precision::F32;
  std::optional<uint64_t> seed;  // 0, or that of a resumed run
  int threads = 0;               // 0: one for each core
  std::set<std::string> disabled_passes;
  std::string target;  // a triple; code for another machine can be emitted but not run
  std::string cpu;
  bool cache = true;                                            // keep compiled kernels on disk
  std::function<void(const std::string&)> warn;                 // takes whole lines of text
  std::function<void(const std::vector<Rewrite>&)> on_compile;  // for each kernel
};

// Replaces parts of every phase's `solve`. A new tolerance, step limit or rate other than 1 compiles nothing.
struct SolverOptions {
  std::optional<std::string> method;  // damped, sweep, anderson, newton or default
  std::optional<double> rate;         // the program's rates for single arrays stay
  std::optional<double> tol;          // either of these two makes a phase of fixed steps run to a tolerance
  std::optional<int64_t> max_steps;
  std::optional<int64_t> steps;
  train::Settings settings;  // single values by the kernel's names, such as "rate/wake/E"
  bool operator==(const SolverOptions&) const = default;
};

struct CallOptions {
  std::string phase;  // the first, by default
  SolverOptions solver;
  bool parameter_gradients = false;
  bool input_gradients = false;
  int trace_steps = 0;
  bool feedback_units = false;  // give the arrays that the compiler added, too
  bool freeze_held = false;     // take what held errors induce as the inputs held/PHASE/UNIT
  bool keep_going = false;      // a failed sample is reported in the result, not thrown
  uint64_t draw = 0;            // with the seed, decides what is sampled
};

struct LayerOptions {
  std::string phase;  // the first, by default
  SolverOptions solver;
  uint64_t draw = 0;
};

struct DataOptions {
  std::optional<std::filesystem::path> test;
  std::vector<int> classes;  // the program's, by default
  bool keep_pixels = false;  // as data::DatasetOptions::keep_pixels
  // The classes are then by default those that the weights were trained on, and no training split is needed.
  bool for_scoring = false;
};

using train::kDefaultMaxFailed;

struct EvaluateOptions {
  std::string phase;  // if it is named, only this phase is relaxed, and only its reports are made
  SolverOptions solver;
  int64_t batch = 512;
};

struct PredictOptions : EvaluateOptions {
  // Units, lets or reports. By default, the scores of each accuracy and every other report. Units and lets
  // are read in `phase`, or else in that of the first report, or else in the first.
  std::vector<std::string> names;

  bool keep_going = false;
};

// What is left empty comes from a resumed run, or else from the program.
struct FitOptions {
  std::optional<int64_t> epochs;
  std::optional<int64_t> batch;
  std::optional<double> lr;
  std::optional<int64_t> validation;  // training samples that are held out
  std::optional<int> shift;
  std::optional<bool> shuffle;
  SolverOptions solver;
  double max_failed = kDefaultMaxFailed;  // the share of samples that may fail before training stops

  bool probe = true;  // tries the last weights on some training samples: see FitResult::probe

  std::filesystem::path resume;
  std::filesystem::path save;  // `resume`, by default
  bool overwrite = false;      // lets `save` replace a file that is not the one resumed

  std::function<void(const EpochResult&)> on_epoch;
  std::function<void(const Progress&)> on_progress;  // about ten times a second
  const std::atomic<bool>* stop = nullptr;           // once set, the run ends after a batch and is saved
  train::Team* team = nullptr;                       // rank 0 alone saves

  // Where the run is saved; empty if it is not.
  const std::filesystem::path& checkpoint() const { return save.empty() ? resume : save; }
};

// The kinds of kernel that a program can be compiled to.
enum class Task { Apply, Relax, Evaluate, Gradient, Update, Train };

struct KernelOptions {
  std::optional<Task> task;  // Train if the program learns, else Relax
  std::string phase;
  std::optional<int64_t> batch;  // the program's, by default. It shapes the code but does not limit it
  SolverOptions solver;
  const Dataset* data = nullptr;    // shows which inputs are mostly 0; `bench` makes up dense data without it
  std::string name;                 // starts the C names of emitted kernels; that of the file, by default
  std::vector<std::string> starts;  // units whose starting values emitted kernels take, as start/UNIT
  bool store_parameters = false;    // a native file holds the network's present parameters and tables
};

enum class Stage { Graph, Loops, Llvm, Assembly, C };

}  // namespace settle
