#include <fmt/format.h>

#include "runtime/data/file.h"
#include "tools/cli/commands.h"
#include "tools/cli/json.h"

namespace settle::cli {

int compile_command(const Arguments& arguments) {
  if (!arguments.stage) throw UsageError("say what to print: --emit ir, loops, llvm or asm");
  Network network = open_network(arguments);
  const std::optional<Dataset> data = optional_data(network, arguments);
  const std::string text = network.emit(*arguments.stage, kernel_options(arguments, data));
  if (arguments.output.empty()) {
    arguments.json ? print_json_text("text", text) : fmt::print("{}", text);
    return kSuccess;
  }
  data::write_file_atomically(arguments.output, text);
  if (arguments.json) print_json_text("output", arguments.output.string());
  return kSuccess;
}

}  // namespace settle::cli
