// A group's loops. The reductions of a block leave their results on the stack, and one rolled loop does the
// element-wise work on them, so that costly functions are compiled once and not once for each register.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>
#include <utility>

#include "compiler/expr/cost.h"
#include "compiler/expr/rewrite.h"
#include "compiler/schedule/emit_reduction.h"

namespace settle::schedule {
namespace {

using L = loops::Op;

class GroupEmitter {
 public:
  GroupEmitter(const Group& group, const Policy& policy)
      : group_(group),
        policy_(policy),
        rank_(int(group.shape.size())),
        routine_(group.reductions.empty() ? "map" : "reduce"),
        b_(routine_.b),
        vector_(policy.layout(group.shape, group.per_sample).fastest),
        lanes_(std::ranges::all_of(group.stores, [&](const Store& s) { return is_contiguous(s); })
                   ? policy.lanes(group.shape, group.per_sample)
                   : 1),
        span_(rank_, 1),
        corner_(rank_, {b_.integer(0)}),
        origin_(corner_),
        point_(corner_) {
    choose_blocks();
  }

  Routine run() {
    if (group_.cleared) clear(*group_.cleared);
    for (size_t k = 0; k < group_.reductions.size(); ++k) results_.push_back(b_.allocate(block_.size));
    walk_blocks(0);
    const bool is_divided = !group_.per_sample && rank_ > 0 && !group_.cleared;
    return routine_.finish(comment(), is_divided ? divide_up(group_.shape[0], span_[0]) : 1, cycles());
  }

 private:
  bool is_contiguous(const Store& store) const {
    const Layout& layout = store.buffer->layout;
    return vector_ == kRow ? layout.fastest == kRow
                           : access_along(store.subscripts, layout.shape, vector_) == Access::Contiguous;
  }

  void choose_blocks() {
    for (int d = group_.per_sample ? kRow : 0; d < rank_; ++d) order_.push_back(d);
    span_[vector_] = policy_.lanes(group_.shape, group_.per_sample);
    if (group_.per_sample && policy_.sample_lanes) span_[kRow] = policy_.row_block;
    if (group_.reductions.empty()) return;

    for (const Reduction& reduction : group_.reductions) {
      for (int d : order_) span_[d] = std::max(span_[d], reduction.tiling.reach(d));
      takes_single_samples_ |= group_.per_sample && reduction.tiling.skipping;
    }
    // A panel of weights stays in cache while the samples pass it.
    if (group_.per_sample && !policy_.sample_lanes) std::ranges::rotate(order_, order_.begin() + 1);
    block_.strides = {size_t(rank_), {}};
    block_.strides[vector_].step = 1;
    block_.size = span_[vector_];
    for (int d : order_) {
      if (d != vector_) block_.strides[d].step = std::exchange(block_.size, block_.size * span_[d]);
    }
    block_.shape = group_.shape;
    block_.per_sample = group_.per_sample;
  }

  Value extent(int d) {
    if (d != kRow) return b_.integer(group_.shape[d]);
    return takes_single_samples_ ? routine_.end : rounded_up(b_, routine_.end, policy_.row_block);
  }
  bool is_ragged(int d) const { return d == kRow ? takes_single_samples_ : group_.shape[d] % span_[d] != 0; }
  static const char* name(int d) { return d == kRow ? "sample" : "i"; }

  void clear(const Buffer& buffer) {
    const int lanes = policy_.options.lanes();
    const Value size = buffer.layout.per_sample ? b_.multiply(extent(kRow), buffer.layout.size)
                                                : b_.integer(buffer.layout.size);
    b_.loop(b_.integer(0), size, lanes, "i", [&](Value i) {
      b_.store(b_.real(0, lanes), routine_.environment.pointer(&buffer), i,
               lanes > 1 ? b_.subtract(size, i) : -1);
    });
  }

  void walk_blocks(size_t level) {
    if (level == order_.size()) {
      prefetch_outputs();
      for (size_t k = 0; k < group_.reductions.size(); ++k) reduce(k);
      return walk_elements(0);
    }
    const int d = order_[level];
    const bool is_divided = level == 0 && !group_.per_sample && !group_.cleared;
    b_.loop(is_divided ? b_.multiply(routine_.first, span_[d]) : b_.integer(0),
            is_divided ? b_.multiply(routine_.end, span_[d]) : extent(d), span_[d], name(d),
            [&](Value start) {
              corner_[d] = origin_[d] = {start};
              // The last block is moved back to fit, and works some results out again.
              if (d != kRow && is_ragged(d) && (d != vector_ || policy_.options.lanes() == 1))
                origin_[d] = {b_.min(start, b_.integer(group_.shape[d] - span_[d]))};
              walk_blocks(level + 1);
            });
  }

  // What an optimiser updates is seldom in cache, and the reduction before it leaves time to fetch it.
  void prefetch_outputs() {
    if (group_.reductions.empty() || !group_.reductions[0].array->over_batch || lanes_ == 1 || rank_ < 2)
      return;
    const int64_t line = 64 / policy_.options.real_bytes;
    b_.loop(b_.integer(0), b_.integer(span_[rank_ - 2]), 1, "i", [&](Value row) {
      PerDimension<Coordinate> at = origin_;
      at[rank_ - 2].base = b_.add(at[rank_ - 2].base, row);
      for (const auto& [array, buffer] : group_.sources) {
        if (buffer->storage != Storage::External || buffer->layout.shape != group_.shape) continue;
        for (at[vector_].offset = 0; at[vector_].offset < span_[vector_]; at[vector_].offset += line) {
          b_.prefetch(routine_.environment.pointer(buffer), offset_in(b_, buffer->layout, at));
        }
      }
    });
  }

  // The place of an element among the results of its block.
  Value result_offset(PerDimension<Coordinate> at) {
    for (int d : order_) at[d].base = b_.subtract(at[d].base, origin_[d].base);
    return offset_in(b_, block_, at);
  }

  void reduce(size_t which) {
    const Reduction& reduction = group_.reductions[which];
    const std::optional<Skipping>& skipping = reduction.tiling.skipping;
    if (!skipping) return cover(which, 0, origin_, -1);
    b_.loop(b_.integer(0), b_.integer(block_.size), reduction.tiling.lanes, "i",
            [&](Value i) { b_.store(b_.real(0, reduction.tiling.lanes), results_[which], i); });
    b_.loop(b_.integer(0), count_of_steps(routine_, reduction.array), skipping->stretch, "stretch",
            [&](Value stretch) { cover(which, 0, origin_, stretch); });
  }

  // Covers the block with the reduction's own, which can be smaller.
  void cover(size_t which, size_t level, PerDimension<Coordinate> corner, Value stretch) {
    const Reduction& reduction = group_.reductions[which];
    if (level == order_.size()) {
      const auto offset = [&](const PerDimension<int64_t>& place) {
        PerDimension<Coordinate> at = corner;
        for (int d : order_) at[d].offset += place[d];
        return result_offset(at);
      };
      return emit_reduction(routine_, group_, reduction, corner, {results_[which], offset}, stretch);
    }
    const int d = order_[level];
    if (reduction.tiling.span(d) == span_[d]) return cover(which, level + 1, corner, stretch);
    b_.loop(corner[d].base, end_of_block(d), reduction.tiling.span(d), name(d), [&](Value start) {
      corner[d] = {start};
      cover(which, level + 1, corner, stretch);
    });
  }

  Value end_of_block(int d) {
    const Value end = b_.add(corner_[d].base, span_[d]);
    return is_ragged(d) ? b_.min(end, extent(d)) : end;
  }

  void walk_elements(size_t level) {
    LoadCache loads;
    if (level == order_.size()) return finish_element(loads);
    // Here the vector's dimension is innermost.
    std::vector<int> order = order_;
    std::erase(order, vector_);
    order.push_back(vector_);
    const int d = order[level];
    const int64_t step = d == vector_ ? lanes_ : 1;
    const auto body = [&](Value i) {
      point_[d] = {i};
      walk_elements(level + 1);
    };
    if (span_[d] == step) return body(corner_[d].base);
    // A scatter does little for each vector of samples, so the vectors share the loads of its subscripts.
    // Those outlive the stores, which touch only the samples of one vector.
    if (d == kRow && d == vector_ && group_.cleared && group_.maps.empty()) {
      for (point_[d] = corner_[d]; point_[d].offset < span_[d]; point_[d].offset += step)
        finish_element(loads);
      return;
    }
    b_.loop(corner_[d].base, end_of_block(d), step, name(d), body);
  }

  void finish_element(LoadCache& loads) {
    const auto source = [&](ir::Expr read) { return group_.sources.at(read->array); };
    Evaluator evaluator(b_, routine_.environment, source, point_, vector_, lanes_, loads);
    if (vector_ != kRow && group_.shape[vector_] % lanes_ != 0) evaluator.set_extent(extent(vector_));
    for (size_t k = 0; k < results_.size(); ++k) {
      evaluator.define(group_.reductions[k].array, b_.load(results_[k], result_offset(point_), lanes_));
    }
    for (ir::Array map : group_.maps) evaluator.define(map, evaluator.value(map->body));
    // Every load comes before any store, since a store may replace what the others read.
    std::vector<Value> values;
    values.reserve(group_.stores.size());
    for (const Store& store : group_.stores) {
      values.push_back(store.adds
                           ? evaluator.add_to(evaluator.load(*store.buffer, store.subscripts), store.value)
                           : evaluator.real(store.value));
    }
    for (size_t k = 0; k < values.size(); ++k)
      evaluator.store(values[k], *group_.stores[k].buffer, group_.stores[k].subscripts);
  }

  double cycles() const {
    double work = 2 * double(group_.stores.size());
    for (ir::Array map : group_.maps) {
      for (ir::Expr e : ir::subexpressions(map->body)) work += ir::operation_weight(e);
    }
    double total = work * double(ir::element_count(group_.shape)) / lanes_;
    for (const Reduction& reduction : group_.reductions) total += reduction.tiling.cycles;
    return total;
  }

  std::string comment() const {
    std::vector<std::string> names;
    std::set<int> lines;
    for (const Store& store : group_.stores) names.push_back(store.buffer->name);
    for (ir::Array map : group_.maps) {
      if (const ir::Origin* origin = map->context->origin(map); origin && origin->line > 0)
        lines.insert(origin->line);
    }
    for (const Reduction& reduction : group_.reductions) {
      if (const ir::Origin* origin = reduction.array->context->origin(reduction.array);
          origin && origin->line > 0)
        lines.insert(origin->line);
    }
    return fmt::format("{}{}", fmt::join(names, ", "),
                       lines.empty() ? "" : fmt::format(" (line {})", fmt::join(lines, ", ")));
  }

  const Group& group_;
  const Policy& policy_;
  int rank_;
  RoutineBuilder routine_;
  loops::Builder& b_;
  int vector_;
  int lanes_;
  bool takes_single_samples_ = false;  // so it needs no whole blocks of them
  std::vector<int> order_;             // of the loops over blocks, outermost first
  PerDimension<int64_t> span_;         // of a block
  Layout block_;                       // of a reduction's results
  std::vector<Value> results_;         // for each reduction
  PerDimension<Coordinate> corner_;    // the first element that the block stores
  PerDimension<Coordinate> origin_;    // the first that it works out
  PerDimension<Coordinate> point_;
};

}  // namespace

Routine emit_group(const Group& group, const Policy& policy) { return GroupEmitter(group, policy).run(); }

}  // namespace settle::schedule
