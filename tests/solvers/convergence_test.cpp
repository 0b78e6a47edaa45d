// Each kind of behaviour gets its status, under each solver.
#include "tests/solvers/support.h"

namespace settle::testing {
namespace {

using doctest::Contains;

// `deep` is slower than z, and far fainter.
constexpr const char* kAffine = R"(
input gain
input drive
input first
unit z
unit deep
start z = first
start deep = first * 1e-9
rule z = gain * z + drive
rule deep = 0.9 * deep + 1e-10 * z
)";

struct Behaviour {
  const char* name;
  double gain, drive, first;
  std::string plain;        // the status under damped and sweep
  std::string accelerated;  // under anderson and newton
};

std::vector<Behaviour> behaviours() {
  return {{"quick", 0.1, 1, 0, "converged", "converged"},
          {"slow", 0.998, 1, 0, "step_limit", "converged"},
          {"oscillating", -1, 1, 0, "step_limit", "converged"},
          {"stiff", -20, 1, 0, "diverged", "converged"},
          {"exploding", 2, 1, 0, "diverged", "converged"},
          {"exploding slowly", 1.02, 1, 0, "diverged", "converged"},
          {"drifting", 1, 1, 0, "step_limit", "step_limit"},
          {"drifting far from 0", 1, 0.3, 5e4, "step_limit", "step_limit"},
          {"decaying to 0", 0.5, 0, 1, "converged", "converged"},
          {"tiny", 0.5, 1e-20, 0, "converged", "converged"},
          {"large", 0.5, 1e15, 0, "converged", "converged"},
          {"at its fixed point", 0.5, 1.5, 3, "converged", "converged"},
          {"at rest", 0.5, 0, 0, "converged", "converged"}};
}

Arrays inputs_of(const std::vector<Behaviour>& cases) {
  const auto gather = [&](double Behaviour::* field) {
    Values values;
    for (const Behaviour& behaviour : cases) values.push_back(behaviour.*field);
    return column(values);
  };
  return {{"gain", gather(&Behaviour::gain)},
          {"drive", gather(&Behaviour::drive)},
          {"first", gather(&Behaviour::first)}};
}

void check_fixed_point(const Behaviour& behaviour, const Result& result, int64_t sample) {
  const double z = result.units.at("z").get(sample);
  const double deep = result.units.at("deep").get(sample);
  const double expected = behaviour.drive / (1 - behaviour.gain);
  if (expected == 0) {
    CHECK(std::abs(z) < 1e-12);
  } else {
    CHECK(z == relatively(expected, 2e-5 / std::abs(1 - behaviour.gain) + 2e-5));
    CHECK(deep == relatively(1e-9 * z, 2e-4));
  }
  if (behaviour.first == expected) CHECK(result.steps.get(sample) == 0);
}

TEST_CASE("a node decays to 0 in f32, although its products underflow first") {
  for (const std::string node : {"cube_root_node", "sigmoidal_node"}) {
    Network network = network_of(R"(
use nodes
input first
pair a <-> b
start a = first
start b = first
potential 0.2 * )" + node + "(a, a, b)");
    const Result result =
        solve(network, "damped", {{"first", column({0.5})}}, {.rate = 0.5, .max_steps = 2000});
    CHECK_MESSAGE(status_of(result) == "converged", node);
    CHECK(std::abs(result.units.at("a").get(0)) < 1e-12);
  }
}

TEST_CASE("each behaviour gets its status, and what converges is at the fixed point") {
  const std::vector<Behaviour> cases = behaviours();
  for (const Precision precision : {Precision::F32, Precision::F64}) {
    Network network = network_of(kAffine, precision);
    for (const std::string method : kSolvers) {
      const bool is_plain = method == "damped" || method == "sweep";
      const Result result = solve(network, method, inputs_of(cases), {.max_steps = 2000});
      for (int64_t k = 0; k < std::ssize(cases); ++k) {
        INFO(method, ", f64: ", precision == Precision::F64, ", ", std::string(cases[k].name));
        CHECK(status_of(result, k) == (is_plain ? cases[k].plain : cases[k].accelerated));
        if (status_of(result, k) == "converged") check_fixed_point(cases[k], result, k);
      }
    }
  }
}

TEST_CASE("a sample that rounding keeps from its tolerance is told so") {
  Network network = network_of("input x\nunit z\nrule z = x - 3000.7 * z\n");
  const Result result = solve(network, "newton", {{"x", column({1, 1.1, 1.2, 1.3})}});
  CHECK(network.describe_failure(result.tally).c_str() == Contains("rounding"));
}

TEST_CASE("no solver takes an ever slower drift for a fixed point") {
  for (const Precision precision : {Precision::F32, Precision::F64}) {
    Network network = network_of("input x\nunit z\nstart z = 1\nrule z = z + x / z\n", precision);
    for (const std::string method : kSolvers)
      CHECK_MESSAGE(solve(network, method, {{"x", column({1, 0.3, 7, 0.01})}}).tally.failed == 4, method);
  }
}

TEST_CASE("a tiny rate cannot fake convergence") {
  Network network = network_of(kAffine);
  const Arrays inputs = inputs_of({{.gain = 0.5, .drive = 1, .first = 1}});
  for (const std::string method : {"damped", "sweep", "anderson"}) {
    const Result result = solve(network, method, inputs, {.rate = 1e-9});
    CHECK(status_of(result) == "step_limit");
    CHECK(result.residual.get(0) > 0.3);
  }
}

TEST_CASE("f32 converges just above its rounding, and a tolerance below that is refused") {
  Network network = network_of(R"(
input x[64]
param W[64, 64] ~ normal(0, 0.08)
unit z[64]
rule z[j] = tanh(sum(i: z[i] * W[i, j]) + x[j] + j / 64)
)");
  const Arrays inputs{{"x", Tensor::from_values({64}, Values(64, -0.3))}};
  for (const std::string method : kSolvers) {
    INFO(method);
    Result result = solve(network, method, inputs, {.tol = 1e-6});
    CHECK(status_of(result) == "converged");
    // Its residual cannot halve any more.
    result.units.insert(*inputs.begin());
    CHECK(solve(network, method, result.units).steps.get(0) == 0);
  }
  CHECK_THROWS_WITH(solve(network, "newton", inputs, {.tol = 1e-9}), Contains("f32 cannot reach"));
}

// The root is taken of a negative number once the clock passes the fuse.
constexpr const char* kFuse = R"(
input fuse
unit later
unit clock
unit root
rule later = later / 2 + root
rule clock = clock + 1
rule root = sqrt(fuse - clock)
)";

TEST_CASE("a NaN is named by its sample, step and array, whether or not the steps are fixed") {
  Network network = network_of(kFuse);
  const Arrays inputs{{"fuse", column({1000, 6.5, 2.5})}};
  const Contains message("sample 1 ended as not_finite in phase 'main' at step 7, in the array 'root'");
  const Result fixed = solve(network, "damped", inputs, {.steps = 50});
  CHECK(network.describe_failure(fixed.tally).c_str() == message);
  CHECK(status_of(fixed, 0) == "stepped");
  const Result open = solve(network, "damped", {{"fuse", column({1e6, 6.5})}});
  CHECK(status_of(open, 1) == "not_finite");
  CHECK(open.steps.get(1) == 7);
  for (const std::string method : kAccelerated) {
    const Result result = solve(network, method, {{"fuse", column({6.5, 1000})}});
    CHECK(network.describe_failure(result.tally).c_str() == Contains("sample 0 ended as not_finite"));
    CHECK(network.describe_failure(result.tally).c_str() == Contains("in the array 'root'"));
  }
}

TEST_CASE("evaluation and training name the very step at which fixed steps failed") {
  Network network = network_of(std::string(kFuse) + R"(
param gain ~ normal(0, 1)
solve damped(steps = 50)
energy gain * later
report end = later
learn minimize main with sgd(lr = 0.1)
)");
  const Split split = network.make_split({{"fuse", column({1000, 6.5, 2.5})}});
  const Contains message("sample 1 ended as not_finite in phase 'main' at step 7, in the array 'root'");
  CHECK(network.describe_failure(network.evaluate(split).tally).c_str() == message);
  CHECK_THROWS_WITH_AS(network.fit({split}, {.batch = 3, .shuffle = false}), message, ConvergenceError);
}

}  // namespace
}  // namespace settle::testing
