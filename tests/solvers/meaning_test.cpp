// Programs whose plain meaning an optimisation or a solver could lose, each against a value found by hand.
#include <doctest/doctest.h>

#include <cmath>

#include "tests/solvers/support.h"

namespace settle::testing {
namespace {

using doctest::Contains;

double value_of_z(const std::string& text, const Arrays& inputs = {}) {
  return network_of("unit z\n" + text).relax(inputs).units.at("z").get(0);
}

Result with_gradient(const std::string& text, const Arrays& inputs = {}) {
  return network_of(text).relax(inputs, {.parameter_gradients = true, .keep_going = true});
}

TEST_CASE("a fn may return a reduction that it was given") {
  CHECK(value_of_z(R"(
let x[k < 3] = k + 1
let w[j < 5] = j * j + 1
fn same(h) = h
fn f(h) = sum(j: w[j] * same(h)) + same(h)
rule z = f(sum(k: x[k]))
)") == 35 * 6 + 6);
}

TEST_CASE("constants do not swamp, in f32, what the program's brackets protect") {
  const Arrays inputs{{"x", column({1, 2, 3})}, {"m", column({1, 1, 0})}};
  const auto value = [&](const std::string& rule) {
    return value_of_z("input x[3]\ninput m[3]\nrule z = " + rule, inputs);
  };
  const double log_sum = std::log(std::exp(1) + std::exp(2));
  CHECK(value("logsumexp(k: x[k] + (m[k] - 1) * 1e9)") == relatively(log_sum, 1e-6));
  CHECK(value("logsumexp(k: x[k] - 1e9 * (m[0] - m[k]))") == relatively(log_sum, 1e-6));
  CHECK(value("log(1 - m[0] + 1e-8)") == relatively(std::log(1e-8), 1e-6));
  CHECK(value("log(2 * (1 - m[0] + 1e-8))") == relatively(std::log(2e-8), 1e-6));
  CHECK(value("log(m[1] - m[0] + 1e-8)") == relatively(std::log(1e-8), 1e-6));
  CHECK(value("(sum(k: 392 * m[k]) / 784)^20") == relatively(1, 1e-5));
  CHECK(value("sum(i < 50: i / 41 >= m[0])") == 9);

  const Arrays years{{"t", column({3e7 + 2, 3e7 + 6})}, {"small", Tensor::from_values({}, Values{0.25})}};
  CHECK(value_of_z("input t[2]\ninput small\nrule z = small + (t[0] - 3e7)", years) == 2.25);
  CHECK(value_of_z("input t[2]\ninput small\nrule z = small + sum(i: t[i] - 3e7)", years) == 8.25);
}

TEST_CASE("each visit of a sweep draws afresh, and only the first is compared with the state") {
  for (const std::string again : {"h", "each(h)"}) {
    Network network = network_of(R"(
unit h[2000]
unit v[2000]
rule h[i] ~ bernoulli(0.5)
rule v[i] = h[i]
report agree = sum(i: h[i] == v[i]) / 2000
solve sweep(steps = 1, order = [h, v, )" +
                                 again + "])");
    CHECK(network.relax({}).reports.at("agree").get(0) == relatively(0.5, 0.1));
  }
  CHECK(status_of(with_gradient("unit z\nrule z = 1 - z\nsolve sweep(order = [z, z])")) == "step_limit");
}

TEST_CASE("feedback takes the rate and the visits that its array needs") {
  const std::string head = "param w ~ uniform(1, 1)\n";
  const Result slowed = with_gradient(
      head + "unit z\nrule z = w - 3 * z\nerror z^2 / 2\nrate z = 0.2\nsolve damped(steps = 20)");
  CHECK(slowed.gradients.at("w").get(0) == relatively(1. / 16, 1e-5));
  const Result one_by_one = with_gradient(head + R"(
unit z[3]
energy sum(i: 0.1 * z[i]^2 - w * z[i]) + 0.4 * sum(i: z[i])^2
error sum(i: z[i])
solve sweep(order = [each(z)], steps = 60)
)");
  CHECK(one_by_one.gradients.at("w").get(0) == relatively(3 / 2.6, 1e-4));
}

TEST_CASE("a phase that changes with time cannot run to a tolerance, or past what was proved") {
  for (const char* text : {"rule z = where(step < 5, 0, 1)", "energy (z - 1)^2 + step", "report s = step"})
    CHECK_THROWS_WITH_AS(value_of_z(text), Contains("cannot run to a tolerance"), CompileError);

  Network network = network_of("input x[3]\nunit z\nrule z = z + x[step]\nsolve damped(steps = 3)");
  const Arrays inputs{{"x", column({1, 10, 100})}};
  CHECK(solve(network, "damped", inputs, {.steps = 2}).units.at("z").get(0) == 11);
  CHECK_THROWS_WITH(solve(network, "damped", inputs, {.steps = 5}), Contains("for 3 steps, not 5"));
}

TEST_CASE("a gradient by quadrature is right, or its sample fails") {
  // O is 0.3 x, and the gradient is 2 x G(O), where G = -O (the integral of E'(s) / s^2 from 1 to O).
  const auto at = [](const std::string& error, double x) {
    return with_gradient(R"(
input x
param w ~ uniform(0.3, 0.3)
pair A <-> B
pair P <-> O
start all = 0.3
potential 2 * w * A * P
error x * B
error )" + error,
                         {{"x", column({x})}});
  };
  for (const char* error : {"-0.7 * log(O) - 0.3 * log(1 - O)", "sqrt((O - 0.8)^2 + 1e-6)", "relu(O - 0.8)",
                            "relu(1e-7 * (O - 0.8))"}) {
    const Result failed = at(error, 2);
    CHECK_MESSAGE(status_of(failed) == "not_finite", std::string(error));
    CHECK(failed.tally.first_failure.value().unit == SETTLE_CULPRIT_QUADRATURE);
  }
  CHECK(status_of(at("(x - 2) * relu(O - 0.8)", 2)) == "converged");
  CHECK(status_of(at("log(1 + exp(O))", 100)) == "converged");
  CHECK(status_of(at("log(exp(O - 1) + exp(1 - O))", 3.33334)) == "converged");
  CHECK(at("relu(O - 0.8)", 5).gradients.at("w").get(0) == relatively(2 * 5 * (1 - 1.5), 1e-3));
  CHECK(at("log(1 + O^2)", 2).gradients.at("w").get(0) ==
        relatively(2 * 2 * -0.6 * std::log(2 * 0.36 / 1.36), 1e-4));
}

TEST_CASE(
    "a gradient that is not finite is not returned, and weights that could not be loaded are not saved") {
  Network network = network_of("param w[2] nonnegative\nunit z\nenergy (z - 1)^2 / 2 + sqrt(sum(i: w[i]^2))");
  CHECK_THROWS_WITH(network.relax({}, {.parameter_gradients = true}),
                    Contains("gradient by 'w' is not finite"));
  network.parameters().at("w").set(1, -1);
  CHECK_THROWS_WITH(network.save("absent/w.safetensors"), Contains("w[1] is -1"));
}

}  // namespace
}  // namespace settle::testing
