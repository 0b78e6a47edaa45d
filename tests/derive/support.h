// Runs a derived model on the interpreter, with no solver or back end in between.
#pragma once

#include <doctest/doctest.h>

#include <cmath>
#include <random>

#include "compiler/derive/derive.h"
#include "compiler/derive/equation.h"
#include "compiler/interpret/interpret.h"
#include "dsl/load.h"

namespace settle::test {

using interpret::Arrays;
using interpret::evaluate;
using Values = std::vector<double>;

inline derive::Model model_of(const std::string& text) {
  return derive::derive_model(dsl::load_text(text, "net.ign"));
}

inline void check_close(const Values& got, const Values& want, double tolerance) {
  REQUIRE(got.size() == want.size());
  for (size_t k = 0; k < got.size(); ++k) {
    INFO("element ", k, " is ", got[k], ", not ", want[k]);
    CHECK(std::abs(got[k] - want[k]) <= tolerance * std::max(1.0, std::abs(want[k])));
  }
}

// A value in low..high for every element of every parameter, input and unit.
inline Arrays random_point(const derive::Model& model, double low, double high) {
  std::vector<ir::Array> variables = model.parameters;
  variables.insert(variables.end(), model.inputs.begin(), model.inputs.end());
  for (const derive::Unit& unit : model.units) variables.push_back(unit.variable);
  std::mt19937 engine(7);
  Arrays point;
  for (ir::Array variable : variables) {
    Values& values = point[variable->name];
    values.resize(ir::element_count(variable->shape));
    for (double& value : values) value = std::uniform_real_distribution(low, high)(engine);
  }
  return point;
}

// Damped iteration of the first phase, to a fixed point. Held inputs that `point` has stay frozen.
inline Arrays relax(const derive::Model& model, Arrays point, double rate) {
  const derive::Phase& phase = model.phases[0];
  const bool is_frozen = !phase.held.empty() && point.contains(phase.held[0].variable->name);
  ir::Substitution held = derive::held_values(phase);
  ir::Graph graph{model.context, {}};
  for (size_t k = 0; k < model.units.size(); ++k) {
    const ir::Array next = phase.rules[k].clamp ? phase.rules[k].clamp : phase.rules[k].next;
    if (next) graph.outputs.push_back({model.units[k].variable->name, is_frozen ? next : held(next)});
  }
  for (int step = 0; step < 5000; ++step) {
    bool settled = true;
    for (const auto& [name, target] : interpret::interpret(graph, point, 1)) {
      for (size_t k = 0; k < target.size(); ++k) {
        double& value = point.at(name)[k];
        settled &= std::abs(target[k] - value) < 1e-13;
        value += rate * (target[k] - value);
      }
    }
    if (settled) return point;
  }
  FAIL("no fixed point was reached");
  return point;
}

// Central differences of a function of `point`, by each element of one array.
inline Values differences(Arrays point, const std::string& name, auto function) {
  constexpr double kStep = 1e-5;
  Values slopes;
  for (double& element : point.at(name)) {
    const double centre = element;
    element = centre + kStep;
    const double above = function(point);
    element = centre - kStep;
    slopes.push_back((above - function(point)) / (2 * kStep));
    element = centre;
  }
  return slopes;
}

inline void check_equation(const derive::Model& model, const Arrays& point, double tolerance) {
  const auto equation = derive::intrinsic_gradient_equation(model, model.phases[0]);
  REQUIRE(!equation.empty());
  for (const auto& [unit, left, right] : equation) {
    INFO("the rows of ", model.units[unit].variable->name);
    check_close(evaluate(left, point), evaluate(right, point), tolerance);
  }
}

}  // namespace settle::test
