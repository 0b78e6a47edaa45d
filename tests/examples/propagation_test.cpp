// examples/propagation and examples/graph, against finite differences through fixed points found in C++.
#include <algorithm>

#include "tests/examples/support.h"

namespace settle::testing {
namespace {

Values fixed_point(size_t size, const std::function<Values(const Values&)>& step) {
  Values x(size);
  for (int count = 0; count < 100; ++count) x = step(x);
  return x;
}

void check_gradient(const std::string& name, const Constants& constants, const Objective& error) {
  Network network = example(name, constants);
  check_close(network.gradient(sample(), {.solver = {.tol = 1e-12}}).gradients,
              numeric_gradient(error, values_of(network.parameters())), 1e-8);
}

TEST_CASE("the feedback units of a layered network backpropagate") {
  check_gradient("propagation/backprop", {{"pixels", "4"}, {"hidden", "3"}, {"classes", "2"}},
                 [](const Named& w) {
                   const Values hidden = each(std::tanh, times(image(), w.at("W1")));
                   return half_squared_distance(each(sigmoid, times(hidden, w.at("W2"))), label());
                 });
}

Constants tiny_recurrent() { return {{"pixels", "4"}, {"n", "3"}, {"classes", "2"}}; }

Values recurrent_state(const Named& w, const Values& bias) {
  const Values drive = add(bias, times(image(), w.at("U")));
  return fixed_point(3, [&](const Values& x) { return each(std::tanh, add(drive, times(x, w.at("W")))); });
}

TEST_CASE("recurrent backpropagation finds the gradient through a fixed point") {
  check_gradient("propagation/recurrent_backprop", tiny_recurrent(), [](const Named& w) {
    return half_squared_distance(label(), recurrent_state(w, Values(3)));
  });
}

TEST_CASE("so does a deep equilibrium layer") {
  check_gradient("propagation/deep_equilibrium", tiny_recurrent(), [](const Named& w) {
    return cross_entropy(times(recurrent_state(w, w.at("b")), w.at("V")), label());
  });
}

// At the free fixed point of parts/hopfield.ign.
double hopfield_cost(const Named& w) {
  const Values drive = add(w.at("b1"), times(image(), w.at("W1")));
  const Values y = fixed_point(2, [&](const Values& outputs) {
    Values h = drive;
    for (size_t j = 0; j < h.size(); ++j) {
      h[j] = std::clamp(h[j] + dot(outputs, {w.at("W2")[2 * j], w.at("W2")[2 * j + 1]}), 0.0, 1.0);
    }
    return add(w.at("b2"), times(h, w.at("W2")));
  });
  return cross_entropy(scaled(y, 10), {0.05, 0.95}) / 100;
}

// The largest error of an estimate of the gradient.
double estimate_error(const std::string& name, const std::string& beta) {
  Network network =
      example(name, {{"pixels", "4"}, {"hidden", "4"}, {"classes", "2"}, {"beta", beta}, {"sweeps", "50"}});
  network.assign(vectors({{"b1", {0.5, 0.6, -2, 3}}}));  // two units in range, and one at each bound
  const Named exact = numeric_gradient(hopfield_cost, randomize(network, {"W1", "W2"}, 0.2));
  double largest = 0;
  for (const auto& [array, estimate] : values_of(network.gradient(sample()).gradients)) {
    largest = std::max(largest, largest_difference(estimate, exact.at(array)));
  }
  return largest;
}

TEST_CASE("equilibrium propagation errs in proportion to the nudge, or to its square if it is centred") {
  const auto shrinkage = [](const std::string& name) {
    return estimate_error(name, "0.02") / estimate_error(name, "0.01");
  };
  check_close({shrinkage("propagation/eqprop_one_sided")}, {2}, 0.05);
  check_close({shrinkage("propagation/eqprop")}, {4}, 0.05);
}

TEST_CASE("the sparse network finds its likelihood's gradient, with a repeated edge and a loop") {
  Network network = example(
      "graph/sparse", {{"nodes", "6"}, {"edges", "8"}, {"pixels", "4"}, {"classes", "2"}, {"gain", "5"}});
  const Named graph = {{"src", {0, 1, 2, 3, 3, 0, 4, 5}},
                       {"dst", {3, 4, 5, 4, 5, 3, 4, 1}},
                       {"sensor", {0, 1, 2, 0}},
                       {"motor", {4, 5}}};
  network.assign(vectors(graph));
  const auto node = [&](const char* table, size_t at) { return static_cast<size_t>(graph.at(table)[at]); };
  const auto likelihood = [&](const Named& w) {
    const Values out = fixed_point(6, [&](const Values& x) {
      Values net(6);
      for (size_t p = 0; p < 4; ++p) net[node("sensor", p)] += image()[p];
      for (size_t e = 0; e < 8; ++e) {
        net[node("src", e)] += w.at("w")[e] * x[node("dst", e)];
        net[node("dst", e)] += w.at("w")[e] * x[node("src", e)];
      }
      return add(scaled(net, 0.2), each(relu, net), 0.8);
    });
    return -cross_entropy({5 * out[4], 5 * out[5]}, label());
  };
  const Named weights = {{"w", randomize(network, {"w"}, 0.3).at("w")}};
  check_close(network.gradient(sample(), {.solver = {.steps = 100}}).gradients,
              numeric_gradient(likelihood, weights), 1e-4);
}

TEST_CASE("the sparse network's operations grow with its edges, not with the pairs of its nodes") {
  const auto operations = [](int scale) {
    double count = 0;
    const Options options{
        .constants = {{"nodes", std::to_string(500 * scale)}, {"edges", std::to_string(4000 * scale)}},
        .on_compile = [&](const std::vector<Rewrite>& rewrites) {
          count = rewrites.at(rewrites.size() - 1).operations_after;
        }};
    Network::from_file(example_path("graph/sparse.ign"), options).emit(Stage::Loops);
    return count;
  };
  check_close({operations(10) / operations(1)}, {10}, 0.5);
}

}  // namespace
}  // namespace settle::testing
