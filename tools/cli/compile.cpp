#include <fmt/format.h>

#include "runtime/data/file.h"
#include "tools/cli/commands.h"
#include "tools/cli/json.h"

namespace settle::cli {

int compile_command(const Arguments& arguments) {
  const std::filesystem::path& output = arguments.output;
  if (!arguments.stage && output.empty()) {
    throw UsageError("say what to make: -o NAME.so (or .a or .o), or --emit ir, loops, llvm, asm or c");
  }
  if (arguments.stage && !arguments.loads.empty())
    throw UsageError("--emit takes no --load: only a .so, .a or .o file can hold parameters");
  Network network = open_network(arguments);
  load_parameters(network, arguments);
  if (!arguments.loads.empty()) warn_of_untrained(network);
  const std::optional<Dataset> data = optional_data(network, arguments);
  KernelOptions options = kernel_options(arguments, data);
  options.starts = arguments.starts;
  options.store_parameters = !arguments.loads.empty();
  if (!arguments.stage) {
    const std::string header = network.write_native(output, options).string();
    arguments.json ? print_json_text("header", header)
                   : fmt::print("wrote {} and {}\n", output.string(), header);
    return kSuccess;
  }
  const std::string text = network.emit(*arguments.stage, options);
  if (output.empty()) {
    arguments.json ? print_json_text("text", text) : fmt::print("{}", text);
    return kSuccess;
  }
  data::write_file_atomically(output, text);
  if (arguments.json) print_json_text("output", output.string());
  return kSuccess;
}

}  // namespace settle::cli
