// The loop IR's values as C expressions, with no more brackets than they need.
#pragma once

#include <string>
#include <vector>

#include "compiler/emit_c/helpers.h"
#include "compiler/loops/ir.h"

namespace settle::emit_c {

// From the loosest to the tightest. && and || share a level, as do the comparisons, so mixtures get brackets.
enum class Binding { Choice, Logic, Comparison, Sum, Product, Prefix, Atom };

struct Expression {
  std::string text;
  Binding binding = Binding::Atom;
  bool can_change = false;  // it reads memory or a variable
};

// For a pure operation, a Load, a Gather or a Get, other than ConstantAddress. All are scalars.
Expression express(const loops::Instruction& instruction, const std::vector<Expression>& operands,
                   int real_bytes, Helpers& helpers);

Expression less_than(const Expression& a, const Expression& b);
Expression element(const Expression& pointer, const Expression& offset);

}  // namespace settle::emit_c
