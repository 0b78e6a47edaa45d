#include "tests/derive/support.h"

namespace settle::test {
namespace {

struct Loops {
  ir::Expr number(double value) { return ir::constant(context, value); }
  ir::Array scalar(ir::Expr e) { return ir::map({}, e); }
  ir::Expr carry(int depth, int slot) { return ir::read(ir::carried(context, depth, slot, {})); }

  ir::Context context;
  ir::Array x = ir::variable(context, "x", ir::Role::Input, {}, true);
};

TEST_CASE_FIXTURE(Loops, "an inner loop sees the outer one's carries and counter") {
  const ir::Expr step = ir::value_of(ir::counter(context, 0));
  const ir::Loop inner =
      ir::loop(1, number(2), {{scalar(number(0)), scalar(carry(1, 0) + carry(0, 0) + step)}});
  const ir::Loop outer = ir::loop(0, number(3), {{x, ir::result(inner, 0)}});
  CHECK(evaluate(ir::result(outer, 0), {{"x", {1, 10}}}, 2) == Values{16, 88});
}

TEST_CASE_FIXTURE(Loops, "a loop can first need another of its own depth in mid trip") {
  const ir::Array doubled = scalar(2.0 * carry(0, 0) + 1.0);
  const ir::Array earlier = ir::result(ir::loop(0, number(2), {{x, doubled}}), 0);
  const ir::Loop later = ir::loop(0, number(2), {{x, scalar(ir::read(earlier) + ir::read(doubled))}});
  CHECK(evaluate(ir::result(later, 0), {{"x", {1}}}) == Values{28});
}

TEST_CASE_FIXTURE(Loops, "a loop fills slices until no sample is active") {
  const ir::Index step = ir::counter(context, 0);
  const ir::Carry trace{ir::filled(context, {4}, -1), scalar(ir::read(x) + ir::value_of(step)), {step}};
  const ir::Carry active{scalar(number(1)),
                         scalar(ir::apply(ir::Op::Less, {ir::value_of(step), ir::read(x)}))};
  const ir::Loop loop = ir::loop(0, number(100), {trace, active}, 1);
  CHECK(evaluate(ir::result(loop, 0), {{"x", {2, 2}}}, 2) == Values{2, 3, 4, -1, 2, 3, 4, -1});
}

TEST_CASE_FIXTURE(Loops, "a sum over the batch has no batch axis") {
  CHECK(evaluate(scalar(ir::batch_sum({}, ir::read(x) * ir::read(x))), {{"x", {1, 2, 3}}}, 3) == Values{14});
}

TEST_CASE_FIXTURE(Loops, "a missing or misshapen variable is named") {
  CHECK_THROWS_WITH(evaluate(x, {}), "no values for x");
  CHECK_THROWS_WITH(evaluate(x, {{"x", {1, 2}}}, 3), "x has 2 values, not 3");
}

}  // namespace
}  // namespace settle::test
