// Single calls through the API.
#include <cmath>

#include "tests/api/programs.h"
#include "tools/api/eigen.h"

namespace settle::testing {
namespace {

using doctest::Approx;
using doctest::Contains;

Network geometric() {
  Network network = Network::from_text(kGeometric, in_f64());
  network.assign({{"w", tensor({2}, {1, 2})}});
  return network;
}

Arrays sample(double gain) { return {{"x", tensor({2}, {1, 3})}, {"gain", tensor({}, {gain})}}; }

Arrays batch(const Values& gains) {
  return {{"x", tensor({2}, {1, 3})}, {"gain", tensor({std::ssize(gains)}, gains)}};
}

void check_near(const Tensor& got, const Shape& shape, const Values& wanted) {
  REQUIRE(got.shape() == shape);
  for (int64_t i = 0; i < got.size(); ++i) CHECK(got.get(i) == Approx(wanted[i]).epsilon(1e-4));
}

TEST_CASE("relax gives the fixed point and its gradients") {
  Network network = geometric();
  const CallOptions options{.parameter_gradients = true, .input_gradients = true};
  const Result one = network.relax(sample(0.5), options);
  check_near(one.status, {}, {SETTLE_CONVERGED});
  check_near(one.units.at("z"), {2}, {2, 12});
  check_near(*one.objective, {}, {74});
  check_near(one.gradients.at("w"), {2}, {4, 72});
  check_near(one.input_gradients.at("x"), {2}, {4, 48});
  check_near(one.input_gradients.at("gain"), {}, {296});
  CHECK(one.units.size() == 1);
  CHECK(network.relax(sample(0.5), {.feedback_units = true}).units.contains("z'"));

  // x is given to both samples, and the first result is left as it was.
  const Result two = network.relax(batch({0.5, 0}), options);
  check_near(two.units.at("z"), {2, 2}, {2, 12, 1, 6});
  check_near(two.gradients.at("w"), {2}, {2.5, 45});
  check_near(one.units.at("z"), {2}, {2, 12});

  const Result learned = network.gradient(batch({0.5, 0}));
  check_near(learned.gradients.at("w"), {2}, {2.5, 45});
  check_near(*learned.objective, {2}, {74, 18.5});
}

TEST_CASE("apply and traces start from the values that are given") {
  Network network = geometric();
  Arrays arguments = sample(0.5);
  arguments["z"] = tensor({2}, {10, 20});
  check_near(network.apply(arguments).at("z"), {2}, {6, 16});
  const Result result = network.relax(arguments, {.solver = {.rate = 1, .steps = 2}, .trace_steps = 2});
  check_near(result.status, {}, {SETTLE_STEPPED});
  check_near(result.units.at("z"), {2}, {4, 14});
  CHECK(result.traces.at("z").shape() == Shape{2, 2});
  CHECK(result.residuals.at("z").shape() == Shape{2});
}

TEST_CASE("rates, tolerances, step limits and batches compile nothing new") {
  Network network = geometric();
  const auto steps = [&](const SolverOptions& solver, size_t samples) {
    return network.relax(batch(Values(samples, 0.5)), {.solver = solver, .keep_going = true}).steps.get(0);
  };
  const double loose = steps({.tol = 1e-2}, 4);
  const double usual = steps({}, 70);
  CHECK(loose < usual);
  CHECK(steps({.rate = 0.3}, 5) > usual);
  CHECK(steps({.max_steps = 3}, 200) == 3);
  CHECK(steps({.settings = {{"tol/main", 1e-2}}}, 9) == loose);
  CHECK(steps({}, 4) == usual);
  CHECK(network.compile_count() == 1);
}

TEST_CASE("parameters are shared, and Eigen sees them") {
  Network network = geometric();
  network.relax(sample(0));
  as_vector<double>(network.parameters().at("w")) *= 10;
  Matrix<double> x(2, 2);
  x << 1, 2, 3, 4;
  const Result result = network.relax({{"x", as_tensor(x)}, {"gain", tensor({}, {0})}});
  CHECK(as_matrix<double>(result.units.at("z"))(1, 0) == Approx(30));
  CHECK_THROWS_AS(as_matrix<float>(result.units.at("z")), UsageError);
}

TEST_CASE("a failed sample is thrown, or else is counted and adds nothing") {
  Network network = geometric();
  CHECK_THROWS_WITH_AS(network.relax(batch({0.5, 3})),
                       Contains("sample 1 ended as diverged in phase 'main' at step"), ConvergenceError);
  const Result result = network.relax(batch({0.5, 3}), {.parameter_gradients = true, .keep_going = true});
  check_near(result.status, {2}, {SETTLE_CONVERGED, SETTLE_DIVERGED});
  check_near(result.gradients.at("w"), {2}, {2, 36});
  CHECK(result.tally.failed == 1);
  CHECK(network.describe_failure(result.tally).find("in the array 'z") != std::string::npos);
}

TEST_CASE("a bad call names its cause") {
  Network network = geometric();
  const auto with = [&](const std::string& name, const Tensor& values) {
    Arrays arguments = batch({0, 0});
    arguments[name] = values;
    network.relax(arguments);
  };
  CHECK_REFUSED(with("gian", tensor({}, {0})), "did you mean 'gain'?");
  CHECK_REFUSED(with("w", tensor({2}, {0, 0})), "'w' is the same for every sample");
  CHECK_REFUSED(with("x", tensor({3}, {0, 0, 0})), "'x' has the shape [3], but the program declares [2]");
  CHECK_REFUSED(with("x", tensor({1, 2}, {0, 0})), "'x' has 1 samples, but 'gain' has 2");
  CHECK_REFUSED(with("x", tensor({2, 2}, {0, 0, INFINITY, 0})), "x[1, 0] is inf");
  CHECK_REFUSED(network.relax({{"gain", tensor({}, {0})}}), "the input 'x' has no values");
  const std::pair<CallOptions, const char*> faults[] = {
      {{.phase = "mian"}, "did you mean 'main'?"},
      {{.solver = {.method = "dampd"}}, "did you mean 'damped'?"},
      {{.solver = {.rate = 0}}, "the rate must be above 0"},
      {{.solver = {.tol = 1e-20}}, "f64 cannot reach"},
      {{.solver = {.tol = 1e-3, .steps = 4}}, "cannot go with tol"},
      {{.solver = {.settings = {{"tol/mian", 1}}}}, "did you mean 'tol/main'?"}};
  for (const auto& fault : faults) {
    CHECK_THROWS_WITH_AS(network.relax(sample(0), fault.first), Contains(fault.second), UsageError);
  }
  CHECK_THROWS_WITH_AS(Network::from_text("unit z\nrule z = y\n", {}, "net.ign"), Contains("net.ign:2:10"),
                       CompileError);
}

TEST_CASE("evaluate and predict take every sample, whatever the batch") {
  Network network = geometric();
  Values gains;
  double total = 0;
  for (int i = 0; i < 23; ++i) total += 7 / (1 - gains.emplace_back(i / 50.0));
  for (const int64_t size : {4, 23, 100}) {
    const Evaluation evaluation = network.evaluate(network.make_split(batch(gains)), {.batch = size});
    CHECK(evaluation.tally.samples == 23);
    check_near(evaluation.reports.at("size"), {}, {total / 23});
  }
  PredictOptions options{.names = {"z", "size"}};
  options.batch = 5;
  const Arrays predicted = network.predict(batch(gains), options);
  check_near(predicted.at("z").rows(20, 1), {1, 2}, {1 / 0.6, 10});
  CHECK(predicted.at("size").shape() == Shape{23});
  check_near(network.predict(sample(0)).at("size"), {}, {7});
  CHECK_THROWS_WITH_AS(network.predict(batch({0, 0, 0, 0, 0, 0, 3}), options), Contains("sample 6"),
                       ConvergenceError);
}

}  // namespace
}  // namespace settle::testing
