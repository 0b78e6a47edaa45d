#pragma once

#include "compiler/derive/model.h"
#include "tools/api/options.h"

namespace settle::detail {

// Leaves the program with one report for each name: the report of that name, or else the value in `phase` of
// the unit or let. Throws UsageError for any other name.
void report_only(dsl::Program& program, const std::vector<std::string>& names, int phase);

// Adds reports in `phase` of those of a layer's outputs that are units or lets.
void report_also(dsl::Program& program, const std::vector<std::string>& outputs, int phase);

// Of one sample of a layer's output. Throws UsageError if the phase has no such output.
Shape output_shape(const derive::Model& model, int phase, const SolverOptions& solver,
                   const std::string& name);

}  // namespace settle::detail
