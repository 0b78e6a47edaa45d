#include <fmt/format.h>

#include "tools/cli/commands.h"
#include "tools/cli/json.h"

namespace settle::cli {

int derive_command(const Arguments& arguments) {
  const Network network = open_network(arguments);
  const std::string text = network.equations(arguments.latex, arguments.phase);
  arguments.json ? print_json_text("text", text) : fmt::print("{}", text);
  return kSuccess;
}

}  // namespace settle::cli
