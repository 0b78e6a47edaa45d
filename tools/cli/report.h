// The page that --report writes.
#pragma once

#include "tools/cli/arguments.h"
#include "tools/report/report.h"

namespace settle::cli {

// Throws UsageError, so that a long run does not end with a page that has nowhere to go.
void require_report_path(const std::filesystem::path& path);

// Does nothing without --report. It fills in the findings' phase and solver.
void write_report(Network& network, const Arguments& arguments, report::Findings findings);

}  // namespace settle::cli
