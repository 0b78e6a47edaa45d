#include "dsl/check/affine.h"

#include <algorithm>
#include <cstdlib>

#include "dsl/limits.h"
#include "dsl/number.h"

namespace settle::dsl {
namespace {

using Form = std::optional<Subscript>;

Subscript variable(SubscriptTerm term) { return {.terms = {std::move(term)}}; }

// a + factor * b
Form add(Form a, int64_t factor, Form b) {
  if (!a || !b) return {};
  a->constant += factor * b->constant;
  for (SubscriptTerm& term : b->terms) {
    term.coefficient *= factor;
    const auto like =
        std::ranges::find_if(a->terms, [&](const auto& other) { return same_variable(term, other); });
    if (like == a->terms.end()) {
      a->terms.push_back(std::move(term));
    } else {
      like->coefficient += term.coefficient;
    }
  }
  std::erase_if(a->terms, [](const SubscriptTerm& term) { return term.coefficient == 0; });
  const auto too_large = [](int64_t value) { return std::abs(value) > kMaxCoefficient; };
  if (too_large(a->constant) || a->terms.size() > kMaxSubscriptTerms ||
      std::ranges::any_of(a->terms, too_large, &SubscriptTerm::coefficient)) {
    return {};
  }
  return a;
}

Form multiply(Form a, Form b) {
  if (!a || !b) return {};
  if (!a->terms.empty()) std::swap(a, b);
  return a->terms.empty() ? add(Subscript{}, a->constant, std::move(b)) : Form();
}

Form form(const Expr& expr) {
  const auto operand = [&](int place) { return form(*expr.operands[place]); };
  switch (expr.op) {
    case Op::Number: {
      const std::optional<int64_t> whole = whole_value(expr.number, kMaxCoefficient);
      return whole ? Subscript{.constant = *whole} : Form();
    }
    case Op::Index: return variable({.kind = SubscriptTerm::Kind::Index, .id = expr.indices[0]});
    case Op::Step: return variable({.kind = SubscriptTerm::Kind::Step});
    case Op::Read:
      if (expr.array.kind != ArrayKind::Table) return {};
      return variable(
          {.kind = SubscriptTerm::Kind::Lookup, .id = expr.array.id, .subscripts = expr.subscripts});
    case Op::Negate: return add(Subscript{}, -1, operand(0));
    case Op::Add: return add(operand(0), 1, operand(1));
    case Op::Subtract: return add(operand(0), -1, operand(1));
    case Op::Multiply: return multiply(operand(0), operand(1));
    default: return {};
  }
}

bool same(const Subscript& a, const Subscript& b) {
  return a.constant == b.constant && std::ranges::equal(a.terms, b.terms, [](const auto& x, const auto& y) {
           return x.coefficient == y.coefficient && same_variable(x, y);
         });
}

}  // namespace

std::optional<Subscript> to_subscript(const Expr& expr) {
  Form result = form(expr);
  if (result) result->span = expr.span;
  return result;
}

bool same_variable(const SubscriptTerm& a, const SubscriptTerm& b) {
  return a.kind == b.kind && a.id == b.id && std::ranges::equal(a.subscripts, b.subscripts, same);
}

bool names_step(const Subscript& subscript) {
  return std::ranges::any_of(subscript.terms, [](const SubscriptTerm& term) {
    return term.kind == SubscriptTerm::Kind::Step || std::ranges::any_of(term.subscripts, names_step);
  });
}

}  // namespace settle::dsl
