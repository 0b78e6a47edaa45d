// Turns the checked tree of one phase into indexed expressions, with no clamp applied.
#pragma once

#include <span>
#include <unordered_map>

#include "compiler/derive/model.h"
#include "compiler/derive/partials.h"

namespace settle::derive {

class Lowering {
 public:
  Lowering(const Model& model, const dsl::Phase& phase, DerivativeRules rules)
      : model_(model), program_(*model.program), phase_(phase), rules_(rules) {}

  // A statement's expression, with `indices` as the axes of `shape`.
  ir::Expr lower(const dsl::Expr& e, std::span<const int> indices = {}, const ir::Shape& shape = {});

  // What a part of an expression that has been lowered became.
  ir::Expr lowered(const dsl::Expr& e) const { return exprs_.at(&e); }

  ir::Array array(dsl::ArrayRef reference);

  // The sum of the phase's energies, or null; and its derivative by a unit array, or null.
  ir::Expr energy();
  ir::Expr energy_slope(int unit);

 private:
  ir::Expr expression(const dsl::Expr& e, int depth);
  ir::Expr translate(const dsl::Expr& e, int depth);
  ir::Expr reduction(const dsl::Expr& e, int depth);
  std::vector<ir::Expr> without_divisions(const dsl::Expr& comparison, std::vector<ir::Expr> sides) const;
  ir::Expr grad(const dsl::Expr& e);
  ir::Index subscript(const dsl::Subscript& subscript);
  std::vector<ir::Index> subscripts(const std::vector<dsl::Subscript>& list);

  const Model& model_;
  const dsl::Program& program_;
  const dsl::Phase& phase_;
  DerivativeRules rules_;
  std::unordered_map<int, ir::Index> axes_;  // by index variable, each of which is bound in just one place
  std::unordered_map<const dsl::Expr*, ir::Expr> exprs_;
  std::unordered_map<int, ir::Expr> reductions_;  // by their first indices
  std::unordered_map<int, ir::Array> lets_;
  std::vector<ir::Expr> energy_slopes_;
};

// Names an array for dumps, unless it is a variable or has a name already.
ir::Array with_origin(ir::Array array, std::string name, const dsl::Program& program, dsl::Span span);

// The variables of Model::units.
std::vector<ir::Array> unit_variables(const Model& model);

}  // namespace settle::derive
