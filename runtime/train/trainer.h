// The training loop, a batch at a time.
#pragma once

#include <optional>

#include "runtime/train/batches.h"
#include "runtime/train/checkpoint.h"
#include "runtime/train/parameters.h"
#include "runtime/train/tally.h"

namespace settle::train {

enum class Schedule { Constant, Linear, Cosine };

// The share of the learning rate for an update, counted from 0. It would reach 0 just after the last.
double schedule_factor(Schedule schedule, int64_t update, int64_t updates);

inline constexpr double kDefaultMaxFailed = 0.5;

struct Plan {
  int64_t epochs = 1;
  int64_t batch = 1;
  uint64_t seed = 0;
  bool shuffle = true;
  int shift = 0;
  double lr = 0;
  Schedule schedule = Schedule::Constant;
  double max_failed = kDefaultMaxFailed;  // the share of samples that may fail before training stops
};

// Alone, `step` finds the gradient and updates the weights. In a team it only finds this process's part of
// the gradient, and `update` takes their sum.
struct Kernels {
  Runner* step = nullptr;
  Runner* update = nullptr;
  Team* team = nullptr;
  Watcher watcher;  // of `step`
};

// All that it is given must outlive it. The runners have their settings.
class Trainer {
 public:
  Trainer(const Kernels& kernels, Parameters& parameters, const Names& names, const Split& split, Rows rows,
          Plan plan);

  const Place& place() const { return place_; }
  int64_t samples() const { return std::ssize(rows_); }
  int64_t updates() const { return plan_.epochs * ((samples() + plan_.batch - 1) / plan_.batch); }
  bool finished() const { return place_.epoch >= plan_.epochs; }
  bool epoch_is_over() const { return place_.sample == samples(); }
  // This process's samples of the epoch so far.
  const Tally& tally() const { return tally_; }
  // The means, over the same samples, of the reports that the step gives at no cost.
  std::map<std::string, double> reports() const;

  // Takes the next batch, and returns whether any process of the team wishes to stop. It gives up if too many
  // samples fail.
  bool step(bool wish_to_stop = false);
  // Enforces the spectral bounds, and returns the whole team's tally. Throws ConvergenceError as `verify`
  // does.
  Tally finish_epoch();
  // Goes on to the next epoch, and does nothing else.
  void rewind();
  // If a weight is not finite, falls back and throws ConvergenceError.
  void verify();
  // Returns to the first weights at which a batch converged since an epoch last ended, or else to earlier
  // such.
  void fall_back();
  // Falls back, and throws ConvergenceError.
  [[noreturn]] void give_up(const std::string& reason, const Tally& tally);

  // Shares its arrays with the trainer. The whole team must call it.
  Checkpoint checkpoint();
  // Throws DataError, and changes nothing, if an array is missing or does not fit.
  void restore(const Checkpoint& checkpoint);

 private:
  void bind_state(Runner& runner);
  void bind_gradients();
  void begin_epoch();
  void keep_fallback();
  int64_t relax(int64_t own_rows, int64_t batch);
  void judge(int64_t batch, int64_t failed);
  void learn(int64_t own_rows);

  Kernels kernels_;
  Parameters* parameters_;
  const Names* names_;
  Rows rows_;
  Plan plan_;
  Share share_;  // of the places in a full batch
  Feeder feeder_;
  Monitor monitor_;
  Runner* optimizer_;
  int lr_slot_;

  Arrays state_;
  Arrays chains_;    // those of state_ that have a row for each place in the batch
  Tensor gradient_;  // all of them end to end, so that a team sums them at once
  Rows order_;
  Place place_;
  Tally tally_;
  std::map<std::string, int> report_slots_;
  std::vector<double> report_sums_;  // by slot
  Checkpoint fallback_;
  bool untried_ = false;  // an epoch has ended, and no batch has converged since
};

}  // namespace settle::train
