// Turns expressions into instructions of the loop IR, at one point of a nest of loops.
#pragma once

#include <functional>
#include <map>
#include <unordered_map>

#include "compiler/loops/builder.h"
#include "compiler/schedule/plan.h"

namespace settle::schedule {

using loops::Value;

// base + offset. Keeping the offset apart lets unrolled copies share one address. It never crosses a block.
struct Coordinate {
  Value base = -1;
  int64_t offset = 0;
};

// Where a function finds what its expressions name.
struct Environment {
  std::function<Value(const Buffer*)> pointer;
  std::function<Value(ir::Index)>
      scalar_index;  // for an index that names no axis; -1 to work it out in place
};

Value rounded_up(loops::Builder& b, Value value, int64_t multiple);

// The offset of an element in a buffer.
Value offset_in(loops::Builder& b, const Layout& layout, const PerDimension<Coordinate>& at);

// Loads that the points of one block can share. It must not outlive a store or the block.
using LoadCache = std::map<std::tuple<Value, Value, int>, Value>;

class Evaluator {
 public:
  Evaluator(loops::Builder& builder, const Environment& environment,
            std::function<const Buffer*(ir::Expr)> source, PerDimension<Coordinate> point, int vector,
            int lanes, LoadCache& loads);

  // A Real, or a Bool for a truth value. It is a scalar unless it varies along the vector.
  Value value(ir::Expr e);
  Value real(ir::Expr e);
  Value index(ir::Index i);
  Value clamped(ir::Index i, int64_t extent);
  // total + e, with the last product fused in.
  Value add_to(Value total, ir::Expr e, double coefficient = 1);

  // Takes `value` as what any read of the array gives here.
  void define(ir::Array array, Value value) { defined_[array] = value; }

  // The lanes from here to this extent are the only ones that matter.
  void set_extent(Value extent) { extent_ = extent; }

  Value load(const Buffer& buffer, std::span<const ir::Index> subscripts);
  void prefetch(ir::Expr read);
  void store(Value value, const Buffer& buffer, std::span<const ir::Index> subscripts);

 private:
  bool moves(ir::Index i) const { return lanes_ > 1 && vector_ != kRow && (i->axes >> vector_ & 1U) != 0; }
  Value at(Coordinate c) { return b_.add(c.base, c.offset); }
  Coordinate first_lane(ir::Index i);
  Value address(const Layout& layout, std::span<const ir::Index> subscripts);
  Value lanes_left(const Layout& layout, std::span<const ir::Index> subscripts);
  Value gather(const Buffer& buffer, std::span<const ir::Index> subscripts);
  Value truth(ir::Expr e);
  Value compute(ir::Expr e);
  Value sum(ir::Expr e);
  Value product(std::vector<ir::Expr> factors);
  Value power(Value base, ir::Rational exponent);

  loops::Builder& b_;
  const Environment& environment_;
  std::function<const Buffer*(ir::Expr)> source_;
  PerDimension<Coordinate> point_;
  int vector_;
  int lanes_;
  Value extent_ = -1;
  LoadCache& loads_;
  std::unordered_map<ir::Array, Value> defined_;
  std::unordered_map<ir::Expr, Value> values_;
};

}  // namespace settle::schedule
