// Each way of making a phase gives a gradient that finite differences of the relaxed objective confirm.
#include <numbers>

#include "compiler/derive/draw.h"
#include "tests/derive/support.h"

namespace settle::test {
namespace {

constexpr const char* kLayer = R"(
input image[2]
input target[2]
param W[2, 2]
param v[2]
pair a[2] <-> b
pair p[2] <-> o
potential 2 * sum(i, k: W[i, k] * a[i] * p[k]) + sum(k: p[k]^2) / 20
error sum(i: image[i] * b[i])
)";

constexpr const char* kUnits =
    "input image[2]\ninput target[2]\nparam W[2, 2]\nparam v[2]\nunit y[2]\nunit z[2]\n";

void check_gradients(const derive::Model& model, double rate) {
  const derive::Phase& phase = model.phases[0];
  CHECK(phase.exactness == derive::Exactness::Exact);
  Arrays point = relax(model, random_point(model, 0.3, 0.7), rate);
  for (const derive::HeldInput& held : phase.held) point[held.variable->name] = evaluate(held.value, point);
  auto objective = [&](const Arrays& at) { return evaluate(phase.objective, relax(model, at, rate))[0]; };
  auto check = [&](const std::vector<ir::Array>& variables, const std::vector<ir::Array>& gradients) {
    for (size_t k = 0; k < variables.size(); ++k) {
      INFO("the gradient of ", variables[k]->name);
      const Values want = differences(point, variables[k]->name, objective);
      check_close(gradients[k] ? evaluate(gradients[k], point) : Values(want.size()), want, 1e-6);
    }
  };
  check(model.parameters, phase.parameter_gradients);
  check(model.inputs, phase.input_gradients);
}

TEST_CASE("each row of the table of errors satisfies the equation and gives the gradient") {
  for (const char* error : {
           "error sum(k: v[k] * o[k]^3) / 10",
           "error -sum(k: (o[k] - v[k] * target[k])^2) / 2",
           "error sum(k: (o[k] - target[k])^4) / 10",
           "error sum(k: target[k] * o[k]) / sqrt(sum(k: o[k]^2)) / 10",
           "error sum(k: target[k] * log(o[k] / sum(j: v[j] * o[j]))) / 10",
           "error sum(k: v[k] * o[k] * log(o[k])) / 10",
           "error sum(k: v[k] * o[k]^2 * log(o[k])) / 10",
           "error sum(k: where(target[k] > 0.5, (o[k] - 1)^2, v[k] * tanh(o[k]))) / 10",
           "error sum(k: target[k] * log(sigmoid(v[k] * o[k])) + (1 - target[k]) * log(sigmoid(-o[k])))",
           "let q[k] = sigmoid(o[k] + v[k])\nerror sum(k: (q[k] - target[k])^2)",
           "error held logsumexp(k: v[k] * o[k]) - sum(k: target[k] * o[k])",
       }) {
    INFO(std::string(error));
    const derive::Model model = model_of(std::string(kLayer) + error);
    CHECK(model.warnings.empty());
    check_equation(model, random_point(model, 0.1, 3), 1e-10);
    check_gradients(model, 0.8);
  }
}

TEST_CASE("rules, energies, clamps and other pairings give the gradient") {
  for (const char* statements : {
           "energy sum(i: (y[i] - image[i])^2 + (z[i] - sum(j: W[i, j] * tanh(y[j])))^2) / 2\n"
           "clamp z[i] = v[i] * target[i]",
           "rule y[i] = tanh(sum(j: W[i, j] * z[j]) / 2 + image[i])\nrule z[i] = v[i] * y[i]\n"
           "error sum(i: (z[i] - target[i])^2)",
           "energy sum(i: (y[i] - image[i])^2 + (z[i] - sum(j: W[i, j] * tanh(y[j])))^2 + y[i] * z[i] / 4) / "
           "2\n"
           "error logsumexp(i: v[i] * z[i])",
           "rule z[i] = tanh(sum(j: W[i, j] * y[j]) + z[i] / 4)\nclamp y[i] = v[i] * image[i]\n"
           "error held sum(i: (z[i] - target[i])^2)",
           "potential sum(i, j: W[i, j] * v[j] * y[j] * z[i] * z[j]) / 4\nclamp y[i] = target[i]\n"
           "error sum(i: image[i] * z[i] * y[i])",
           "pair a[2] <-> b scale 1, 2\npotential sum(i, j: W[i, j] * a[i] * b[j])\n"
           "error sum(i: image[i] * a[i]) + sum(i: v[i] * b[i])",
       }) {
    INFO(std::string(statements));
    const derive::Model model = model_of(std::string(kUnits) + statements);
    if (!model.phases[0].pairings.empty()) check_equation(model, random_point(model, 0.1, 2), 1e-12);
    check_gradients(model, 0.5);
  }
}

// The equation is written out here, with differences for ∂F/∂x, so that it does not rest on equation.h.
TEST_CASE("slack satisfies (A.22)") {
  // T = [0, 2; 1, 0] and τ = 3, so a has degree 1/7 and b has degree 2/5.
  const derive::Model model = model_of(
      "slack 3\nparam w\npair a <-> b scale 2, 1\npotential w * a^(7/2) * b^(5/4) + b^(5/2)\nerror a * b + 3 "
      "* b");
  const derive::Phase& phase = model.phases[0];
  CHECK(phase.pairings[0].degree == ir::Rational(1, 7));
  CHECK(phase.pairings[1].degree == ir::Rational(2, 5));
  const double a = 0.8;
  const double b = 1.3;
  const Arrays point{{"w", {0.6}}, {"a", {a}}, {"b", {b}}};
  auto f = [&](int unit, const Arrays& at) { return evaluate(phase.rules[unit].next, at)[0]; };
  auto weighted = [&](const Arrays& at) { return 2 * b * f(0, at) + a * f(1, at); };
  CHECK(3 * 2 * f(1, point) ==
        doctest::Approx(2 * 2 * b + b + differences(point, "a", weighted)[0]).epsilon(1e-8));
  CHECK(3 * f(0, point) ==
        doctest::Approx(2 * a + a + 3 + differences(point, "b", weighted)[0]).epsilon(1e-8));
  check_equation(model, point, 1e-13);
}

TEST_CASE("slack gives the gradient") {
  check_gradients(model_of("slack 2\nparam w\ninput c\nunit x\npotential -w * x^3\nerror c * x"), 0.5);
}

TEST_CASE("the input that an error induces is right at 0, near it and far from it") {
  auto induced = [](const std::string& error, double x) {
    const derive::Model model = model_of("pair p <-> o\nerror " + error);
    return evaluate(model.phases[0].rules[0].next, {{"o", {x}}})[0];
  };
  CHECK(induced("o^2 / 2", 0) == 0);
  CHECK(induced("o^2 / 2", -3) == doctest::Approx(3 * std::log(3)));
  CHECK(induced("softplus(o)", 0) == 0.5);
  // E' = 2s / (1 + s^2) has G = -x log(2 x^2 / (1 + x^2)).
  for (double x : {1e-9, -1e-3, 0.5, -1.0, 7.0, -300.0}) {
    check_close({induced("log(1 + o^2)", x) / x}, {-std::log(2 * x * x / (1 + x * x))}, 1e-8);
  }
}

TEST_CASE("the Lyapunov function never falls where T is positive definite") {
  const derive::Model model =
      derive::derive_model(dsl::load_file(SETTLE_SOURCE_DIR "/tests/cases/lyapunov.ign"));
  const derive::Phase& phase = model.phases[0];
  const ir::Array lyapunov = derive::lyapunov_function(model, phase);
  Arrays point = random_point(model, -1, 1);
  for (int step = 0; step < 60; ++step) {
    Arrays moved = point;
    for (size_t unit = 0; unit < model.units.size(); ++unit) {
      const Values target = evaluate(phase.rules[unit].next, point);
      Values& values = moved.at(model.units[unit].variable->name);
      for (size_t k = 0; k < values.size(); ++k) values[k] += 0.05 * (target[k] - values[k]);
    }
    CHECK(evaluate(lyapunov, moved)[0] > evaluate(lyapunov, point)[0]);
    point = moved;
  }
  const Arrays fixed = relax(model, point, 0.2);
  check_close(differences(fixed, "x", [&](const Arrays& at) { return evaluate(lyapunov, at)[0]; }), Values(3),
              1e-8);
}

TEST_CASE("the equation notices a faulty derivative rule") {
  const derive::DerivativeRules faulty = [](ir::Expr e) {
    std::vector<derive::Partial> list = derive::partials(e);
    if (e->op == ir::Op::Power) list[0].slope = 1.1 * list[0].slope;
    return list;
  };
  const auto program = dsl::load_text("pair a <-> b\npotential a^3 / b + tanh(a / b) * b^2");
  const derive::Model model = derive::derive_model(program, faulty);
  const auto rows = derive::intrinsic_gradient_equation(model, model.phases[0])[0];
  const Arrays point{{"a", {0.7}}, {"b", {1.2}}};
  CHECK(std::abs(evaluate(rows.left, point)[0] - evaluate(rows.right, point)[0]) > 1e-3);
}

TEST_CASE("equal output functions are one node, and have no factor left over") {
  const derive::Model model = model_of(
      "param W[3, 2]\npair A[3] <-> B\npair C[2] <-> D\npair H[2] <-> G\n"
      "potential 2 * sum(i, j: W[i, j] * A[i] * D[j]) + sum(j: relu(C[j] + H[j])^2)");
  const std::vector<derive::UnitRule>& rules = model.phases[0].rules;
  CHECK(rules[3].next == rules[5].next);
  CHECK(rules[3].next->body->op == ir::Op::Relu);
  CHECK(rules[2].next->kind == ir::ArrayKind::Reduce);
}

TEST_CASE("accuracy takes the first maximum, and counts NaN as wrong") {
  const derive::Model model =
      model_of("input label[3]\nunit z[3]\nrule z[i] = label[i]\nreport accuracy(z, label) in main");
  const double nan = std::nan("");
  const Arrays point{{"z", {1, 5, 2, /**/ 4, 4, 0, /**/ 4, 4, 0, /**/ nan, 9, 0, /**/ nan, 0, 0}},
                     {"label", {0, 1, 0, /**/ 1, 0, 0, /**/ 0, 1, 0, /**/ 0, 1, 0, /**/ nan, 0, 0}}};
  CHECK(evaluate(model.phases[0].reports[0].value, point, 5) == Values{1, 1, 0, 0, 0});
}

TEST_CASE("starts may set part of an array, and each draws from its own stream") {
  const derive::Model model = model_of(
      "input c[2]\nunit x[4]\nunit y[4]\nstart x[i < 2] = c[i]\nstart x ~ uniform(2, 3)\nstart y ~ "
      "uniform(2, 3)\n"
      "rule x[i] = y[i]");
  const std::vector<derive::Start>& starts = model.phases[0].starts;
  const Arrays point{{"c", {7, 8}}, {"x", {1, 2, 3, 4}}, {"random/key", {5, 6}}};
  CHECK(evaluate(starts[0].value, point) == Values{7, 8, 3, 4});
  const Values drawn = evaluate(starts[1].value, point);
  CHECK(drawn != evaluate(starts[2].value, point));
  CHECK(drawn[0] != drawn[1]);
  check_close(drawn, Values(4, 2.5), 0.2);
}

TEST_CASE("a normal draw inverts the normal distribution") {
  ir::Context context;
  for (double u : {0x1p-24, 1e-4, 0.003, 0.1, 0.5, 0.8, 1 - 0x1p-24}) {
    const std::vector arguments{ir::constant(context, 1), ir::constant(context, 2)};
    const double z =
        (derive::draw(dsl::Distribution::Normal, arguments, ir::constant(context, u))->value - 1) / 2;
    const double density = std::exp(-z * z / 2) / std::sqrt(2 * std::numbers::pi);
    CHECK(std::abs(std::erfc(-z / std::numbers::sqrt2) / 2 - u) / density <= 1e-6 * std::abs(z));
  }
}

}  // namespace
}  // namespace settle::test
