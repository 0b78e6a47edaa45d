// Runs a command, and turns what it throws into a message and an exit status.
#include <fmt/format.h>

#include <cstdio>

#include "tools/cli/commands.h"
#include "tools/cli/json.h"

int main(int argc, char** argv) {
  using namespace settle;
  using namespace settle::cli;
  bool json = false;
  const auto fail = [&json](std::string_view prefix, const std::string& message, int status) {
    fmt::print(stderr, "{}{}{}", prefix, message, message.ends_with('\n') ? "" : "\n");
    if (json) print_json_text("error", message);
    return status;
  };
  try {
    const std::optional<Arguments> arguments = parse_arguments(argc, argv);
    json = arguments && arguments->json;
    const int status = arguments ? arguments->command(*arguments) : kSuccess;
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0)
      throw DataError("cannot write to standard output");
    return status;
  } catch (const CompileError& error) {
    return fail("", error.what(), kFault);
  } catch (const ConvergenceError& error) {
    return fail("error: ", error.what(), kNotConverged);
  } catch (const std::bad_alloc&) {
    return fail("error: ", "out of memory", kFault);
  } catch (const std::exception& error) {
    return fail("error: ", error.what(), kFault);
  }
}
