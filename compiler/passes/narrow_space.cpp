// The Gram rewrite. A wide carry x that is only ever updated as
//
//     x <- a x + (arrays that the loop does not change) + W n
//
// stays within the span of those arrays and of W's columns, so the loop can carry its coordinates there. A
// product U x then needs U W, which is worked out once. It is exact for any damping a.
#include <map>
#include <set>

#include "compiler/expr/cost.h"
#include "compiler/passes/contraction.h"
#include "compiler/passes/passes.h"

namespace settle::passes {
namespace {

using namespace ir;

// The sum of basis * coordinate. A basis is an invariant in the wide axes 0..rank-1, or a matrix in those and
// in narrow axes after them, over which the product is summed; or else it is the read of a wide carry.
using Combination = std::map<Expr, Expr>;

void add_to(Combination& total, Expr scale, const Combination& terms) {
  for (const auto& [basis, coordinate] : terms) {
    const auto [term, is_new] = total.try_emplace(basis, scale * coordinate);
    if (!is_new) term->second = term->second + scale * coordinate;
  }
}

std::vector<Index> narrow_axes(Expr basis, size_t rank) {
  std::vector<Index> narrow = free_axes(basis);
  std::erase_if(narrow, [&](Index a) { return a->value < int64_t(rank); });
  return narrow;
}

Shape extents_of(const std::vector<Index>& indices) {
  Shape extents;
  for (Index a : indices) extents.push_back(a->high + 1);
  return extents;
}

// Rewrites one loop for the carries of one shape.
class Narrower : public Rewriter {
 public:
  Narrower(Loop loop, Shape shape, std::set<int> wide)
      : loop_(loop),
        context_(*loop->context),
        shape_(std::move(shape)),
        wide_(std::move(wide)),
        carries_(loop->carries) {}

  // Gives the value of each carry after the loop; or nothing, with the carries that stand in the way removed
  // from `wide`.
  std::vector<Array> run(std::set<int>& wide) {
    std::map<int, Combination> updates;
    for (int slot : wide_) {
      if (const auto update = combination(read(carries_[slot].next))) updates[slot] = *update;
    }
    std::erase_if(wide, [&](int slot) { return !updates.contains(slot); });
    if (wide != wide_) return {};

    add_coordinates(updates);
    for (const auto& [slot, update] : updates) {
      Combination next = expanded(update);
      for (const auto& [basis, carry] : coordinates_[slot]) {
        carries_[carry->slot].next =
            as_array(carry->shape, basis, next.contains(basis) ? next[basis] : number(0));
      }
      carries_[slot].next = carries_[slot].initial;
    }
    std::vector<Array> nexts;
    for (Carry& carry : carries_) nexts.push_back(carry.next = (*this)(carry.next));
    for (Array array : reachable(nexts, [&](Array a) { return enters(*a); })) {
      if (is_wide(array)) wide.erase(array->slot);
    }
    return wide == wide_ ? ends() : std::vector<Array>{};
  }

 private:
  Expr number(double value) const { return constant(context_, value); }
  bool enters(const Node& node) const override { return (node.loops >> loop_->depth & 1U) != 0; }
  bool is_wide(Array array) const {
    return array && array->kind == ArrayKind::Carried && array->depth == loop_->depth &&
           wide_.contains(array->slot);
  }

  std::optional<Combination> combination(Expr e) {
    if (!combinations_.contains(e)) combinations_[e] = find_combination(e);
    return combinations_[e];
  }

  std::optional<Combination> find_combination(Expr e) {
    if (!enters(*e)) return is_constant(e, 0) ? Combination{} : Combination{{e, number(1)}};
    Combination total;
    const auto include = [&](Expr scale, Expr term) {
      const auto terms = combination(term);
      if (terms) add_to(total, scale, *terms);
      return terms.has_value();
    };
    if (e->op == Op::Add) {
      include(number(e->value), number(e->value == 0 ? 0 : 1));
      for (size_t k = 0; k < e->operands.size(); ++k) {
        if (!include(number(e->coefficients[k]), e->operands[k])) return std::nullopt;
      }
      return total;
    }
    if (e->op == Op::Multiply) {
      const Contraction all{{}, e->operands};
      const Expr scale = all.product([](Expr factor) { return !factor->axes; });
      const Expr rest = all.product([](Expr factor) { return factor->axes != 0; });
      return rest != e && include(scale, rest) ? std::optional(total) : std::nullopt;
    }
    if (e->op != Op::Read || !is_identity(e->indices, shape_) || e->array->shape != shape_)
      return std::nullopt;
    if (is_wide(e->array)) return Combination{{e, number(1)}};
    if (e->array->kind == ArrayKind::Map) return combination(e->array->body);
    const auto up = open_contraction(e, int(shape_.size()));
    if (!up || !is_matrix(*up, shape_.size())) return std::nullopt;
    return Combination{{up->shared_part(), up->sample_part()}};
  }

  // Whether a contraction is a fixed matrix times a vector.
  bool is_matrix(const Contraction& c, size_t rank) const {
    const Expr matrix = c.shared_part();
    return !enters(*matrix) && !names_first(c.sample_part(), rank) && narrow_axes(matrix, rank) == c.over;
  }

  Array as_array(const Shape& shape, Expr basis, Expr coordinate) const {
    std::vector<Index> closing(kMaxAxes);
    int position = 0;
    for (Index a : narrow_axes(basis, shape_.size()))
      closing[a->value] = axis(context_, position++, a->high + 1);
    return map(shape, substitute_axes(coordinate, closing));
  }

  // Each wide carry gets a coordinate on every basis; trim_loops drops those that stay 0.
  void add_coordinates(const std::map<int, Combination>& updates) {
    std::set<Expr> bases;
    for (const auto& [slot, update] : updates) {
      if (const Expr start = read(carries_[slot].initial); !is_constant(start, 0)) bases.insert(start);
      for (const auto& [basis, coordinate] : update) {
        if (!is_wide(basis->array)) bases.insert(basis);
      }
    }
    for (int slot : wide_) {
      for (Expr basis : bases) {
        const Shape shape = extents_of(narrow_axes(basis, shape_.size()));
        const Array carry = coordinates_[slot][basis] =
            carried(context_, loop_->depth, int(carries_.size()), shape);
        carries_.push_back(
            {filled(context_, shape, basis == read(carries_[slot].initial) ? 1 : 0), carry, {}});
      }
    }
  }

  // The same combination, with each wide carry replaced by its coordinates.
  Combination expanded(const Combination& terms) {
    Combination total;
    for (const auto& [basis, scale] : terms) {
      if (!is_wide(basis->array)) {
        add_to(total, number(1), {{basis, scale}});
        continue;
      }
      for (const auto& [own_basis, carry] : coordinates_[basis->array->slot]) {
        add_to(total, scale, {{own_basis, read(carry, narrow_axes(own_basis, shape_.size()))}});
      }
    }
    return total;
  }

  // Replaces U x. The kept axes of the sum are moved out of the way of the wide and the narrow ones.
  Array rewrite(Array array) override {
    constexpr int kKept = kMaxAxes / 2;
    if (array->kind != ArrayKind::Reduce) return Rewriter::rewrite(array);
    const auto down = open_contraction(read(array, axes(context_, array->shape, kKept)), 0);
    if (!down || down->over != axes(context_, shape_) || enters(*down->shared_part()) ||
        down->sample_part()->axes != first_axes(shape_.size())) {
      return Rewriter::rewrite(array);
    }
    const auto terms = combination(down->sample_part());
    if (!terms ||
        std::ranges::none_of(*terms, [&](const auto& term) { return is_wide(term.first->array); })) {
      return Rewriter::rewrite(array);
    }
    Expr total = number(0);
    for (const auto& [basis, coordinate] : expanded(*terms)) {
      const Expr product = sum(down->over, down->shared_part() * basis);
      total = total + sum(narrow_axes(basis, shape_.size()), product * (*this)(coordinate));
    }
    std::vector<Index> back(kKept);
    std::ranges::copy(axes(context_, array->shape), std::back_inserter(back));
    return map(array->shape, substitute_axes(total, back));
  }

  std::vector<Array> ends() {
    const Loop narrow = loop(loop_->depth, loop_->trips, carries_);
    std::vector<Array> values;
    for (int slot = 0; slot < std::ssize(loop_->carries); ++slot) {
      Expr total = number(0);
      for (const auto& [basis, carry] : coordinates_[slot]) {
        const std::vector<Index> over = narrow_axes(basis, shape_.size());
        total = total + sum(over, basis * read(result(narrow, carry->slot), over));
      }
      values.push_back(wide_.contains(slot) ? map(shape_, total) : result(narrow, slot));
    }
    return values;
  }

  Loop loop_;
  Context& context_;
  Shape shape_;
  std::set<int> wide_;
  std::vector<Carry> carries_;
  std::map<int, std::map<Expr, Array>> coordinates_;
  std::unordered_map<Expr, std::optional<Combination>> combinations_;
};

// The work of a loop and of all its results.
double work_of(const Graph& graph, const std::vector<Array>& ends, int64_t batch) {
  Graph part{graph.context};
  for (Array end : ends) part.outputs.push_back({"", end});
  return count_operations(trim_loops(part), batch);
}

class LoopNarrower : public Rewriter {
 public:
  LoopNarrower(const Graph& graph, int64_t batch) : graph_(graph), batch_(batch) {}

 private:
  Array rewrite(Array array) override {
    if (!array->loop) return Rewriter::rewrite(array);
    const Loop loop = (*this)(array->loop);
    if (!ends_.contains(loop)) ends_[loop] = best_ends(loop);
    return ends_[loop][array->slot];
  }

  std::vector<Array> best_ends(Loop loop) {
    std::vector<Array> ends;
    std::map<Shape, std::set<int>> candidates;
    for (int slot = 0; slot < std::ssize(loop->carries); ++slot) {
      const Carry& carry = loop->carries[slot];
      ends.push_back(result(loop, slot));
      // A test of convergence reads the wide array itself.
      const bool may_narrow = loop->active < 0 && carry.position.empty() && !carry.initial->shape.empty();
      if (may_narrow) candidates[carry.initial->shape].insert(slot);
    }
    for (auto& [shape, wide] : candidates) {
      std::vector<Array> narrowed;
      while (narrowed.empty() && !wide.empty()) narrowed = Narrower(loop, shape, wide).run(wide);
      // Carries of other shapes may gain too, in the loop that this leaves.
      if (!narrowed.empty() && work_of(graph_, narrowed, batch_) < 0.9 * work_of(graph_, ends, batch_)) {
        for (Array& end : narrowed) end = (*this)(end);
        return narrowed;
      }
    }
    return ends;
  }

  const Graph& graph_;
  int64_t batch_;
  std::unordered_map<Loop, std::vector<Array>> ends_;
};

}  // namespace

Graph iterate_in_narrow_space(const Graph& graph, int64_t batch) {
  return trim_loops(LoopNarrower(graph, batch)(graph));
}

}  // namespace settle::passes
