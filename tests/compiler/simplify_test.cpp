// What the builders of expressions simplify, and what they must leave alone.
#include <doctest/doctest.h>

#include <array>
#include <cmath>

#include "compiler/expr/rewrite.h"
#include "compiler/interpret/interpret.h"
#include "tests/compiler/dice.h"

namespace settle::ir {
namespace {

struct Fixture {
  Expr scalar(const char* name) { return read(variable(context, name, Role::Input, {}, false)); }
  Expr number(double value) { return constant(context, value); }

  Context context;
  Expr x = scalar("x");
  Expr y = scalar("y");
  Index i = axis(context, 0, 4);
  Index j = axis(context, 1, 3);
  Array v = variable(context, "v", Role::Input, {4}, false);
};

TEST_CASE_FIXTURE(Fixture, "equal values are one node") {
  const Expr test = apply(Op::Less, {x, y});
  CHECK((x + y == y + x));
  CHECK((x + y - x == y));
  CHECK(((2 * x) * (3 * y) == 6 * (y * x)));
  CHECK((x * x * y / x == x * y));
  CHECK((power(power(x, 2), 3) == power(x, 6)));
  CHECK((0 * apply(Op::Tanh, {x}) == number(0)));
  CHECK((apply(Op::Relu, {apply(Op::Abs, {x})}) == apply(Op::Abs, {x})));
  CHECK((where(apply(Op::Not, {test}), x, y) == where(test, y, x)));
  CHECK((where(test, where(test, x, y), y) == where(test, x, y)));
  CHECK((apply(Op::Less, {value_of(i), number(4)}) == number(1)));
}

TEST_CASE_FIXTURE(Fixture, "a sum keeps only what it ranges over") {
  const Expr element = read(v, {i});
  const std::array over{i};
  CHECK((sum(over, x * element + y) == x * sum(over, element) + 4 * y));
  CHECK((sum(std::array{i, j}, element) == 3 * sum(over, element)));
  CHECK((reduce(Reducer::Max, over, x) == x));
  CHECK((scatter({4}, over, over, element) == element));
}

TEST_CASE_FIXTURE(Fixture, "no rule hides a NaN or loses a sign") {
  const auto at_minus_two = [](Expr e) { return interpret::evaluate(map({}, e), {{"x", {-2}}})[0]; };
  const Expr root = power(x, {1, 2});
  CHECK(std::isnan(at_minus_two(0 * apply(Op::Log, {x}))));
  CHECK(std::isnan(at_minus_two(power(root, 2))));
  CHECK(std::isnan(at_minus_two(root * root)));
  CHECK(at_minus_two(power(power(x, 2), {1, 2})) == 2);
  CHECK(at_minus_two(power(-8 * x, {1, 2})) == 4);
}

// An expression, and its value as plain arithmetic gives it.
std::pair<Expr, double> random_expression(Fixture& f, test::Dice& dice, int depth) {
  if (depth == 0) {
    const double c = dice.pick({0.0, 1.0, -1.0, 2.0, -0.5});
    return dice.pick<std::pair<Expr, double>>(
        {{f.x, 0.75}, {f.x, 0.75}, {f.y, -1.5}, {f.y, -1.5}, {f.number(c), c}});
  }
  const auto [a, p] = random_expression(f, dice, depth - 1);
  const auto [b, q] = random_expression(f, dice, static_cast<int>(dice.below(depth)));
  const auto exponent = dice.pick<Rational>({2, 3, -1, -2, {1, 2}, {2, 3}});
  const Op unary = dice.pick({Op::Abs, Op::Relu, Op::Tanh, Op::Not});
  const Op binary = dice.pick({Op::Min, Op::Max, Op::And, Op::Or});
  const auto result =
      dice.pick<std::pair<Expr, double>>({{a + b, p + q},
                                          {a - b, p - q},
                                          {a * b, p * q},
                                          {a / b, p / q},
                                          {power(a, exponent), fold_power(p, exponent)},
                                          {apply(unary, {a}), fold(unary, std::array{p})},
                                          {apply(binary, {a, b}), fold(binary, std::array{p, q})},
                                          {where(b, a, f.number(0)), q != 0 ? p : 0}});
  return std::isfinite(result.second) ? result : std::pair(a, p);
}

TEST_CASE_FIXTURE(Fixture, "random expressions keep their values") {
  for (uint64_t seed = 0; seed < 2000; ++seed) {
    INFO(seed);
    test::Dice dice(seed);
    const auto [e, value] = random_expression(*this, dice, 4);
    REQUIRE(interpret::evaluate(map({}, e), {{"x", {0.75}}, {"y", {-1.5}}})[0] == doctest::Approx(value));
  }
}

}  // namespace
}  // namespace settle::ir
