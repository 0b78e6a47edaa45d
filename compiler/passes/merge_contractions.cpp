#include <bit>

#include "compiler/passes/contraction.h"
#include "compiler/passes/passes.h"
#include "compiler/passes/readers.h"

namespace settle::passes {
namespace {

using namespace ir;

struct Term {
  double coefficient = 1;
  Contraction contraction;
  Expr unmerged;  // null once it has taken in another
};

// Whether `part` takes fewer values than the whole product does.
bool is_smaller(Expr part, Expr whole) {
  return part->axes != whole->axes || part->per_sample != whole->per_sample || part->loops != whole->loops;
}

bool absorb(Term& term, const Term& other) {
  const Contraction& a = term.contraction;
  const Contraction& b = other.contraction;
  if (a.over != b.over || a.over_batch != b.over_batch) return false;
  const auto is_common = [&](Expr f) {
    return std::ranges::count(a.factors, f) && std::ranges::count(b.factors, f);
  };
  if (std::ranges::none_of(a.factors, is_common)) return false;
  const Expr rest = term.coefficient * a.product(std::not_fn(is_common)) +
                    other.coefficient * b.product(std::not_fn(is_common));
  const Expr whole = a.product(is_common) * rest;
  if (!is_smaller(rest, whole)) return false;
  const auto [content, product] = split_content(whole);
  if (!product) return false;
  term = {content, {a.over, factors_of(product), a.over_batch}};
  return true;
}

class Merger : public Rewriter {
 public:
  explicit Merger(const Graph& graph) : readers_(count_readers(graph)) {}

 private:
  Expr rewrite(Expr e) override {
    if (e->op != Op::Add) return Rewriter::rewrite(e);
    std::vector<Term> terms;
    std::vector<Expr> parts;
    for (size_t k = 0; k < e->operands.size(); ++k) {
      const Expr operand = e->operands[k];
      // A sum that something else reads would have to be worked out all the same.
      const auto contraction = open_contraction(operand, int(std::bit_width(e->axes)));
      if (!contraction || readers_[operand->array] != 1) {
        parts.push_back(e->coefficients[k] * (*this)(operand));
        continue;
      }
      const Term term{e->coefficients[k], *contraction, operand};
      if (std::ranges::none_of(terms, [&](Term& earlier) { return absorb(earlier, term); }))
        terms.push_back(term);
    }
    for (const Term& term : terms) {
      const Contraction& c = term.contraction;
      // A sum within the product gets an array of its own, to be worked out once.
      const auto merged = [&] {
        Expr body = constant(*e->context, 1);
        for (Expr factor : c.factors)
          body = body * (factor->op == Op::Add ? enclose((*this)(factor)) : (*this)(factor));
        return c.sum(body);
      };
      parts.push_back(term.coefficient * (term.unmerged ? (*this)(term.unmerged) : merged()));
    }
    return add(*e->context, parts) + e->value;
  }

  std::unordered_map<Array, int> readers_;
};

}  // namespace

Graph merge_contractions(const Graph& graph) { return Merger(graph)(graph); }

}  // namespace settle::passes
