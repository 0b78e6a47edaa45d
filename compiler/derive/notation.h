// How formulas are spelled: in the language's own syntax, or in LaTeX.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/expr/expr.h"

namespace settle::derive {

enum class Format { Text, Latex };

// From the loosest to the tightest. Reduction is for a LaTeX sum, which reaches to the end of its product.
enum class Binding { Or, And, Not, Comparison, Sum, Reduction, Product, Power, Atom };

struct Formula {
  std::string text;
  Binding binding = Binding::Atom;
};

struct SignedFormula {
  bool negative = false;
  Formula size;
};

class Notation {
 public:
  explicit Notation(Format format) : latex_(format == Format::Latex) {}

  // A name from a program. It stays text, whatever it holds. F/a stands for labelled("F", "a").
  Formula name(std::string_view name) const;
  // Such as F_a.
  Formula labelled(std::string_view symbol, std::string_view label) const;
  Formula number(double value) const;
  Formula fraction(ir::Rational value) const;
  Formula element(const Formula& array, std::span<const Formula> subscripts) const;

  Formula sum(std::vector<SignedFormula> terms) const;
  // coefficient * above / below, for a coefficient that is not negative.
  Formula product(double coefficient, std::vector<Formula> above, std::vector<Formula> below = {}) const;
  Formula power(const Formula& base, const Formula& exponent) const;
  Formula call(std::string_view function, std::span<const Formula> arguments) const;
  // Any Op from Pow to Where.
  Formula operation(ir::Op op, std::span<const Formula> operands) const;
  // Less or LessEqual, written from right to left.
  Formula reversed_ordering(ir::Op op, std::span<const Formula> operands) const;
  // Over those values of `indices` for which all the conditions hold.
  Formula reduction(ir::Reducer reducer, std::span<const Formula> indices,
                    std::span<const Formula> conditions, const Formula& body) const;
  Formula derivative(const Formula& of, const Formula& by) const;

  // Words, for a title or a note.
  std::string prose(std::string_view text) const;
  std::string pick(std::string_view text, std::string_view latex) const {
    return std::string(latex_ ? latex : text);
  }

 private:
  std::string within(const Formula& formula, Binding least) const;
  std::string factors(std::span<const Formula> list) const;

  bool latex_;
};

}  // namespace settle::derive
