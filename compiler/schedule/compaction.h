// In a loop that runs to a tolerance, samples that are done leave their tile, so that the rest cost less.
#pragma once

#include <functional>

#include "compiler/schedule/evaluator.h"

namespace settle::schedule {

// How many of the first `rows` flags are not 0.
Value count_active(loops::Builder& b, Value flags, Value rows);

// Made before the loop.
class Compaction {
 public:
  // Exchanges two samples of one buffer.
  using Swap = std::function<void(const Buffer& buffer, Value one, Value other)>;

  // `rows` is the variable that holds how many samples the loop works on.
  Compaction(loops::Builder& builder, const Plan& plan, const Repeat& repeat, Value rows, Swap swap);

  // After a trip: once a whole block can be dropped, moves the `active` samples to the front.
  void compact(Value flags, Value active);
  // After the loop.
  void restore_order();

 private:
  void exchange(Value one, Value other);

  loops::Builder& b_;
  int64_t row_block_;
  Swap swap_;
  std::vector<Buffer*> buffers_;
  Value rows_;
  Value logged_;
  Value log_;  // of the exchanges. Each drops a sample for good, so there are fewer than the tile has rows
};

}  // namespace settle::schedule
