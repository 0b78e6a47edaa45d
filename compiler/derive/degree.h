// The type system of potentials. An expression has degree k if scaling each unit by t^λ scales it by t^k.
#pragma once

#include <optional>
#include <string>
#include <unordered_map>

#include "compiler/expr/expr.h"

namespace settle::derive {

struct Degree {
  enum class Kind { Any, Exact, None };  // Any: the expression is 0. None: it is not homogeneous
  Kind kind = Kind::None;
  ir::Rational value;

  static Degree any() { return {Kind::Any, {}}; }
  // None, if the fraction is so large that arithmetic on it could overflow.
  static Degree of(ir::Rational value);

  bool exists() const { return kind != Kind::None; }
  bool fits(ir::Rational k) const { return kind == Kind::Any || (kind == Kind::Exact && value == k); }
};

class Degrees {
 public:
  // The degree of each unit array. Any other variable has degree 0.
  explicit Degrees(const std::unordered_map<ir::Array, ir::Rational>& units);

  Degree of(ir::Expr e);

  // Whether `e` depends on a unit whose degree is not 0.
  bool scales(ir::Expr e);

 private:
  struct Facts {
    Degree degree;
    bool scales = false;
  };
  Facts facts(ir::Expr e);
  Degree combine(ir::Expr e);

  std::unordered_map<ir::Array, ir::Rational> units_;
  std::unordered_map<ir::Expr, Facts> known_;
};

// Such as "2/3" or "-1".
std::string to_text(ir::Rational r);

}  // namespace settle::derive
