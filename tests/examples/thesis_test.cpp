// The thesis's experiments.
#include <array>
#include <numeric>

#include "tests/examples/support.h"

namespace settle::testing {
namespace {

SolverOptions precise() { return {.tol = 1e-13, .max_steps = 5000}; }

// The slope of a phase's mean objective as one parameter moves along `direction`, to fourth order.
double measured_slope(Network& network, const std::string& phase, const Arrays& frozen,
                      const std::string& name, const Values& direction) {
  constexpr double kStep = 1e-5;
  const Shape shape = network.parameters().at(name).shape();
  const Values centre = values_of(network.parameters()).at(name);
  const auto objective = [&](double steps) {
    network.assign({{name, tensor(shape, add(centre, direction, steps * kStep))}});
    const Result moved = network.relax(frozen, {.phase = phase, .solver = precise(), .freeze_held = true});
    const Values each_sample = values_of({{"E", *moved.objective}}).at("E");
    return std::accumulate(each_sample.begin(), each_sample.end(), 0.) / double(each_sample.size());
  };
  const double slope = (8 * (objective(1) - objective(-1)) - objective(2) + objective(-2)) / (12 * kStep);
  network.assign({{name, tensor(shape, centre)}});
  return slope;
}

// The check of 3.4.7, with what held errors induce frozen. All entries move uphill at once, for a
// slope far above the rounding. Network::check probes single entries too, but takes far longer.
void check_gradients(Network& network, const Arrays& inputs, const std::string& phase) {
  const Result result =
      network.relax(inputs, {.phase = phase, .solver = precise(), .parameter_gradients = true});
  Arrays frozen = inputs;
  frozen.insert(result.held.begin(), result.held.end());
  CHECK(result.gradients.size() == 5);
  for (const auto& [name, gradient] : values_of(result.gradients)) {
    const Values signs = each([](double slope) { return slope < 0 ? -1. : 1.; }, gradient);
    INFO(phase, " ", name);
    CHECK(std::abs(measured_slope(network, phase, frozen, name, signs) / dot(gradient, signs) - 1) < 1e-6);
  }
}

TEST_CASE("the stripes networks name and reconstruct all twelve images, and their gradients are exact") {
  for (const std::string name : {"thesis/stripes_cube_root", "thesis/stripes_sigmoidal"}) {
    INFO(name);
    Network network = example(name);
    const Dataset data = network.read_data("");
    const Named first_weights = values_of(network.parameters());
    // Long training can leave a sample so near a fold that no finite difference resolves its slope.
    network.fit(data, {.epochs = 200, .solver = {.tol = 1e-5}});
    for (const char* phase : {"sleep", "wake"}) check_gradients(network, data.train.arrays, phase);

    for (const auto& [parameter, values] : first_weights)
      network.assign({{parameter, tensor(network.parameters().at(parameter).shape(), values)}});
    const FitResult fit = network.fit(data, {.solver = {.tol = 1e-5}});
    CHECK(fit.evaluation->tally.failed == 0);
    CHECK(fit.evaluation->reports.at("accuracy").get(0) == 1);
    const Result result = network.relax(data.train.arrays);
    check_close(values_of(result.units).at("B"), values_of(data.train.arrays).at("image"), 0.25);
  }
}

// The sum of the tree's factors over all that `seen` leaves open, with the hidden variables held to
// `allowed`.
double enumerate(const Named& factors, const Values& seen, const Values& allowed) {
  double total = 0;
  for (const Values& leaves : binary_states(4)) {
    for (size_t joint = 0; joint < 9; ++joint) {
      const std::array<size_t, 2> hidden{joint / 3, joint % 3};
      double product =
          allowed[hidden[0]] * allowed[3 + hidden[1]] * std::exp(factors.at("link_factor")[joint]);
      for (size_t leaf = 0; leaf < 4; ++leaf) {
        const size_t place = 2 * leaf + size_t(leaves[leaf]);
        product *= seen[place] * std::exp(factors.at("leaf_factor")[3 * place + hidden[leaf / 2]]);
      }
      total += product;
    }
  }
  return total;
}

TEST_CASE("belief propagation on a tree gives the marginals, likelihood and gradient of enumeration") {
  Network network = example("thesis/belief_tree");
  const Named factors = values_of(network.parameters());
  const Values seen{1, 0, 0, 1, 1, 1, 0, 1};
  const Values any(6, 1);
  const Arrays inputs{{"seen", tensor({4, 2}, seen)}};
  const auto log_likelihood = [&](const Named& at) {
    return std::log(enumerate(at, seen, any) / enumerate(at, Values(8, 1), any));
  };
  const Result learned = network.gradient(inputs);
  check_close({learned.objective->get(0)}, {log_likelihood(factors)}, 1e-8);
  check_close(learned.gradients, numeric_gradient(log_likelihood, factors), 1e-7);

  Values marginals;
  for (size_t place = 0; place < 6; ++place) {
    Values allowed = any;
    for (size_t state = 0; state < 3; ++state) allowed[place / 3 * 3 + state] = state == place % 3 ? 1 : 0;
    marginals.push_back(enumerate(factors, seen, allowed) / enumerate(factors, seen, any));
  }
  check_close(network.relax(inputs).reports, {{"marginal", marginals}}, 1e-8);
}

TEST_CASE("untied copies of a weight meet at the rate of the decay, as the network learns") {
  Network network = example("thesis/untied");
  const auto mismatch = [&] {
    const Named weights = values_of(network.parameters());
    return add(weights.at("Up"), weights.at("Down"), -1);
  };
  const Values before = mismatch();
  const FitResult fit = network.fit(network.read_data(""));
  double left = 1;
  for (int64_t update = 0; update < fit.updates; ++update)
    left *= 1 - 0.05 * 0.2 * (1 - double(update) / double(fit.updates));
  CHECK(left < 1e-3);
  check_close(mismatch(), scaled(before, left));
  CHECK(fit.evaluation->reports.at("accuracy").get(0) == 1);
}

TEST_CASE("the normalized optimiser divides the gradient by a moving average of its norm") {
  Network network = Network::from_text(R"(
input x[2]
param w[2]
unit z
energy z^2 + sum(i: w[i] * x[i])
learn minimize main with normalized(lr = 0.1, beta1 = 0.5, eps = 1e-12)
solve damped(steps = 0)
)",
                                       {.precision = Precision::F64, .threads = 1});
  network.fit({.train = network.make_split({{"x", tensor({2, 2}, {3, 4, 0, 20})}})},
              {.epochs = 1, .batch = 1, .shuffle = false});
  const double second_norm = (0.5 * 5 + 20) / 1.5;
  check_close(values_of(network.parameters()).at("w"), {-0.1 * 3 / 5, -0.1 * 4 / 5 - 0.1 * 20 / second_norm});
}

}  // namespace
}  // namespace settle::testing
