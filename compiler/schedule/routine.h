// The small functions that do a task's work: one for each group, copy or sort.
#pragma once

#include "compiler/schedule/evaluator.h"

namespace settle::schedule {

// Its parameters are `first`, `end` and `batch`, then one for each of `arguments`. It works on the samples of
// a tile from 0 to `end`, or on the items from `first` to `end`. Buffers are parameters, so that equal steps
// on different arrays are one function.
struct Routine {
  loops::Function function;
  std::vector<std::variant<const Buffer*, ir::Index>> arguments;
  int64_t items = 1;  // of one over shared arrays
  double cycles = 0;  // likewise
};

class RoutineBuilder {
 public:
  explicit RoutineBuilder(const std::string& name);
  RoutineBuilder(const RoutineBuilder&) = delete;
  RoutineBuilder& operator=(const RoutineBuilder&) = delete;

  loops::Builder b;
  Value first;
  Value end;
  Value batch;
  Environment environment;

  Routine finish(std::string comment, int64_t items, double cycles);

 private:
  Value argument(const std::variant<const Buffer*, ir::Index>& wanted, loops::Kind kind,
                 const std::string& name);

  std::vector<std::variant<const Buffer*, ir::Index>> arguments_;
  std::vector<Value> values_;
};

Routine emit_group(const Group& group, const Policy& policy);
Routine emit_copy(const Copy& copy, const Policy& policy);
Routine emit_sort(const Sort& sort);
// Exchanges samples `first` and `end` of a buffer.
Routine emit_swap(const Buffer& buffer, const Policy& policy);

}  // namespace settle::schedule
