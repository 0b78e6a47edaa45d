// A checked program as text, for the goldens.
#pragma once

#include <string>

#include "dsl/program.h"

namespace settle::dsl {

// Every operation is in brackets, a number that is not exact starts with ~, and an index is bound as
// i<extent.
std::string print(const Program& program);

}  // namespace settle::dsl
