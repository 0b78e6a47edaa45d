// Runs a kernel that changes no weights over every sample of a split.
#pragma once

#include "runtime/train/batches.h"
#include "runtime/train/tally.h"

namespace settle::train {

struct EvaluationPlan {
  int64_t batch = 1;
  uint64_t seed = 0;
  bool keep_samples = false;  // give each sample's reports, in place of their mean; not for a team
  Team* team = nullptr;
  Watcher watcher;
};

struct Evaluation {
  Tally tally;
  Arrays reports;  // over all samples, the failed ones too
};

// The runner has its parameters and settings. The result does not depend on the batch.
Evaluation evaluate(Runner& runner, const Names& names, const Split& split, const EvaluationPlan& plan);

}  // namespace settle::train
