#include <algorithm>
#include <map>
#include <set>

#include "compiler/expr/rewrite.h"
#include "compiler/passes/passes.h"

namespace settle::passes {
namespace {

using namespace ir;

// A difference spreads by one layer in each round, and a deep network would take its depth squared to work
// through. So in the end, carries are taken to change, and later still to differ.
constexpr int kRoundsForConstants = 16;
constexpr int kRoundsForEquals = 32;

// For each carry, its initial value if it never changes, or else the first carry that it always equals.
// It starts by assuming that nothing changes, and splits classes until one trip bears the assumption out.
std::vector<Array> stand_ins(Loop loop) {
  std::vector<Array> assumed;
  assumed.reserve(loop->carries.size());
  for (const Carry& carry : loop->carries) assumed.push_back(carry.initial);
  for (int round = 0;; ++round) {
    std::unordered_map<Array, Array> values;
    for (int slot = 0; slot < std::ssize(assumed); ++slot) values[carried(loop, slot)] = assumed[slot];
    Substitution assume(std::move(values));
    std::map<std::pair<Array, Array>, Array> classes;
    std::vector<Array> refined;
    for (int slot = 0; slot < std::ssize(assumed); ++slot) {
      const Carry& carry = loop->carries[slot];
      const Array next = assume(carry.next);
      const bool can_stand_in = carry.position.empty() && slot != loop->active;
      const bool is_plainly_constant = carry.next == carry.initial || carry.next == carried(loop, slot);
      const bool seems_constant = assumed[slot] == carry.initial && next == carry.initial;
      if (can_stand_in && (round < kRoundsForConstants ? seems_constant : is_plainly_constant)) {
        refined.push_back(carry.initial);
      } else if (!can_stand_in || round >= kRoundsForEquals) {
        refined.push_back(carried(loop, slot));
      } else {
        refined.push_back(classes.try_emplace({assumed[slot], next}, carried(loop, slot)).first->second);
      }
    }
    if (refined == assumed) return assumed;
    assumed = std::move(refined);
  }
}

bool is_carry_of(Array array, Loop loop) {
  return array->kind == ArrayKind::Carried && array->depth == loop->depth;
}

// Leaves the carries that it makes needless in place, but unread.
class Simplifier : public Rewriter {
  Array rewrite(Array array) override {
    if (!array->loop) return Rewriter::rewrite(array);
    const Loop loop = (*this)(array->loop);
    if (!ends_.contains(loop)) ends_[loop] = ends_of(loop);
    return ends_[loop][array->slot];
  }

  static std::vector<Array> ends_of(Loop old) {
    std::vector<Array> ends = stand_ins(old);
    std::unordered_map<Array, Array> values;
    for (int slot = 0; slot < std::ssize(ends); ++slot) values[carried(old, slot)] = ends[slot];
    Substitution simplify(std::move(values));
    std::vector<Carry> carries = old->carries;
    for (Carry& carry : carries) carry.next = simplify(carry.next);
    const Loop simpler = loop(old->depth, old->trips, carries, old->active);

    const bool surely_runs = old->trips->op == Op::Constant && old->trips->value > 0 && old->active < 0;
    for (Array& end : ends) {
      if (!is_carry_of(end, old)) continue;
      const Carry& carry = carries[end->slot];
      const bool is_invariant = carry.position.empty() && carry.next->loops >> old->depth == 0;
      end = surely_runs && is_invariant ? carry.next : result(simpler, end->slot);
    }
    return ends;
  }

  std::unordered_map<Loop, std::vector<Array>> ends_;
};

class Pruner : public Rewriter {
 public:
  explicit Pruner(const Graph& graph) {
    for (Array array : reachable(graph)) {
      if (array->loop) live_[array->loop].insert(array->slot);
    }
    for (auto& [loop, slots] : live_) add_needed(loop, slots);
  }

 private:
  static void add_needed(Loop loop, std::set<int>& slots) {
    if (loop->active >= 0) slots.insert(loop->active);
    std::vector<int> pending(slots.begin(), slots.end());
    std::set<Array> seen;
    while (!pending.empty()) {
      const Array next = loop->carries[pending.back()].next;
      pending.pop_back();
      const auto enters = [&](Array array) {
        return (array->loops >> loop->depth & 1U) && !seen.contains(array);
      };
      for (Array array : reachable(std::span(&next, 1), enters)) {
        seen.insert(array);
        if (is_carry_of(array, loop) && slots.insert(array->slot).second) pending.push_back(array->slot);
      }
    }
  }

  int new_slot(Loop loop, int slot) {
    return int(std::distance(live_[loop].begin(), live_[loop].find(slot)));
  }

  Array rewrite(Array array) override {
    return array->loop ? result((*this)(array->loop), new_slot(array->loop, array->slot))
                       : Rewriter::rewrite(array);
  }

  Loop rewrite(Loop old) override {
    std::unordered_map<Array, Array> renamed;
    std::vector<Carry> carries;
    for (int slot : live_[old]) {
      const Carry& carry = old->carries[slot];
      renamed[carried(old, slot)] =
          carried(*old->context, old->depth, int(carries.size()), carry.initial->shape);
      carries.push_back({(*this)(carry.initial), (*this)(carry.next), carry.position});
    }
    Substitution rename(std::move(renamed));
    for (Carry& carry : carries) carry.next = rename(carry.next);
    return loop(old->depth, old->trips, std::move(carries),
                old->active < 0 ? -1 : new_slot(old, old->active));
  }

  std::unordered_map<Loop, std::set<int>> live_;
};

}  // namespace

bool same_outputs(const Graph& a, const Graph& b) {
  return std::ranges::equal(a.outputs, b.outputs, {}, &Output::value, &Output::value);
}

Graph trim_loops(const Graph& graph) {
  // A carry that one loop drops can be all that kept a carry of an earlier or an inner loop alive.
  for (Graph trimmed = Simplifier()(graph);;) {
    Graph pruned = Pruner(trimmed)(trimmed);
    if (same_outputs(pruned, trimmed)) return pruned;
    trimmed = std::move(pruned);
  }
}

}  // namespace settle::passes
