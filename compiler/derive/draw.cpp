#include "compiler/derive/draw.h"

#include <numbers>

#include "compiler/derive/algebra.h"

namespace settle::derive {
namespace {

// M. Giles's single-precision approximation of erfinv, highest power first.
constexpr double kCentre[] = {2.81022636e-08, 3.43273939e-07, -3.5233877e-06, -4.39150654e-06, 0.00021858087,
                              -0.00125372503, -0.00417768164, 0.246640727,    1.50140941};
constexpr double kTail[] = {-0.000200214257, 0.000100950558, 0.00134934322, -0.00367342844, 0.00573950773,
                            -0.0076224613,   0.00943887047,  1.00167406,    2.83297682};

ir::Expr polynomial(std::span<const double> coefficients, ir::Expr x) {
  ir::Expr value = ir::constant(*x->context, coefficients[0]);
  for (double coefficient : coefficients.subspan(1)) value = value * x + coefficient;
  return value;
}

ir::Expr standard_normal(ir::Expr u) {
  const ir::Expr w = -ir::apply(ir::Op::Log, {4.0 * u * (1.0 - u)});
  const ir::Expr is_central = ir::apply(ir::Op::Less, {w, ir::constant(*u->context, 5)});
  const ir::Expr ratio = ir::where(is_central, polynomial(kCentre, w + -2.5),
                                   polynomial(kTail, ir::power(w, ir::Rational(1, 2)) + -3.0));
  return std::numbers::sqrt2 * (ratio * (2.0 * u + -1.0));
}

}  // namespace

ir::Expr draw(dsl::Distribution distribution, std::span<const ir::Expr> arguments, ir::Expr uniform) {
  const ir::Expr first = arguments[0];
  if (distribution == dsl::Distribution::Normal) return first + arguments[1] * standard_normal(uniform);
  if (distribution == dsl::Distribution::Uniform) return first + (arguments[1] - first) * uniform;
  // A probability that is not a number gives a draw that is not one, so that it is reported.
  return ir::where(ir::apply(ir::Op::Equal, {first, first}), ir::apply(ir::Op::Less, {uniform, first}),
                   first);
}

}  // namespace settle::derive
