// Writes indexed expressions as a person would.
#pragma once

#include "compiler/derive/naming.h"
#include "compiler/derive/notation.h"

namespace settle::derive {

class Writer {
 public:
  // The subscripts of a left side, and the right side that goes with them.
  struct Sides {
    std::vector<Formula> subscripts;
    Formula right;
  };

  Writer(const Notation& notation, const IndexNames& indices, const SharedNames& shared)
      : notation_(notation), indices_(indices), shared_(shared) {}

  // An expression in the axes of a variable, or a scalar if that is null. If its name is `label`, it is
  // spelled out.
  Sides write(ir::Array variable, ir::Expr e, const std::string& label) const;
  Sides write(const SharedNames::Definition& definition) const;

 private:
  // What each axis stands for, and the names of all the indices in scope.
  struct Scope {
    std::vector<Formula> axes;
    std::set<std::string> taken;
  };

  Formula bind(Scope& scope, size_t axis, const std::string& wish) const;
  std::string wish_for(ir::Expr e, int64_t axis) const;
  std::string wish_for(ir::Array array, size_t axis) const;

  Formula expression(ir::Expr e, const Scope& scope) const;
  Formula spelled_out(ir::Expr e, const Scope& scope) const;
  SignedFormula term(double coefficient, ir::Expr e, const Scope& scope) const;
  Formula product(double coefficient, const std::vector<ir::Expr>& factors, const Scope& scope) const;
  Formula element(ir::Array array, const std::vector<ir::Index>& subscripts, const Scope& scope) const;
  Formula body(ir::Array array, const Scope& element) const;
  Formula index(ir::Index i, const Scope& scope) const;

  const Notation& notation_;
  const IndexNames& indices_;
  const SharedNames& shared_;
};

}  // namespace settle::derive
