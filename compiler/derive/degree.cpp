#include "compiler/derive/degree.h"

#include <fmt/format.h>

#include "compiler/derive/algebra.h"

namespace settle::derive {
namespace {

using ir::Op;
using ir::Rational;
using Kind = Degree::Kind;

// The degree that two terms share.
Degree common(Degree a, Degree b) {
  if (a.kind == Kind::Any) return b;
  return a.exists() && b.fits(a.value) ? a : Degree{};
}

Degree product(Degree a, Degree b) {
  if (!a.exists() || !b.exists()) return {};
  return a.kind == Kind::Any || b.kind == Kind::Any ? Degree::any() : Degree::of(a.value + b.value);
}

Degree zero_if(bool condition) { return condition ? Degree::of(Rational(0)) : Degree{}; }

}  // namespace

Degree Degree::of(Rational value) {
  constexpr int64_t kLimit = int64_t{1} << 31;
  return std::abs(value.numerator()) < kLimit && value.denominator() < kLimit ? Degree{Kind::Exact, value}
                                                                              : Degree{};
}

Degrees::Degrees(const std::unordered_map<ir::Array, Rational>& units) : units_(units) {}

Degree Degrees::of(ir::Expr e) { return facts(e).degree; }
bool Degrees::scales(ir::Expr e) { return facts(e).scales; }

Degrees::Facts Degrees::facts(ir::Expr e) {
  if (auto found = known_.find(e); found != known_.end()) return found->second;
  Facts result;
  if (ir::is_constant(e, 0)) {
    result.degree = Degree::any();
  } else if (e->op == Op::Read && has_body(e->array)) {
    result = facts(e->array->body);
  } else if (e->op == Op::Read) {
    const auto unit = units_.find(e->array);
    const Rational degree = unit == units_.end() ? Rational(0) : unit->second;
    result = {Degree::of(degree), degree != Rational(0)};
  } else {
    for (ir::Expr operand : e->operands) result.scales |= scales(operand);
    result.degree = combine(e);
  }
  return known_[e] = result;
}

Degree Degrees::combine(ir::Expr e) {
  auto operand = [&](size_t k) { return of(e->operands[k]); };
  Degree total = Degree::of(Rational(0));
  switch (e->op) {
    case Op::Add:
      if (e->value == 0) total = Degree::any();
      for (size_t k = 0; k < e->operands.size(); ++k) {
        total = common(total, e->coefficients[k] == 0 ? product(Degree::any(), operand(k)) : operand(k));
      }
      return total;
    case Op::Multiply:
      for (ir::Expr factor : e->operands) total = product(total, of(factor));
      return total;
    case Op::Power:
      if (operand(0).kind != Kind::Exact) return operand(0);
      return Degree::of(e->exponent).exists() ? Degree::of(operand(0).value * e->exponent) : Degree{};
    case Op::Abs:
    case Op::Relu: return operand(0);
    case Op::Min:
    case Op::Max: return common(operand(0), operand(1));
    case Op::Where: return operand(0).exists() ? common(operand(1), operand(2)) : Degree{};
    case Op::Less:
    case Op::LessEqual:
    case Op::Equal:
    case Op::NotEqual: return zero_if(common(operand(0), operand(1)).exists());
    // These see only the signs of their operands, which scaling leaves alone.
    case Op::Sign:
    case Op::Not: return zero_if(operand(0).exists());
    case Op::And:
    case Op::Or: return zero_if(operand(0).exists() && operand(1).exists());
    default:
      for (ir::Expr argument : e->operands) total = common(total, of(argument));
      return total;
  }
}

std::string to_text(Rational r) {
  return dsl::is_whole(r) ? fmt::format("{}", r.numerator())
                          : fmt::format("{}/{}", r.numerator(), r.denominator());
}

}  // namespace settle::derive
