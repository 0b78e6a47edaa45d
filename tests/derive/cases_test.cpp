// The programs in tests/cases, whose answers come from a dense implicit-function solve.
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>

#include "tests/derive/support.h"

namespace settle::test {
namespace {

void flatten(const nlohmann::json& value, Values& into) {
  if (value.is_number()) return into.push_back(value.get<double>());
  for (const nlohmann::json& element : value) flatten(element, into);
}

Arrays arrays_of(const nlohmann::json& object) {
  Arrays arrays;
  for (const auto& [name, value] : object.items()) flatten(value, arrays[name]);
  return arrays;
}

nlohmann::json beside(std::filesystem::path program, const char* extension) {
  return nlohmann::json::parse(std::ifstream(program.replace_extension(extension)));
}

void check_case(const std::filesystem::path& path) {
  const derive::Model model = derive::derive_model(dsl::load_file(path));
  const derive::Phase& phase = model.phases[0];
  const nlohmann::json expected = beside(path, ".expected.json");
  ir::Substitution held = derive::held_values(phase);
  Arrays point = random_point(model, 0, 0.1);
  for (const auto& [name, values] : arrays_of(beside(path, ".values.json"))) point[name] = values;

  const Arrays applied = arrays_of(expected["F"]);
  for (size_t k = 0; k < model.program->units.size(); ++k) {
    check_close(evaluate(held(phase.rules[k].applied), point), applied.at(model.units[k].variable->name),
                1e-12);
  }
  if (!phase.pairings.empty()) check_equation(model, point, 1e-12);

  // The answers leave out added units, so those are found by relaxing from the expected fixed point.
  const Arrays units = arrays_of(expected["units"]);
  for (const auto& [name, values] : units) point[name] = values;
  point = relax(model, point, phase.source->solver.rate);
  for (const auto& [name, values] : units) check_close(point.at(name), values, 1e-9);
  check_close(evaluate(phase.objective, point), {expected["objective"].get<double>()}, 1e-9);
  const Arrays gradients = arrays_of(expected["gradient"]);
  for (size_t k = 0; k < model.parameters.size(); ++k) {
    const dsl::Param& declared = model.program->params[k];
    Values gradient = evaluate(held(phase.parameter_gradients[k]), point);
    for (size_t i = 0; declared.hollow && i < gradient.size(); i += declared.shape[0] + 1) gradient[i] = 0;
    check_close(gradient, gradients.at(declared.name), 1e-9);
  }
}

TEST_CASE("each case has the expected F, fixed point, objective and gradient") {
  int count = 0;
  for (const auto& entry : std::filesystem::directory_iterator(SETTLE_SOURCE_DIR "/tests/cases")) {
    if (entry.path().extension() != ".ign") continue;
    INFO(entry.path().filename().string());
    check_case(entry.path());
    ++count;
  }
  CHECK(count >= 13);
}

}  // namespace
}  // namespace settle::test
