// bf16 keeps 8 bits, and the gradient is a small difference between nearby states. So a product W x is taken
// as W x0 + W (x - x0), from the latest product by the same matrix, and rounding is relative to the
// difference. Each sample does so only where x0 is near x.
#include <array>
#include <bit>
#include <map>

#include "compiler/passes/contraction.h"
#include "compiler/passes/passes.h"

namespace settle::passes {
namespace {

using namespace ir;

// Smaller products cost less than packing their operands.
constexpr int64_t kLeastExtent = 32;

struct Product {
  Expr vector;
  Array value;
};

// For each matrix, the latest product by it among all that an array depends on.
using Bases = std::map<Expr, Product>;

void add_latest(Bases& bases, const Bases& more) {
  for (const auto& [matrix, product] : more) {
    Product& known = bases.try_emplace(matrix, product).first->second;
    if (known.value < product.value) known = product;
  }
}

// Packs element k of the first half of an axis with element k of the second, so that both are contiguous.
Expr packed_halves(Expr e, Index along) {
  Context& context = *e->context;
  const int64_t extent = along->high + 1;
  const int64_t half = (extent + 1) / 2;
  const Index k = axis(context, int(along->value), half);
  const auto at = [&](Index position) {
    std::vector<Index> replacements(along->value + 1);
    replacements.back() = position;
    return substitute_axes(e, replacements);
  };
  const Expr exists = apply(Op::Less, {value_of(k + half), constant(context, double(extent))});
  return enclose(apply(Op::PackPair, {at(k), where(exists, at(k + half), constant(context, 0))}));
}

// A base that is far larger than the vector, as activity is than feedback, would bury it in rounding.
Expr nearness(Expr vector, Expr base, Index along) {
  const auto size = [&](Expr e) { return reduce(Reducer::Max, std::array{along}, apply(Op::Abs, {e})); };
  return enclose(apply(Op::LessEqual, {4 * size(vector - base), size(vector)}));
}

class PairRewriter : public Rewriter {
 public:
  PairRewriter() = default;
  // For the body of a loop, whose carries begin with these bases.
  PairRewriter(PairRewriter& outer, int depth, Bases carried)
      : outer_(&outer), depth_(depth), carried_(std::move(carried)) {}

 private:
  bool is_outer(Array array) const { return outer_ && array->loops >> depth_ == 0; }

  const Bases& bases_of(Array array) {
    if (is_outer(array)) return outer_->bases_of(array);
    (*this)(array);
    return bases_[array];
  }

  Loop rewrite(Loop old) override {
    Bases& bases = loop_bases_[old];
    std::vector<Carry> carries = old->carries;
    for (Carry& carry : carries) {
      add_latest(bases, bases_of(carry.initial));
      carry.initial = (*this)(carry.initial);
    }
    PairRewriter body(*this, old->depth, bases);
    body.is_exact_ = is_exact_ || old->active >= 0;
    for (Carry& carry : carries) carry.next = body(carry.next);
    return loop(old->depth, old->trips, std::move(carries), old->active);
  }

  Array rewrite(Array array) override {
    if (is_outer(array)) return (*outer_)(array);
    Array rewritten = Rewriter::rewrite(array);
    Bases bases = array->loop                         ? loop_bases_[array->loop]
                  : array->kind == ArrayKind::Carried ? carried_
                                                      : Bases{};
    if (array->body) {
      for (Array operand : arrays_read(array)) add_latest(bases, bases_of(operand));
    }
    if (array->per_sample && !is_exact_) rewritten = as_pair_product(rewritten, bases);
    bases_[array] = std::move(bases);
    return rewritten;
  }

  static Array as_pair_product(Array array, Bases& bases) {
    const size_t rank = array->shape.size();
    const auto c = open_contraction(read(array), int(rank));
    if (array->kind != ArrayKind::Reduce || !c || c->over.size() != 1) return array;
    const Index along = c->over[0];
    const Expr matrix = c->shared_part();
    const Expr vector = c->sample_part();
    const bool is_large = along->high + 1 >= kLeastExtent && element_count(array->shape) >= kLeastExtent;
    if (!is_large || matrix->loops || !(matrix->axes & along->axes) || !names_first(matrix, rank))
      return array;

    const auto base = bases.find(matrix);
    const bool has_base = base != bases.end() && base->second.value->shape == array->shape;
    const Expr zero = number(vector, 0);
    const Expr is_near = has_base ? nearness(vector, base->second.vector, along) : zero;
    const Expr change = enclose(has_base ? vector - where(is_near, base->second.vector, zero) : vector);
    const Index pairs = axis(*array->context, int(rank), (along->high + 2) / 2);
    const Expr product = sum(
        std::array{pairs}, apply(Op::DotPair, {packed_halves(matrix, along), packed_halves(change, along)}));
    const Array value =
        map(array->shape, has_base ? where(is_near, read(base->second.value), zero) + product : product);
    bases[matrix] = {vector, value};
    return value;
  }

  // Over the batch, a b - c d = (a - c) b + c (b - d), which is one product of pairs.
  Expr rewrite(Expr old) override {
    const Expr e = Rewriter::rewrite(old);
    if (e->op != Op::Add || e->operands.size() != 2 || e->coefficients[0] != -e->coefficients[1]) return e;
    const int first_free = int(std::bit_width(e->axes));
    auto one = open_contraction(e->operands[0], first_free);
    auto other = open_contraction(e->operands[1], first_free);
    if (!one || !other || !one->over_batch || !other->over_batch || one->over != other->over) return e;
    if (one->factors.size() != 2 || other->factors.size() != 2) return e;
    if (element_count(e->operands[0]->array->shape) < 8 * kLeastExtent * kLeastExtent) return e;
    if (one->factors[0]->axes != other->factors[0]->axes) std::swap(other->factors[0], other->factors[1]);
    const auto [a, b, c, d] =
        std::array{one->factors[0], one->factors[1], other->factors[0], other->factors[1]};
    if (a->axes != c->axes || b->axes != d->axes) return e;
    const Expr left = enclose(apply(Op::PackPair, {a - c, c}));
    const Expr right = enclose(apply(Op::PackPair, {b, b - d}));
    return e->coefficients[0] * one->sum(apply(Op::DotPair, {left, right})) + e->value;
  }

  PairRewriter* outer_ = nullptr;
  int depth_ = 0;
  bool is_exact_ = false;
  Bases carried_;
  std::unordered_map<Array, Bases> bases_;
  std::unordered_map<Loop, Bases> loop_bases_;
};

}  // namespace

Graph use_pair_products(const Graph& graph) { return PairRewriter()(graph); }

}  // namespace settle::passes
