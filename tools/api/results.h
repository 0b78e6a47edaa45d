// What a Network gives back, and what it throws.
#pragma once

#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "dsl/diagnostic.h"
#include "runtime/data/dataset.h"
#include "runtime/train/evaluate.h"

namespace settle {

using data::Arrays;
using data::Dataset;
using data::RealType;
using data::Shape;
using data::Split;
using data::Tensor;
using train::Evaluation;
using train::Tally;

// Each one's what() is the text that the command line prints.
using data::DataError;          // a fault in a file or an array
using dsl::CompileError;        // a fault in the program
using train::ConvergenceError;  // samples did not reach a fixed point
// A fault in the options of a call.
class UsageError : public std::invalid_argument {
 public:
  using std::invalid_argument::invalid_argument;
};

// The arrays are the caller's own. Those for each sample have a batch axis if any argument had one.
struct Result {
  bool batched = false;
  Tensor status;  // a settle_status: that of the first phase that failed, if any did
  Tensor steps;
  Tensor residual;
  std::optional<Tensor> objective;
  Arrays units;
  Arrays reports;
  Arrays gradients;        // the mean over the batch, in which a failed sample counts as 0
  Arrays input_gradients;  // for each sample
  Arrays traces;           // [trace_steps, ...] for each unit array
  Arrays residuals;        // [trace_steps] for each unit array
  Arrays held;             // what held errors induce, under the names that `freeze_held` takes
  Tally tally;
};

struct Progress {
  int64_t epoch = 0;  // from 1
  int64_t epochs = 0;
  int64_t update = 0;
  int64_t updates = 0;
  int64_t unconverged = 0;  // in the whole run
  double mean_steps = 0;    // in this epoch
  double seconds_left = 0;
  std::map<std::string, double> reports;  // on this epoch's training samples, where they come at no cost
};

struct EpochResult {
  int64_t epoch = 0;  // from 1
  int64_t epochs = 0;
  double seconds = 0;  // of training, without the evaluation
  Tally training;
  std::string split;  // what was evaluated: "validation" if there is one, else "test", else "train"
  std::optional<Evaluation> evaluation;  // none if the program has no reports
};

struct FitResult {
  double seconds = 0;
  double compile_seconds = 0;  // part of `seconds`
  int64_t epochs = 0;          // those that are complete
  int64_t updates = 0;
  int64_t unconverged = 0;  // training samples, in the whole run
  bool stopped = false;     // by the flag, in which case nothing was evaluated
  Tally training;           // of the last epoch
  std::string split;        // of `evaluation`: "test" if there is one, else "validation", else "train"
  std::optional<Evaluation> evaluation;
  std::optional<Evaluation> validation;
  // If a phase that learns takes fixed steps: those phases on some training samples, with their residuals.
  std::optional<Tally> probe;
};

struct BenchResult {
  int64_t batch = 0;
  double seconds_per_step = 0;  // the median of the runs
  double fastest_seconds_per_step = 0;
  int64_t runs = 0;
  int64_t steps_per_run = 0;
  double compile_seconds = 0;     // from the program's text to machine code
  double operations = 0;          // in a step, with each loop at its limit
  int64_t peak_memory_bytes = 0;  // of the whole process
  Tally tally;                    // of the last run
};

// An optimisation that changed a kernel, with the arithmetic operations of one call.
struct Rewrite {
  std::string pass;
  double operations_before = 0;
  double operations_after = 0;
  std::string kernel;  // such as "train"
};

}  // namespace settle
