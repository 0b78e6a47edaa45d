#include "compiler/derive/partials.h"

#include <algorithm>

#include "compiler/derive/algebra.h"

namespace settle::derive {
namespace {

using ir::Expr;
using ir::Op;
using ir::Rational;
using Partials = std::vector<Partial>;

// A shift is max(greatest term, this). That keeps it finite where all terms are -inf, and tells it from a
// maximum that the program asked for, through any rewriting. f32 holds the number exactly.
constexpr double kLeastShift = -0x1.fedcbap+127;

Expr is_positive(Expr e) { return ir::apply(Op::Less, {number(e, 0), e}); }
Expr argument(Expr e) { return e->operands[0]; }

Partials of_sum(Expr e) {
  Partials result;
  for (size_t k = 0; k < e->operands.size(); ++k)
    result.push_back({e->operands[k], number(e, e->coefficients[k])});
  return result;
}

// The product of the other factors, and never a quotient, which would fail at 0.
Partials of_product(Expr e) {
  Partials result;
  for (size_t k = 0; k < e->operands.size(); ++k) {
    std::vector<Expr> others = e->operands;
    others.erase(others.begin() + static_cast<ptrdiff_t>(k));
    result.push_back({e->operands[k], ir::multiply(*e->context, others)});
  }
  return result;
}

Partials of_power(Expr e) {
  Expr base = argument(e);
  Expr slope = dsl::to_double(e->exponent) * ir::power(base, e->exponent - Rational(1));
  // The slope is already 0 wherever the rectifier is off.
  if (base->op == Op::Relu && e->exponent > Rational(1)) return {{argument(base), slope}};
  return {{base, slope}};
}

// a^0 is flat in a, and 0^b in b, though the formulas give 0 * inf there.
Partials of_general_power(Expr e) {
  Expr base = e->operands[0];
  Expr exponent = e->operands[1];
  return {{base, exponent * ir::apply(Op::Pow, {base, exponent + -1.0}), is_nonzero(exponent)},
          {exponent, e * ir::apply(Op::Log, {base}), is_nonzero(base)}};
}

// A tie is split evenly.
Partials of_extremum(Expr e) {
  if (is_exponent_shift(e)) return {};
  Expr a = e->operands[0];
  Expr b = e->operands[1];
  Expr share = ir::where(ir::apply(Op::Equal, {a, b}), number(e, 0.5), number(e, 1));
  if (e->op == Op::Max) std::swap(a, b);
  return {{e->operands[0], share, ir::apply(Op::LessEqual, {a, b})},
          {e->operands[1], share, ir::apply(Op::LessEqual, {b, a})}};
}

Partials of_where(Expr e) {
  return {{e->operands[1], number(e, 1), argument(e)},
          {e->operands[2], number(e, 1), ir::apply(Op::Not, {argument(e)})}};
}

struct Rule {
  Op op;
  DerivativeRules partials;
};

constexpr Rule kRules[] = {
    {Op::Add, of_sum},
    {Op::Multiply, of_product},
    {Op::Power, of_power},
    {Op::Pow, of_general_power},
    {Op::Min, of_extremum},
    {Op::Max, of_extremum},
    {Op::Where, of_where},
    // Both have slope 0 at 0.
    {Op::Abs, [](Expr e) -> Partials { return {{argument(e), ir::apply(Op::Sign, {argument(e)})}}; }},
    {Op::Relu, [](Expr e) -> Partials { return {{argument(e), number(e, 1), is_positive(argument(e))}}; }},
    {Op::Exp, [](Expr e) -> Partials { return {{argument(e), e}}; }},
    {Op::Log, [](Expr e) -> Partials { return {{argument(e), ir::power(argument(e), Rational(-1))}}; }},
    {Op::Tanh, [](Expr e) -> Partials { return {{argument(e), 1.0 - ir::power(e, Rational(2))}}; }},
    {Op::Sigmoid, [](Expr e) -> Partials { return {{argument(e), e * (1.0 - e)}}; }},
    {Op::Softplus, [](Expr e) -> Partials { return {{argument(e), ir::apply(Op::Sigmoid, {argument(e)})}}; }},
};

}  // namespace

std::vector<Partial> partials(Expr e) {
  const Rule* rule = std::ranges::find(kRules, e->op, &Rule::op);
  return rule == std::end(kRules) ? Partials{} : rule->partials(e);
}

Expr log_sum_exp(std::span<const ir::Index> over, Expr body) {
  Expr greatest = ir::reduce(ir::Reducer::Max, over, body);
  Expr shift = ir::apply(Op::Max, {greatest, number(body, kLeastShift)});
  return shift + ir::apply(Op::Log, {ir::sum(over, ir::apply(Op::Exp, {body - shift}))});
}

bool is_exponent_shift(Expr e) {
  return e->op == Op::Max &&
         std::ranges::any_of(e->operands, [](Expr x) { return ir::is_constant(x, kLeastShift); });
}

}  // namespace settle::derive
