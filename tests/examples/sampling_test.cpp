// examples/sampling, against sums over every state of a tiny network.
#include "tests/examples/support.h"

namespace settle::testing {
namespace {

constexpr int64_t kSamples = 10000;
// Four standard errors of the mean of kSamples values whose variance is at most 1/2.
constexpr double kSamplingError = 0.028;

double chance(const Values& state, const Values& logits) {
  double product = 1;
  for (size_t i = 0; i < state.size(); ++i) product *= sigmoid((2 * state[i] - 1) * logits[i]);
  return product;
}

TEST_CASE("a Boltzmann machine's learning signal is the gradient of its exact log likelihood") {
  Network network = example("sampling/boltzmann", {{"seen", "2"}, {"n", "3"}, {"sweeps", "20"}});
  network.assign({{"W", tensor({3, 3}, {0, 1, -1.5, 1, 0, 0.8, -1.5, 0.8, 0})}});
  const auto surprise = [](const Named& w) {
    double shown = 0;
    double all = 0;
    for (const Values& s : binary_states(3)) {
      const double weight = std::exp(dot(times(s, w.at("W")), s) / 2 + dot(w.at("b"), s));
      all += weight;
      if (s[0] == 1 && s[1] == 0) shown += weight;
    }
    return -std::log(shown / all);
  };
  Named expected = numeric_gradient(surprise, randomize(network, {"b"}));
  for (size_t i = 0; i < 3; ++i) expected["W"][4 * i] = 0;
  check_close(network.gradient({{"image", repeated({1, 0}, kSamples)}}).gradients, expected, kSamplingError);
}

Constants tiny_rbm() { return {{"pixels", "3"}, {"hidden", "2"}}; }

double rbm_energy(const Named& w, const Values& v, const Values& h) {
  return -dot(outer(v, h), w.at("W")) - dot(v, w.at("a")) - dot(h, w.at("b"));
}

// Of the visible state, unnormalised.
double rbm_weight(const Named& w, const Values& v) {
  double total = 0;
  for (const Values& h : binary_states(2)) total += std::exp(-rbm_energy(w, v, h));
  return total;
}

double rbm_surprise(const Named& w, const Values& shown) {
  double total = 0;
  for (const Values& v : binary_states(3)) total += rbm_weight(w, v);
  return -std::log(rbm_weight(w, shown) / total);
}

TEST_CASE("contrastive divergence has the mean of one exact round of Gibbs sampling") {
  Network network = example("sampling/rbm", tiny_rbm());
  const Named weights = randomize(network, {"W", "a", "b"}, 2);
  const Values shown = {1, 0, 1};
  const auto after_round = [&](const Values& v) {
    double total = 0;
    for (const Values& h : binary_states(2)) {
      double all = 0;
      for (const Values& other : binary_states(3)) all += std::exp(-rbm_energy(weights, other, h));
      total += std::exp(-rbm_energy(weights, shown, h) - rbm_energy(weights, v, h)) / all;
    }
    return total / rbm_weight(weights, shown);
  };
  const auto contrast = [&](const Named& w) {
    double total = -std::log(rbm_weight(w, shown));
    for (const Values& v : binary_states(3)) total += after_round(v) * std::log(rbm_weight(w, v));
    return total;
  };
  check_close(network.gradient({{"image", repeated(shown, kSamples)}}).gradients,
              numeric_gradient(contrast, weights), kSamplingError);
}

TEST_CASE("persistent chains mix, so that their updates follow the exact log likelihood") {
  constexpr double kRate = 1e-6;  // the weights hardly move
  constexpr int64_t kUpdates = 400;
  Network network = example("sampling/rbm_persistent", tiny_rbm());
  // Two modes, so that one round from the data or from 0 is far from the model.
  network.assign(
      {{"W", tensor({3, 2}, Values(6, 2))}, {"a", tensor({3}, Values(3, -2))}, {"b", tensor({2}, {-3, -3})}});
  const Named before = values_of(network.parameters());
  const Values shown = {1, 1, 1};
  network.fit({network.make_split({{"image", repeated(shown, 200)}})},
              {.epochs = kUpdates, .batch = 200, .lr = kRate, .probe = false});
  Named mean_gradient;
  for (const auto& [name, after] : values_of(network.parameters())) {
    // The schedule is linear, so the mean rate is half the first.
    mean_gradient[name] = scaled(add(before.at(name), after, -1), 2 / (kRate * kUpdates));
  }
  check_close(vectors(mean_gradient),
              numeric_gradient([&](const Named& w) { return rbm_surprise(w, shown); }, before),
              kSamplingError);
}

TEST_CASE("wake-sleep has the mean of its two exact cross-entropies") {
  Network network = example("sampling/helmholtz", {{"pixels", "3"}, {"middle", "2"}, {"top", "2"}});
  const Named weights = randomize(network, {"R1", "R2", "G1", "G2", "prior"}, 2);
  const Values shown = {1, 0, 1};
  const auto up = [](const Named& w, const Values& x, const Values& h, const Values& t) {
    return chance(h, times(x, w.at("R1"))) * chance(t, times(h, w.at("R2")));
  };
  const auto down = [](const Named& w, const Values& x, const Values& h, const Values& t) {
    return chance(t, w.at("prior")) * chance(h, times(t, w.at("G2"))) * chance(x, times(h, w.at("G1")));
  };
  const auto surprise = [&](const Named& w) {
    double total = 0;
    for (const Values& h : binary_states(2)) {
      for (const Values& t : binary_states(2)) {
        total -= up(weights, shown, h, t) * std::log(down(w, shown, h, t));
        for (const Values& x : binary_states(3)) total -= down(weights, x, h, t) * std::log(up(w, x, h, t));
      }
    }
    return total;
  };
  check_close(network.gradient({{"image", repeated(shown, kSamples)}}).gradients,
              numeric_gradient(surprise, weights), kSamplingError);
}

TEST_CASE("free energy falls to the surprise, at the posterior") {
  Network network = example("sampling/free_energy");
  const Arrays evidence = network.load(example_path("sampling/free_energy.json"));
  check_close(network.relax(evidence, {.solver = {.steps = 0}}).objective.value().values(), {0.8573992},
              1e-7);
  const Result result = network.relax(evidence);
  check_close(result.objective.value().values(), {-std::log(0.55)});
  check_close(result.reports.at("belief").values(), {2.0 / 11, 9.0 / 11});
}

}  // namespace
}  // namespace settle::testing
