#pragma once

#include "dsl/program.h"

namespace settle::detail {

// Leaves the program with one report for each name: the report of that name, or else the value in `phase` of
// the unit or let. Throws UsageError for any other name.
void report_only(dsl::Program& program, const std::vector<std::string>& names, int phase);

}  // namespace settle::detail
