// examples/memory.
#include "tests/examples/support.h"

namespace settle::testing {
namespace {

Values first_pattern() { return {1, 1, 1, 1, -1, -1, -1, -1}; }
Values second_pattern() { return {1, 1, -1, -1, 1, 1, -1, -1}; }

TEST_CASE("a Hopfield network stores outer products, and mends a flipped bit") {
  Network network = example("memory/hopfield");
  network.fit(network.read_data(example_path("memory/patterns.json")));
  Values hebbian = add(outer(first_pattern(), first_pattern()), outer(second_pattern(), second_pattern()));
  for (size_t i = 0; i < 8; ++i) hebbian[9 * i] = 0;
  check_close(network.parameters().at("W").values(), hebbian);

  const Arrays cue = network.load(example_path("memory/cue.json"));
  CHECK(network.relax(cue, {.phase = "store"}).objective.value().get(0) == -12);
  const Result recalled = network.relax(cue);
  CHECK(recalled.objective.value().get(0) == -24);
  CHECK(recalled.units.at("s").values() == first_pattern());
}

TEST_CASE("a step of the modern Hopfield network is attention") {
  Network network = example("memory/modern_hopfield", {{"beta", "0.25"}});
  network.load(example_path("memory/memory.json"));
  const Arrays cue = network.load(example_path("memory/cue.json"));
  // The softmax of two scores is the sigmoid of their difference.
  const double share =
      sigmoid(0.25 * dot(cue.at("pattern").values(), add(first_pattern(), second_pattern(), -1)));
  check_close(network.relax(cue, {.solver = {.steps = 1}}).units.at("s").values(),
              add(scaled(first_pattern(), share), second_pattern(), 1 - share));
}

}  // namespace
}  // namespace settle::testing
