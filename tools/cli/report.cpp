#include "tools/cli/report.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cstring>

#include "runtime/data/file.h"

namespace settle::cli {

void require_report_path(const std::filesystem::path& path) {
  // Which also keeps it from replacing a program, data or a checkpoint.
  if (path.extension() != ".html")
    throw UsageError(fmt::format("--report {}: it must end in .html", path.string()));
  const std::filesystem::path folder = std::filesystem::absolute(path).parent_path();
  if (access(folder.c_str(), W_OK) != 0) {
    throw UsageError(fmt::format("--report {}: cannot write in {}: {}", path.string(), folder.string(),
                                 std::strerror(errno)));
  }
}

void write_report(Network& network, const Arguments& arguments, report::Findings findings) {
  if (arguments.report.empty()) return;
  findings.phase = arguments.phase;
  findings.solver = arguments.solver;
  data::write_file_atomically(arguments.report, report::render(network, findings));
}

}  // namespace settle::cli
