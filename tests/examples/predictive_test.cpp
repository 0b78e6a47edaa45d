// examples/predictive, against energies and forward passes written out in C++.
#include <algorithm>

#include "tests/examples/support.h"

namespace settle::testing {
namespace {

using Energy = std::function<double(const Named& weights, const Named& units)>;

// Relaxes a phase fully. The `free` units must be stationary in the energy, and the gradient must be its own.
void check_minimum(Network& network, const Arrays& inputs, const std::string& phase, const Energy& energy,
                   const std::vector<std::string>& free) {
  const Result result = network.relax(
      inputs, {.phase = phase, .solver = {.tol = 1e-10, .max_steps = 100000}, .parameter_gradients = true});
  const Named weights = values_of(network.parameters());
  const Named units = values_of(result.units);
  check_close(result.objective.value().values(), {energy(weights, units)});
  const Named slopes = numeric_gradient([&](const Named& x) { return energy(weights, x); }, units);
  for (const std::string& name : free) check_close(slopes.at(name), Values(slopes.at(name).size()), 1e-7);
  check_close(result.gradients, numeric_gradient([&](const Named& w) { return energy(w, units); }, weights),
              1e-7);
}

// Takes steps down the energy from `units`. The network's gradient must be that of the energy where they end.
void check_descent(Network& network, const Arrays& inputs, const Energy& energy, Named units, int steps,
                   double rate) {
  const Named weights = values_of(network.parameters());
  for (int step = 0; step < steps; ++step) {
    const Named slopes = numeric_gradient([&](const Named& x) { return energy(weights, x); }, units);
    for (auto& [name, values] : units) values = add(values, slopes.at(name), -rate);
  }
  check_close(network.gradient(inputs).gradients,
              numeric_gradient([&](const Named& w) { return energy(w, units); }, weights), 1e-7);
}

TEST_CASE("the Rao-Ballard hierarchy settles at the minimum of its energy") {
  Network network = example("predictive/rao_ballard", {{"pixels", "4"}, {"lower", "3"}, {"upper", "2"}});
  const auto energy = [](const Named& w, const Named& x) {
    return half_squared_distance(image(), each(sigmoid, times(x.at("r1"), w.at("W1")))) +
           half_squared_distance(x.at("r1"), times(x.at("r2"), w.at("W2"))) +
           0.025 * dot(x.at("r2"), x.at("r2"));
  };
  check_minimum(network, vectors({{"image", image()}}), "main", energy, {"r1", "r2"});
}

Result whittington_bogacz(const Constants& constants) {
  Network network = example("predictive/whittington_bogacz", constants);
  return network.relax(network.load(example_path("predictive/whittington_bogacz.json")),
                       {.parameter_gradients = true});
}

TEST_CASE("the Whittington-Bogacz network has its worked values, and backpropagation as a limit") {
  const Result plain = whittington_bogacz({});
  check_close(plain.units, {{"z", {0.6}}}, 1e-9);
  check_close(plain.gradients, {{"W0", {0.12}}, {"W1", {0.4}}}, 1e-9);
  check_close(whittington_bogacz({{"linear", "0"}}).units, {{"z", {0.7155861}}}, 1e-7);
  // Backpropagation gives 1 and 2.
  check_close(whittington_bogacz({{"variance", "10000"}}).gradients,
              {{"W0", {0.99940e-4}}, {"W1", {1.99920e-4}}}, 1e-9);
}

TEST_CASE("the classifier settles at the minimum of its energy") {
  Network network =
      example("predictive/classifier", {{"pixels", "4"}, {"wide", "5"}, {"narrow", "3"}, {"classes", "2"}});
  randomize(network, {"b1", "b2", "b3"});
  const auto energy = [](const Named& w, const Named& x) {
    return half_squared_distance(x.at("z1"), add(w.at("b1"), times(image(), w.at("W1")))) +
           half_squared_distance(x.at("z2"), add(w.at("b2"), times(each(relu, x.at("z1")), w.at("W2")))) +
           0.1 * cross_entropy(add(w.at("b3"), times(each(relu, x.at("z2")), w.at("W3"))), {0.05, 0.95});
  };
  check_minimum(network, sample(), "taught", energy, {"z1", "z2"});
}

TEST_CASE("the generative network draws, classifies and inpaints with one energy") {
  Network network = example("predictive/generative", {{"pixels", "4"}, {"hidden", "3"}, {"classes", "2"}});
  const Named weights = randomize(network, {"W1", "W2"});
  const auto energy = [](const Named& w, const Named& x) {
    return half_squared_distance(x.at("z"), times(x.at("top"), w.at("W2"))) +
           half_squared_distance(x.at("x"), times(each(std::tanh, x.at("z")), w.at("W1")));
  };
  check_minimum(network, sample(), "taught", energy, {"z"});

  // What it draws has no energy, so the label and the lower half can both be found again from it.
  const Values drawn = times(each(std::tanh, times(label(), weights.at("W2"))), weights.at("W1"));
  const auto settled = [&](const std::string& phase, const Values& shown) {
    return network
        .relax(vectors({{"image", shown}, {"label", label()}}), {.phase = phase, .solver = {.steps = 300000}})
        .units;
  };
  check_close(settled("generate", image()), {{"x", drawn}}, 1e-9);
  check_close(settled("classify", drawn), {{"top", label()}}, 1e-6);
  check_close(settled("inpaint", {drawn[0], drawn[1], 9, 9}), {{"x", drawn}}, 1e-6);
}

Values slice(const Values& all, int64_t index, int64_t size) {
  return {all.begin() + index * size, all.begin() + (index + 1) * size};
}

// What the layer below predicts, in a stack of layers of 3.
Values residual_layer(const Named& w, const Values& z, int layer) {
  const Values below = slice(z, layer - 1, 3);
  return add(below, times(each(relu, below), slice(w.at("W"), layer - 1, 9)));
}

TEST_CASE("an error crosses 20 layers, one in each step, as they descend the energy") {
  Network network = example("predictive/deep", {{"pixels", "4"}, {"n", "3"}, {"classes", "2"}});
  network.assign(
      {{"U", tensor({4, 3}, add(Values(12, 0.3), noise(12, 1, 0.3)))}});  // so that rectifiers are on
  const auto energy = [](const Named& w, const Named& x) {
    double total = half_squared_distance(slice(x.at("z"), 0, 3), times(image(), w.at("U")));
    for (int layer = 1; layer < 20; ++layer) {
      total += half_squared_distance(slice(x.at("z"), layer, 3), residual_layer(w, x.at("z"), layer));
    }
    return total + cross_entropy(times(slice(x.at("z"), 19, 3), w.at("V")), label());
  };
  const Values unsettled = network.relax(sample(), {.phase = "taught"}).reports.at("unsettled").values();
  for (int step = 0; step < 18; ++step) {
    const Values layers = slice(unsettled, step, 20);
    CHECK(std::ranges::find_if(layers, [](double r) { return r > 1e-15; }) - layers.begin() == 18 - step);
  }

  const Named w = values_of(network.parameters());
  Values z = times(image(), w.at("U"));
  for (int layer = 1; layer < 20; ++layer) {
    const Values above = residual_layer(w, z, layer);
    z.insert(z.end(), above.begin(), above.end());
  }
  check_descent(network, sample(), energy, {{"z", z}}, 40, 0.3);
}

// A padded 3×3 convolution of square planes, a rectifier, and 2×2 pooling by the greatest or the mean.
Values convolve_and_pool(const Values& planes, const Values& kernels, size_t side, bool greatest) {
  const size_t inputs = planes.size() / (side * side);
  const size_t outputs = kernels.size() / (9 * inputs);
  Values pooled(outputs * side * side / 4);
  for (size_t at = 0; at < outputs * side * side; ++at) {
    const size_t plane = at / (side * side);
    const size_t y = at / side % side;
    const size_t x = at % side;
    double sum = 0;
    for (size_t tap = 0; tap < 9 * inputs; ++tap) {
      const size_t row = y + tap / 3 % 3 - 1;  // -1 wraps round, and so is outside too
      const size_t column = x + tap % 3 - 1;
      if (row >= side || column >= side) continue;
      sum += kernels[9 * inputs * plane + tap] * planes[(tap / 9 * side + row) * side + column];
    }
    double& cell = pooled[(plane * side / 2 + y / 2) * side / 2 + x / 2];
    cell = greatest ? std::max(cell, sum) : cell + relu(sum) / 4;
  }
  return pooled;
}

TEST_CASE("the convolutional network takes steps down its energy, through padding and both poolings") {
  Network network =
      example("predictive/convolutional", {{"side", "8"}, {"first", "2"}, {"second", "3"}, {"classes", "2"}});
  const Named weights = values_of(network.parameters());
  const Values picture = noise(64, 1);
  const auto energy = [&](const Named& w, const Named& x) {
    return half_squared_distance(x.at("z1"), convolve_and_pool(picture, w.at("K1"), 8, true)) +
           half_squared_distance(x.at("z2"), convolve_and_pool(x.at("z1"), w.at("K2"), 4, false)) +
           cross_entropy(times(x.at("z2"), w.at("W")), label());
  };
  Named units = {{"z1", convolve_and_pool(picture, weights.at("K1"), 8, true)}};
  units["z2"] = convolve_and_pool(units["z1"], weights.at("K2"), 4, false);
  const Arrays inputs = {{"image", tensor({8, 8}, picture)}, {"label", tensor({2}, label())}};
  check_descent(network, inputs, energy, units, 4, 0.05);
}

TEST_CASE("untied feedback carries the error through B, which decay draws to the transpose of W2") {
  Network network = example("predictive/untied", {{"pixels", "4"}, {"hidden", "3"}, {"classes", "2"}});
  const Named w = values_of(network.parameters());
  const Result result =
      network.relax(sample(), {.phase = "taught", .solver = {.tol = 1e-12}, .parameter_gradients = true});
  const Values active = each(std::tanh, result.units.at("z").values());
  const Values error = add(label(), times(active, w.at("W2")), -1);
  Values feedback = times(error, w.at("B"));
  for (size_t j = 0; j < 3; ++j) feedback[j] *= 1 - active[j] * active[j];
  check_close(result.gradients,
              {{"W1", scaled(outer(image(), feedback), -1)},
               {"W2", scaled(outer(active, error), -1)},
               {"B", scaled(outer(error, active), -1)}},
              1e-9);

  // Their updates are the same, so only the decay changes their difference.
  const Dataset data{network.make_split({{"image", repeated(image(), 1)}, {"label", repeated(label(), 1)}})};
  const double before = network.evaluate(data.train).reports.at("asymmetry").get(0);
  const FitResult fitted = network.fit(data, {.epochs = 2, .lr = 0.5, .probe = false});
  check_close(fitted.evaluation.value().reports.at("asymmetry").values(), {before * std::pow(0.9 * 0.95, 2)});
}

TEST_CASE("regression learns a product from a CSV file, which no linear model could") {
  Network network = example("predictive/regression");
  network.fit(network.read_data(example_path("predictive/product_train.csv")), {.probe = false});
  const Arrays between = {{"x", tensor({3, 2}, {0.75, 0.75, -0.75, 0.25, 0.25, 0.25})}};
  check_close(network.predict(between, {.names = {"guess"}}).at("guess").values(), {0.5625, -0.1875, 0.0625},
              0.05);
}

}  // namespace
}  // namespace settle::testing
