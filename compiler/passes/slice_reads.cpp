#include <algorithm>
#include <bit>
#include <unordered_set>

#include "compiler/expr/rewrite.h"
#include "compiler/passes/passes.h"

namespace settle::passes {
namespace {

using namespace ir;

class Slicer : public Rewriter {
 public:
  explicit Slicer(const Graph& graph) {
    for (Array array : reachable(graph)) {
      for (Expr e : array->body ? subexpressions(array->body) : std::vector<Expr>{}) {
        if (e->op != Op::Equal) continue;
        for (Array compared : arrays_read(e)) {
          if (compared->kind == ArrayKind::Map) compared_.insert(compared);
        }
      }
    }
  }

 private:
  Expr rewrite(Expr e) override {
    const Array array = e->array;
    if (!array || !array->body || array->kind == ArrayKind::Scatter || compared_.contains(array))
      return Rewriter::rewrite(e);
    // The slice must change no more often than the whole array would.
    const auto picks_slice = [&](Index i) { return !i->axes && i->loops; };
    const auto is_plain = [&](Index i) { return !i->axes || i->op == IndexOp::Axis; };
    const bool is_cheaper = std::bit_width(e->loops) == std::bit_width(array->loops);
    if (!is_cheaper || std::ranges::none_of(e->indices, picks_slice) ||
        !std::ranges::all_of(e->indices, is_plain)) {
      return Rewriter::rewrite(e);
    }
    const Shape reduced(array->domain.begin() + std::ssize(array->shape), array->domain.end());
    const std::vector<Index> over = axes(*e->context, reduced, int(std::bit_width(e->axes)));
    std::vector<Index> point = e->indices;
    point.insert(point.end(), over.begin(), over.end());
    const Expr body = (*this)(substitute_axes(array->body, point));
    return over.empty() ? body : reduce(array->reducer, over, body);
  }

  // Two slices of an array could round the same element differently, and then neither would equal its
  // maximum.
  std::unordered_set<Array> compared_;
};

}  // namespace

Graph slice_reads(const Graph& graph) { return Slicer(graph)(graph); }

}  // namespace settle::passes
