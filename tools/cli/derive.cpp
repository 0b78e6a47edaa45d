#include <fmt/format.h>

#include "tools/cli/commands.h"
#include "tools/cli/json.h"
#include "tools/cli/report.h"

namespace settle::cli {

int derive_command(const Arguments& arguments) {
  Network network = open_network(arguments);
  const std::string text = network.equations(arguments.latex, arguments.phase);
  arguments.json ? print_json_text("text", text) : fmt::print("{}", text);
  write_report(network, arguments, {.command = "derive"});
  return kSuccess;
}

}  // namespace settle::cli
