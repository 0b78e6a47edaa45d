// What Anderson's method and Newton's add to damped steps, and their safeguards.
#include "tests/solvers/support.h"

namespace settle::testing {
namespace {

// A slow, nonlinear cycle through arrays of three sizes.
constexpr const char* kCycle = R"(
input x
param W[12, 5] ~ normal(0, 0.2)
unit wide[12]
unit narrow[5]
unit out
rule wide[i] = tanh(x * (i - 4) / 8 + sum(j: W[i, j] * narrow[j]))
rule narrow[j] = 0.9 * narrow[j] - 0.3 * sum(i: W[i, j] * wide[i])
rule out = sum(j: narrow[j])
)";

TEST_CASE("acceleration finds the same fixed point in far fewer steps, with or without a tolerance") {
  Network network = network_of(kCycle, Precision::F64);
  const Arrays inputs{{"x", column({0.5, -1, 2, 3, 0.01})}};
  const Result plain = solve(network, "damped", inputs);
  for (const std::string method : {"anderson", "newton", "default"}) {
    const Result open = solve(network, method, inputs);
    const Result fixed = solve(network, method, inputs, {.steps = 40});
    for (int64_t k = 0; k < 5; ++k) {
      INFO(method, " ", k);
      CHECK(status_of(open, k) == "converged");
      CHECK(4 * open.steps.get(k) < plain.steps.get(k));
      CHECK(status_of(fixed, k) == "stepped");
      CHECK(fixed.residual.get(k) < 1e-9);
      for (const Result* result : {&open, &fixed})
        CHECK(result->units.at("out").get(k) == relatively(plain.units.at("out").get(k), 1e-7));
    }
  }
}

TEST_CASE("a trace holds the arrays that are worked out from the others") {
  Network network = network_of(kCycle, Precision::F64);
  const Result result = network.relax({{"x", Tensor::from_values({}, Values{1})}},
                                      {.solver = {.method = "anderson"}, .trace_steps = 60});
  const auto last = static_cast<int64_t>(result.steps.get(0)) - 1;
  CHECK(result.traces.at("out").get(last) == relatively(result.units.at("out").get(0), 1e-12));
  CHECK(result.residuals.at("narrow").get(last) < 1e-6 * result.residuals.at("narrow").get(0));
}

TEST_CASE("a singular, stalled or failed sample changes no other") {
  // With a gain of 1 the Jacobian is singular; z = z^2 + 1 has no solution; the last takes a negative root.
  Network network = network_of(R"(
input gain
input square
input drive
unit z[3]
rule z[i] = gain * z[i] + square * z[i]^2 + sqrt(drive) * (i + 1) / 3
)");
  const Arrays together{{"gain", column({0.5, 1, 0, 0.5, 0.9})},
                        {"square", column({-1, 0, 1, 0, -0.1})},
                        {"drive", column({1, 1, 9, -1, 2})}};
  const Arrays apart{{"gain", column({0.5, 0, 0, 0, 0.9})},
                     {"square", column({-1, 0, 0, 0, -0.1})},
                     {"drive", column({1, 0, 0, 0, 2})}};
  for (const std::string method : kAccelerated) {
    INFO(method);
    const Result mixed = solve(network, method, together);
    const Result clean = solve(network, method, apart);
    CHECK(mixed.tally.failed == 3);
    CHECK(status_of(mixed, 3) == "not_finite");
    CHECK(clean.tally.failed == 0);
    for (const int64_t k : {0, 4}) {
      CHECK(mixed.steps.get(k) == clean.steps.get(k));
      for (int64_t i = 3 * k; i < 3 * k + 3; ++i)
        CHECK(mixed.units.at("z").get(i) == clean.units.at("z").get(i));
    }
  }
}

TEST_CASE("a step into a NaN is taken back") {
  Network network = network_of("input x\nunit z\nstart z = 30\nrule z = x - 20 * log(z)\n", Precision::F64);
  const Arrays inputs{{"x", column({1, 0.5, -20, -100})}};
  CHECK(solve(network, "damped", inputs, {.rate = 0.5}).tally.failed == 4);
  for (const std::string method : kAccelerated) {
    const Result result = solve(network, method, inputs);
    CHECK(result.tally.failed == 0);
    CHECK(result.units.at("z").get(0) == relatively(1, 1e-4));
  }
}

TEST_CASE("an energy is descended to a minimum, not to the nearer maximum") {
  Network network = network_of("input x\nunit z\nstart z = x\nenergy z^4 / 4 - z^2 / 2\n");
  for (const std::string method : kAccelerated) {
    const Result result = solve(network, method, {{"x", column({0.001, -0.1, 0.4, -3})}});
    for (int64_t k = 0; k < 4; ++k) CHECK(std::abs(result.units.at("z").get(k)) == relatively(1, 1e-4));
  }
}

TEST_CASE("the starting value of an array that is not iterated still picks the fixed point") {
  Network network = network_of(R"(
input cue
unit wide[4]
unit narrow
start wide = cue
rule wide[i] = tanh(2 * narrow)
rule narrow = sum(i: wide[i]) / 4
)");
  const Result result = solve(network, "default", {{"cue", column({0.2, -0.2})}});
  CHECK(result.units.at("narrow").get(0) == relatively(0.9575, 1e-3));
  CHECK(result.units.at("narrow").get(1) == relatively(-0.9575, 1e-3));
}

TEST_CASE("a network without cycles takes no step") {
  Network network = network_of("input x\nunit a\nunit b\nrule b = a + 1\nrule a = log(x)\n");
  const Result result = solve(network, "default", {{"x", column({1, -1})}});
  CHECK(result.steps.get(0) == 0);
  CHECK(result.units.at("b").get(0) == 1);
  CHECK(network.describe_failure(result.tally).c_str() == doctest::Contains("in the array 'a'"));
}

TEST_CASE("a rule that changes with each step is only iterated") {
  Network timed = network_of("input x\nunit z\nrule z = where(step < 3, z + x, z)\n");
  CHECK(solve(timed, "default", {{"x", column({2})}}, {.steps = 9}).units.at("z").get(0) == 6);
  Network drawn = network_of("input x\nunit z\nrule z ~ bernoulli(x * z)\nsolve sweep(steps = 2)\n");
  CHECK_THROWS_WITH(solve(drawn, "anderson", {{"x", column({1})}}),
                    doctest::Contains("cannot be accelerated"));
}

}  // namespace
}  // namespace settle::testing
