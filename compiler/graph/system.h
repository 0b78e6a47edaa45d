// One phase as a solver sees it: which arrays to iterate, their F, and their rates.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "compiler/derive/model.h"
#include "compiler/expr/rewrite.h"

namespace settle::graph {

// A value for each of Model::units.
using State = std::vector<ir::Array>;

// Makes the scalars that can change without a recompile, and keeps the values that the program gives them.
class Settings {
 public:
  explicit Settings(ir::Context& context) : context_(context) {}
  ir::Expr scalar(const std::string& name, double value);
  const std::map<std::string, double>& values() const { return values_; }

 private:
  ir::Context& context_;
  std::map<std::string, double> values_;
};

class System {
 public:
  System(const derive::Model& model, const derive::Phase& phase, dsl::Solver solver, bool freeze_held,
         Settings& settings);

  const derive::Model& model;
  const derive::Phase& phase;
  const dsl::Solver solver;
  ir::Context& context;
  Settings& settings;
  dsl::Method method;  // the solver's, but never Default

  // A paired array whose F names no unit is set before the first step, and one that no F names after the
  // last.
  std::vector<int> set_first;
  std::vector<int> iterated;
  std::vector<int> set_last;
  // Anderson and Newton iterate only enough arrays to cut every cycle. These others are worked out from them,
  // in this order.
  std::vector<int> derived;

  // Turns an array of the model into its value at a state and a step.
  ir::Substitution at(const State& state, ir::Index step) const;
  // Sets these units to their F, all at once.
  void assign(const std::vector<int>& units, State& state, ir::Index step) const;
  // A state with its derived arrays worked out afresh.
  State completed(State state, ir::Index step) const;
  // F for each iterated array, at the completed state.
  State targets(const State& state, ir::Index step) const;
  // Something of the model's with the held inputs replaced, unless they are frozen.
  ir::Array resolved(ir::Array array) const;
  // F, in terms of the model's unit variables; null for an array that nothing drives.
  ir::Array next(int unit) const { return next_[unit]; }
  // The same at a state and a step. Unlike `at`, it takes no longer in a program of more arrays. Each visit
  // within a step draws other numbers.
  ir::Array next_at(int unit, const State& state, ir::Index step, int visit = 0) const;
  // The units that an array of the model reads.
  std::vector<int> units_read(ir::Array array) const;

  // A rate of 1 is fixed when compiling. A feedback array has that of its partner.
  ir::Expr rate(int unit) const;
  // `from` moved toward `to` at a unit's rate. A rate of 1 assigns exactly.
  ir::Expr damp(int unit, ir::Expr from, ir::Expr to) const;

  // The program's order of a sweep, or else one in which values are as fresh as they can be.
  std::vector<dsl::OrderEntry> sweep_order() const;

 private:
  void classify();
  dsl::Method choose_method() const;
  std::optional<std::vector<int>> acyclic_order(std::vector<int> pending) const;
  void cut_cycles();
  std::vector<dsl::OrderEntry> freshest_order(std::vector<int> pending) const;

  std::unordered_map<ir::Array, ir::Array> held_;
  std::vector<ir::Array> next_;
  std::vector<std::vector<int>> reads_;  // the units that each F names
};

}  // namespace settle::graph
