// From statements to a checked program.
#pragma once

#include "dsl/faults.h"
#include "dsl/parse/syntax.h"

namespace settle::dsl {

// Fills in `program`, which has only its sources so far. It is whole only if no fault was added.
void check(const syntax::Tree& tree, Program& program, Faults& faults);

}  // namespace settle::dsl
