// examples/control, against sequences worked out from their recurrences.
#include "tests/examples/support.h"

namespace settle::testing {
namespace {

// The report of an example on the values in a .json file beside it.
Values recorded(const std::string& name, const std::string& file, const Constants& constants = {}) {
  Network network = example("control/" + name, constants);
  return network.relax(network.load(example_path("control/" + file))).reports.begin()->second.values();
}

TEST_CASE("the retina ignores even light and ramps, and adapts to a spot") {
  check_close(recorded("retina", "retina.json"), {0, 0, 0, -2, 4, -2, -1, 2, -1, 0.5, -1, 0.5});
}

TEST_CASE("the differentiator gives differences, or extrapolates") {
  check_close(recorded("differentiator", "differentiator.json"), {0, 3, 2, 5, -3, -7});
  check_close(recorded("differentiator", "differentiator.json", {{"direct", "2"}}), {0, 6, 7, 15, 4, -7});
}

TEST_CASE("the PID controller overshoots, and then reaches its goal") {
  const Values path = recorded("pid", "pid.json");
  check_close({path[0], path[1], path[2]}, {0.6, 0.88, 1.064});
  check_close({path.back()}, {1}, 1e-4);
}

TEST_CASE("TD(0) moves a reward one state back in each episode") {
  Network network = example("control/td0");
  std::vector<Values> values;
  network.fit(network.read_data(example_path("control/chain.csv")),
              {.on_epoch = [&](const EpochResult& epoch) {
                values.push_back(epoch.evaluation.value().reports.at("value").values());
              }});
  CHECK(values == std::vector<Values>{{0, 0, 0.5}, {0, 0.25, 0.75}, {0.125, 0.5, 0.875}});
}

TEST_CASE("a lone CTRNN neuron charges as each integrator predicts") {
  const auto charge = [](const std::string& name) {
    Network network = example(name, {{"n", "1"}, {"dt", "1"}, {"length", "10"}});
    network.assign({{"W", tensor({1, 1}, {0})}, {"theta", tensor({1}, {0})}, {"tau", tensor({1}, {10})}});
    return network.relax(vectors({{"drive", {1}}})).units.at("u").values();
  };
  check_close(charge("control/ctrnn_euler"), {1 - std::pow(0.9, 10)});
  check_close(charge("control/ctrnn_rk4"), {1 - std::exp(-1)}, 1e-6);
}

// The time between the first unit's last two upward crossings of its threshold.
double period(const Values& path, double dt) {
  Values crossings;
  for (size_t step = 1; 2 * step < path.size(); ++step) {
    const double before = path[2 * step - 2] - 2.75;
    const double after = path[2 * step] - 2.75;
    if (before < 0 && after >= 0)
      crossings.push_back(dt * (static_cast<double>(step) - after / (after - before)));
  }
  REQUIRE(crossings.size() >= 2);
  return crossings.back() - crossings[crossings.size() - 2];
}

TEST_CASE("the CTRNN oscillator has its known period, and Euler's error falls with the step") {
  constexpr double kPeriod = 28.9999;
  check_close({period(recorded("ctrnn_rk4", "oscillator.json"), 0.1)}, {kPeriod}, 1e-3);
  const Values fine = recorded("ctrnn_euler", "oscillator.json", {{"dt", "0.001"}, {"length", "100000"}});
  check_close({period(fine, 0.001)}, {kPeriod}, 1e-2);
}

}  // namespace
}  // namespace settle::testing
