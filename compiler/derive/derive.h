// From a checked program to the equations of each of its phases. docs/theory.md gives the mathematics.
#pragma once

#include "compiler/derive/model.h"
#include "compiler/derive/partials.h"

namespace settle::derive {

// Throws dsl::CompileError for each potential of the wrong degree, and each error that has no potential.
Model derive_model(std::shared_ptr<const dsl::Program> program, DerivativeRules rules = partials);

}  // namespace settle::derive
