// How the relaxations of many samples ended.
#pragma once

#include <functional>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "runtime/train/runner.h"
#include "runtime/train/team.h"

namespace settle::train {

// What a kernel's numbers stand for.
struct Names {
  std::vector<std::string> phases;  // in the program's order
  std::vector<std::string> units;   // as culprit/PHASE counts them
};

inline bool is_failure(double status) { return !(status < static_cast<double>(SETTLE_STEP_LIMIT)); }

inline bool too_many(int64_t failed, int64_t samples, double max_failed) {
  return static_cast<double>(failed) > max_failed * static_cast<double>(samples);
}

struct Failure {
  settle_status status = SETTLE_NOT_FINITE;
  int phase = 0;
  int unit = 0;
  int64_t sample = 0;
  int64_t step = 0;
  double residual = 0;
  bool step_is_bound = false;  // fixed steps went unwatched, so the fault may have come earlier
};

// Names the status, phase, array, sample and step, and gives a hint on a second line.
std::string describe(const Failure& failure, const Names& names);

class ConvergenceError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct PhaseTally {
  int64_t samples = 0;  // 0 for a phase that was not run
  int64_t failed = 0;
  int64_t stepped = 0;  // took a fixed number of steps, so that only the residual says how well they did
  double steps = 0;
  // These two are over the samples that did not fail. A training kernel leaves out what it does not need.
  double residual_sum = 0;
  double worst_residual = 0;

  double mean_residual() const { return residual_sum / static_cast<double>(samples - failed); }
};

struct Tally {
  int64_t samples = 0;
  int64_t failed = 0;              // in any phase
  std::vector<PhaseTally> phases;  // follows Names::phases
  std::optional<Failure> first_failure;

  // For a sample, over all of its phases.
  double mean_steps() const;
};

// The tally of all of a team's samples.
Tally combine(const Tally& own, Team* team);

// Gives a kernel's twin that watches each of its fixed steps. That is slow, so it serves only to explain a
// failure.
using Watcher = std::function<Runner()>;

// Reads a kernel's status outputs.
class Monitor {
 public:
  Monitor(const Runner& runner, const Names& names, Watcher watcher = {});

  Tally empty_tally() const;
  // In the first phase that has one. Its sample is the row.
  std::optional<Failure> failure(int64_t row) const;
  // Adds the last call's rows, and returns how many failed. Row r is sample `samples[r]`, or else `first +
  // r`.
  int64_t add_to(Tally& tally, int64_t rows, int64_t first, std::span<const int64_t> samples = {}) const;

 private:
  struct Slots {
    int phase, status, steps, residual, culprit, fault_step;
    bool is_unwatched;
  };
  double read(int slot, int64_t row) const { return slot == Runner::kAbsent ? 0 : runner_->get(slot, row); }
  // With its very step, if the sample can be relaxed again under watch.
  Failure explained_failure(int64_t row) const;

  const Runner* runner_;
  const Names* names_;
  Watcher watcher_;
  std::vector<Slots> slots_;
};

}  // namespace settle::train
