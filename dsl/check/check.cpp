#include "dsl/check/check.h"

#include "dsl/check/statements.h"

namespace settle::dsl {

void check(const syntax::Tree& tree, Program& program, Faults& faults) {
  Checker checker(tree, program, faults);
  check_declarations(checker);
  check_phases(checker);
  check_training(checker);
  check_reports(checker);
  // A statement with a fault is left out, so what a phase seems to lack would only mislead.
  if (faults.count() == 0) check_consistency(checker);
}

}  // namespace settle::dsl
