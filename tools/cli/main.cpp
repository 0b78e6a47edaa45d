// Runs a command, and turns what it throws into a message and an exit status.
#include <fmt/format.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>

#include "tools/cli/commands.h"
#include "tools/cli/json.h"

namespace {

// OpenMP's threads spin for milliseconds before they sleep. On a busy machine they then spin on the very core
// that the awaited thread needs, and a step takes many times longer. libgomp reads its settings before main.
void restart_with_short_waits(char** argv) {
  if (std::getenv("GOMP_SPINCOUNT") != nullptr || std::getenv("OMP_WAIT_POLICY") != nullptr) return;
  std::error_code error;
  const std::filesystem::path self = std::filesystem::read_symlink("/proc/self/exe", error);
  if (!error && setenv("GOMP_SPINCOUNT", "2000", 0) == 0) execv(self.c_str(), argv);
}

}  // namespace

int main(int argc, char** argv) {
  restart_with_short_waits(argv);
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
