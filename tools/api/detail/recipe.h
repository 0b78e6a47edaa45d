// The choices that make a training run, from the caller, the run that is resumed, and the program, in that
// order.
#pragma once

#include "runtime/train/trainer.h"
#include "tools/api/detail/engine.h"

namespace settle::detail {

struct Recipe {
  train::Plan plan;
  int64_t validation = 0;
  std::optional<train::Checkpoint> resumed;
  data::Metadata run;  // for checkpoints
};

// Throws UsageError for an option out of range, and DataError for a checkpoint of another run.
Recipe make_recipe(const Engine& engine, const Dataset& data, const FitOptions& options);

}  // namespace settle::detail
