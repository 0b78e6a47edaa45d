#include <algorithm>
#include <utility>

#include "compiler/passes/passes.h"
#include "compiler/passes/readers.h"

namespace settle::passes {
namespace {

using namespace ir;

// Maps within maps stop here, so that no expression is too deep to walk.
constexpr int kLongestChain = 16;

class Inliner : public Rewriter {
 public:
  explicit Inliner(const Graph& graph) : readers_(count_readers(graph)) {
    std::unordered_map<Array, int> chains;
    for (Array array : reachable(graph)) {
      if (array->kind != ArrayKind::Map || readers_[array] != 1) continue;
      int longest = 0;
      for (Array operand : arrays_read(array)) longest = std::max(longest, chains[operand]);
      if (longest < kLongestChain) {
        chains[array] = longest + 1;
      } else {
        ++readers_[array];
      }
    }
  }

 private:
  Array rewrite(Array array) override {
    const Array outer = std::exchange(reader_, array);
    const Array rewritten = Rewriter::rewrite(array);
    reader_ = outer;
    return rewritten;
  }

  // A map moves only to where it is worked out just as often.
  Expr rewrite(Expr e) override {
    const Array array = e->array;
    if (!array || array->kind != ArrayKind::Map || readers_[array] != 1) return Rewriter::rewrite(e);
    const bool is_as_often = are_distinct_axes(e->indices) && e->axes == first_axes(reader_->domain.size()) &&
                             array->loops == reader_->loops && array->per_sample == reader_->body->per_sample;
    if (!is_as_often) return Rewriter::rewrite(e);
    const Array outer = std::exchange(reader_, array);
    const Expr body = (*this)(array->body);
    reader_ = outer;
    return substitute_axes(body, e->indices);
  }

  std::unordered_map<Array, int> readers_;
  Array reader_;
};

}  // namespace

Graph inline_maps(const Graph& graph) { return Inliner(graph)(graph); }

}  // namespace settle::passes
