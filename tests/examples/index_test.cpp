// What holds for every example.
#include "runtime/data/file.h"
#include "tests/examples/support.h"

namespace settle::testing {
namespace {

TEST_CASE("every example compiles to loops at its own size, and is in the index") {
  const std::filesystem::path root = SETTLE_SOURCE_DIR;
  const std::string index = data::read_file(root / "docs/examples.md");
  int count = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(root / "examples")) {
    // A part is not a whole program. It is compiled with the examples that use it.
    if (entry.path().extension() != ".ign" || entry.path().parent_path().filename() == "parts") continue;
    const std::string name = entry.path().lexically_relative(root).string();
    INFO(name);
    CHECK_FALSE(Network::from_file(entry.path()).emit(Stage::Loops).empty());
    CHECK_MESSAGE(index.find(name) != std::string::npos, "add it to docs/examples.md");
    ++count;
  }
  CHECK(count > 0);
}

}  // namespace
}  // namespace settle::testing
