#include <set>

#include "compiler/expr/rewrite.h"
#include "compiler/passes/passes.h"

namespace settle::passes {
namespace {

using namespace ir;

class Forwarder : public Rewriter {
  Loop rewrite(Loop original) override {
    const Loop old = Rewriter::rewrite(original);
    if (old->active >= 0) return old;
    Context& context = *old->context;
    std::unordered_map<Array, Array> firsts;
    std::unordered_map<Array, Array> nexts;
    for (int slot = 0; slot < std::ssize(old->carries); ++slot) {
      const Carry& carry = old->carries[slot];
      firsts[carried(old, slot)] = carry.initial;
      // The whole of such a carry's next value is nowhere in the body, so it must match nothing.
      const Array unknown = variable(context, "unknown", Role::State, carry.initial->shape, true);
      nexts[carried(old, slot)] = carry.position.empty() ? carry.next : unknown;
    }
    const Index trip = counter(context, old->depth);
    Substitution on_first_trip(std::move(firsts), {{trip, index(context, 0)}});
    Substitution on_next_trip(std::move(nexts), {{trip, trip + 1}});

    const std::vector<Array> body = loop_body(old);
    const std::set<Array> is_in_body(body.begin(), body.end());
    std::vector<Carry> carries = old->carries;
    std::unordered_map<Array, Array> reused;
    for (Array array : body) {
      const bool is_candidate =
          array->kind == ArrayKind::Reduce && array->per_sample && array->loops >> old->depth == 1;
      if (!is_candidate || !is_in_body.contains(on_next_trip(array))) continue;
      reused[array] = carried(context, old->depth, int(carries.size()), array->shape);
      carries.push_back({on_first_trip(array), on_next_trip(array), {}});
    }
    if (reused.empty()) return old;
    Reuser reuse(std::move(reused), old->depth);
    for (Carry& carry : carries) carry.next = reuse(carry.next);
    return loop(old->depth, old->trips, std::move(carries));
  }

  class Reuser : public Rewriter {
   public:
    Reuser(std::unordered_map<Array, Array> reused, int depth) : reused_(std::move(reused)), depth_(depth) {}

   private:
    bool enters(const Node& node) const override { return (node.loops >> depth_ & 1U) != 0; }
    Array rewrite(Array array) override {
      return reused_.contains(array) ? reused_[array] : Rewriter::rewrite(array);
    }

    std::unordered_map<Array, Array> reused_;
    int depth_;
  };
};

}  // namespace

Graph carry_forward(const Graph& graph) { return trim_loops(Forwarder()(graph)); }

}  // namespace settle::passes
