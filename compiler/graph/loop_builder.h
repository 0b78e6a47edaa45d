// Builds an ir::Loop one carry at a time.
#pragma once

#include "compiler/expr/build.h"

namespace settle::graph {

class LoopBuilder {
 public:
  LoopBuilder(ir::Context& context, int depth) : context_(context), depth_(depth) {}

  ir::Index counter() const { return ir::counter(context_, depth_); }

  // Adds a carry, which keeps its value until it is `set`, and gives its value within the loop.
  ir::Array carry(ir::Array initial) {
    const ir::Array current = ir::carried(context_, depth_, int(carries_.size()), initial->shape);
    carries_.push_back({initial, current, {}});
    return current;
  }
  ir::Array scalar(double initial) { return carry(ir::filled(context_, {}, initial)); }

  void set(ir::Array current, ir::Array next, std::vector<ir::Index> position = {}) {
    carries_[current->slot].next = next;
    carries_[current->slot].position = std::move(position);
  }
  void set(ir::Array current, ir::Expr next) { set(current, ir::map(current->shape, next)); }

  void finish(ir::Expr trips, ir::Array active = {}) {
    loop_ = ir::loop(depth_, trips, carries_, active ? active->slot : -1);
  }
  // The value of a carry after the loop, once that is finished.
  ir::Array result(ir::Array current) const { return ir::result(loop_, current->slot); }

 private:
  ir::Context& context_;
  int depth_;
  std::vector<ir::Carry> carries_;
  ir::Loop loop_;
};

}  // namespace settle::graph
