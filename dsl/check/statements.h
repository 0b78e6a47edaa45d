// The passes of the checker, in their order. Each adds to the program what it finds sound.
#pragma once

#include "dsl/check/expressions.h"
#include "dsl/check/ranges.h"

namespace settle::dsl {

// What the passes share.
struct Checker {
  Checker(const syntax::Tree& tree, Program& program, Faults& faults)
      : tree(tree),
        program(program),
        faults(faults),
        names(tree, program, faults),
        ranges(program, faults),
        expressions(program, faults, names, ranges) {}

  const syntax::Tree& tree;
  Program& program;
  Faults& faults;
  Names names;
  Ranges ranges;
  Expressions expressions;
};

// Every statement that makes a name, in the order written, and `slack`. The later passes see all names.
void check_declarations(Checker& checker);

// The top-level dynamics and those of each phase, merged.
void check_phases(Checker& checker);

// `learn` and `train`.
void check_training(Checker& checker);

void check_reports(Checker& checker);

// What only a whole phase can show: statements that exclude each other, and subscripts that name `step`.
void check_consistency(Checker& checker);

// Whether the array is within the limits. If not, that is a fault.
bool check_size(Checker& checker, const Declaration& array);

// The first of the statements, or null if there is none. Any other is a fault.
template <class Statement>
const Statement* only_one(Checker& checker, const std::vector<Statement>& statements, std::string_view what) {
  for (size_t place = 1; place < statements.size(); ++place) {
    checker.faults.add_repeat(statements[place].span, statements[0].span, what);
  }
  return statements.empty() ? nullptr : statements.data();
}

Solver check_solver(Checker& checker, const syntax::Solve& solve);

// The id of a phase that is already in the program. Nothing, with a fault, if there is none of that name.
std::optional<int> find_phase(Checker& checker, const syntax::Word& name);

}  // namespace settle::dsl
