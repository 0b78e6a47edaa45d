#include "tools/cli/paths.h"

#include <fmt/format.h>

namespace settle::cli {
namespace {

namespace fs = std::filesystem;

struct Use {
  std::string_view option;
  fs::path path;
};

// Neither need exist yet. A device or a pipe has nothing to lose.
bool is_same_file(const fs::path& a, const fs::path& b) {
  std::error_code error;
  if (a.empty() || b.empty() || fs::is_other(a, error)) return false;
  const fs::path resolved = fs::weakly_canonical(fs::absolute(a), error);
  return !error && (resolved == fs::weakly_canonical(fs::absolute(b), error) || fs::equivalent(a, b, error));
}

void refuse_clash(const Use& written, const std::vector<Use>& others) {
  // They may lie at any of several places in a folder of data.
  if (written.path.filename().string().find("-ubyte") != std::string::npos && fs::exists(written.path)) {
    throw UsageError(fmt::format("{} would overwrite {}, which is named as an IDX file", written.option,
                                 written.path.string()));
  }
  for (const Use& other : others) {
    if (!is_same_file(written.path, other.path)) continue;
    throw UsageError(fmt::format("{} would overwrite {}, which is also {}", written.option,
                                 written.path.string(), other.option));
  }
}

}  // namespace

void refuse_clashing_paths(const Arguments& arguments, const dsl::Sources& sources) {
  std::vector<Use> uses{{"the program", arguments.file},
                        {"--data", arguments.data},
                        {"--test", arguments.data_options.test.value_or("")}};
  for (const dsl::SourceFile& used : sources) uses.push_back({"used by the program", used.name});
  // A run may save over the weights that it starts from.
  refuse_clash({"--save", arguments.fit.save}, uses);
  uses.insert(uses.end(), {{"--save", arguments.fit.save}, {"--resume", arguments.fit.resume}});
  for (const fs::path& path : arguments.loads) uses.push_back({"--load", path});
  for (const Use& written :
       {Use{"--metrics", arguments.metrics}, {"--report", arguments.report}, {"-o", arguments.output}}) {
    refuse_clash(written, uses);
    uses.push_back(written);
  }
}

}  // namespace settle::cli
