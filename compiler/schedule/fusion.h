// Orders the arrays of one task into steps, and fuses those that can share loops.
#pragma once

#include <functional>

#include "compiler/schedule/plan.h"

namespace settle::schedule {

// An array that a task must leave in a buffer.
struct Delivery {
  ir::Array value;
  Buffer* buffer = nullptr;
};

struct Assignment {
  std::vector<Delivery> deliveries;
  // Whether an array comes from outside the task; and if so, its buffer in a layout, or in its own if none is
  // given.
  std::function<bool(ir::Array)> is_supplied;
  std::function<Buffer*(ir::Array, const Layout*)> supply;
  Storage temporaries = Storage::Scratch;
};

std::vector<Step> fuse(Plan& plan, const Assignment& assignment);

}  // namespace settle::schedule
