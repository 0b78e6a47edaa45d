#include <algorithm>

#include "compiler/expr/rewrite.h"
#include "compiler/passes/passes.h"

namespace settle::passes {
namespace {

using namespace ir;

// Past these, the first trips are too small a share of the work to repay the longer compile.
constexpr double kMostTrips = 8;
constexpr double kMostArrays = 400;

bool is_short(Loop loop) {
  if (loop->trips->op != Op::Constant || loop->active >= 0) return false;
  const double trips = loop->trips->value;
  if (std::ranges::any_of(loop->carries, [](const Carry& carry) { return !carry.position.empty(); }))
    return trips == 0;
  return trips <= 1 || (trips <= kMostTrips && trips * double(loop_body(loop).size()) <= kMostArrays);
}

std::vector<Array> unrolled(Loop loop) {
  Context& context = *loop->context;
  std::vector<Array> state;
  for (const Carry& carry : loop->carries) state.push_back(carry.initial);
  for (int64_t trip = 0; trip < int64_t(loop->trips->value); ++trip) {
    std::unordered_map<Array, Array> values;
    for (int slot = 0; slot < std::ssize(state); ++slot) values[carried(loop, slot)] = state[slot];
    Substitution advance(std::move(values), {{counter(context, loop->depth), index(context, trip)}});
    for (size_t slot = 0; slot < state.size(); ++slot) state[slot] = advance(loop->carries[slot].next);
  }
  return state;
}

class Unroller : public Rewriter {
  Array rewrite(Array array) override {
    if (!array->loop) return Rewriter::rewrite(array);
    const Loop loop = (*this)(array->loop);
    auto [ends, is_new] = ends_.try_emplace(loop);
    if (is_new && is_short(loop)) ends->second = unrolled(loop);
    return ends->second.empty() ? result(loop, array->slot) : ends->second[array->slot];
  }

  std::unordered_map<Loop, std::vector<Array>> ends_;
};

}  // namespace

Graph unroll_loops(const Graph& graph) { return Unroller()(graph); }

}  // namespace settle::passes
