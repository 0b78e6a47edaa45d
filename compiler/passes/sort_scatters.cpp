// A scatter reads and writes memory at each point, where a sum keeps its total in registers. So the points
// are sorted by their targets, once in a call, and each element sums its own run of them.
#include <algorithm>
#include <array>

#include "compiler/expr/cost.h"
#include "compiler/expr/rewrite.h"
#include "compiler/passes/passes.h"

namespace settle::passes {
namespace {

using namespace ir;

// Positions are kept as Reals, and f32 counts no further.
constexpr int64_t kMostPoints = int64_t{1} << 24;
// Sorting costs about as much as scattering this many samples.
constexpr double kSamplesToRepay = 256;
constexpr int64_t kSamplesInVector = 16;  // fewer take no less time
constexpr int64_t kShortestMeanRun = 2;

// Whether the first axis alone is moved, and in the same way throughout the call.
bool is_sortable(Array array) {
  if (array->kind != ArrayKind::Scatter || !array->per_sample || array->target.size() != array->domain.size())
    return false;
  const Index key = array->target[0];
  std::vector<Index> unmoved = array->target;
  unmoved[0] = axis(*array->context, 0, array->shape[0]);
  return key->axes == 1 && !key->loops && is_identity(unmoved, array->shape) &&
         array->domain[0] >= kShortestMeanRun * array->shape[0] && array->domain[0] <= kMostPoints;
}

// Takes a body from the points' own order to the sorted one, along `position`. What is the same throughout
// the call gets a sorted copy, and the rest is found through the order.
class InSortedOrder : public Rewriter {
 public:
  InSortedOrder(Array sort, Index position) : sort_(sort), position_(position) {}

 private:
  static bool is_worth_copying(const Node& node) { return node.axes == 1 && !node.per_sample && !node.loops; }
  bool enters(const Node& node) const override { return (node.axes & 1U) != 0; }

  Array sorted_copy(Expr e) const {
    const Index point = sorted_point(sort_, axis(*e->context, 0, sort_->domain[0]));
    return map(sort_->domain, substitute_axes(e, std::array{point}));
  }

  Index rewrite(Index index) override {
    if (index->op == IndexOp::Axis) return sorted_point(sort_, position_);
    if (index->op != IndexOp::Lookup || !is_worth_copying(*index)) return Rewriter::rewrite(index);
    return lookup(sorted_copy(read(index->table, index->operands)), {position_}, index->high + 1);
  }

  Expr rewrite(Expr e) override {
    return is_worth_copying(*e) ? read(sorted_copy(e), {position_}) : Rewriter::rewrite(e);
  }

  Array sort_;
  Index position_;
};

class ScatterSorter : public Rewriter {
 public:
  ScatterSorter(const Graph& graph, int64_t batch) {
    for_each_execution(graph, [&](Array array, double times) {
      if (is_sortable(array)) samples_[array->target[0]] += times * double(std::max(batch, kSamplesInVector));
    });
  }

 private:
  Array rewrite(Array array) override {
    if (!is_sortable(array) || samples_[array->target[0]] < kSamplesToRepay) return Rewriter::rewrite(array);
    const int64_t points = array->domain[0];
    const Array sort = sort_by((*this)(array->target[0]), points, array->shape[0]);
    const Index position = axis(*array->context, int(array->shape.size()), points);
    return sum_of_runs(array->shape, sort, InSortedOrder(sort, position)((*this)(array->body)));
  }

  std::unordered_map<Index, double> samples_;  // that are scattered by each key, over all steps
};

}  // namespace

Graph sort_scatters(const Graph& graph, int64_t batch) { return ScatterSorter(graph, batch)(graph); }

}  // namespace settle::passes
