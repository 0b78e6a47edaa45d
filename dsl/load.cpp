#include "dsl/load.h"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <set>

#include "dsl/check/check.h"
#include "dsl/library.h"
#include "dsl/limits.h"
#include "dsl/parse/parser.h"

namespace settle::dsl {
namespace {

namespace fs = std::filesystem;

// Gathers the sources of a program and their statements.
class Loader {
 public:
  std::shared_ptr<const Program> load(const std::string& name, std::string text, const Defines& defines) {
    parse_user_file(name, std::move(text), {});
    for (const auto& [constant, value] : defines) {
      std::optional<syntax::Node> node =
          parse_value(sources(), add_source("-D " + constant, value, {}), faults_);
      if (node) tree_.defines.push_back({constant, *std::move(node)});
    }
    faults_.throw_if_any();
    check(tree_, *program_, faults_);
    faults_.throw_if_any();
    return program_;
  }

  // Reads one byte past the limit and no more, so that an endless file is refused too.
  std::string read(const fs::path& path, Span use) {
    std::ifstream stream(path, std::ios::binary);
    std::string text(kMaxSourceBytes + 1, '\0');
    if (stream) stream.read(text.data(), std::ssize(text));
    if (!stream.is_open() || stream.bad()) {
      faults_.stop(
          use, fmt::format("cannot read '{}': {}", path.string(), std::generic_category().message(errno)));
    }
    text.resize(stream.gcount());
    text.shrink_to_fit();
    return text;
  }

 private:
  Sources& sources() { return program_->sources; }

  int add_source(std::string name, std::string text, Span use) {
    bytes_ += text.size();
    if (bytes_ > kMaxSourceBytes) {
      faults_.stop(use,
                   fmt::format("'{}' takes the program past its limit of {} bytes", name, kMaxSourceBytes));
    }
    sources().push_back({std::move(name), std::move(text)});
    return static_cast<int>(sources().size()) - 1;
  }

  void parse(int file) {
    parse_file(sources(), file, tree_, faults_,
               [&](const Use& use) { use.is_path ? use_file(use.name) : use_library(use.name); });
  }

  // Two names of one file give the same result.
  static fs::path identity(const fs::path& path) {
    std::error_code failure;
    const fs::path canonical = fs::weakly_canonical(path, failure);
    return failure ? path : canonical;
  }

  void parse_user_file(const fs::path& path, std::string text, Span use) {
    seen_.insert(identity(path));
    if (seen_.size() > kMaxFiles)
      faults_.stop(use, fmt::format("a program may have at most {} files", kMaxFiles));
    open_.push_back(identity(path));
    parse(add_source(path.string(), std::move(text), use));
    open_.pop_back();
  }

  void use_file(const syntax::Word& name) {
    const fs::path path = fs::path(sources()[name.span.file].name).parent_path() / name.text;
    std::error_code failure;
    if (std::ranges::count(open_, identity(path)) > 0) {
      faults_.add(name.span, fmt::format("'{}' uses itself, through this line", path.string()),
                  "move what the files share into one that uses neither");
    } else if (!fs::is_regular_file(path, failure)) {
      faults_.add(name.span, fmt::format("there is no file '{}'", path.string()),
                  "a path starts from the folder of the file that uses it");
    } else if (!seen_.contains(identity(path))) {
      parse_user_file(path, read(path, name.span), name.span);
    }
  }

  void use_library(const syntax::Word& name) {
    const auto library = standard_library();
    const auto found = std::ranges::find(library, name.text, &LibraryFile::name);
    if (found == library.end()) {
      std::vector<std::string> names;
      for (const LibraryFile& file : library) names.emplace_back(file.name);
      faults_.add_unknown(name.span, "library", name.text, names);
    } else if (libraries_.insert(name.text).second) {
      const int file = add_source(fmt::format("<{}>", name.text), std::string(found->text), name.span);
      tree_.library_files.push_back(file);
      parse(file);
    }
  }

  std::shared_ptr<Program> program_ = std::make_shared<Program>();
  Faults faults_{program_->sources};
  syntax::Tree tree_;
  size_t bytes_ = 0;
  std::vector<fs::path> open_;  // the files being parsed, each used by the one before
  std::set<fs::path> seen_;
  std::set<std::string> libraries_;
};

}  // namespace

std::shared_ptr<const Program> load_file(const fs::path& path, const Defines& defines) {
  Loader loader;
  return loader.load(path.string(), loader.read(path, {}), defines);
}

std::shared_ptr<const Program> load_text(std::string text, const std::string& name, const Defines& defines) {
  return Loader().load(name, std::move(text), defines);
}

}  // namespace settle::dsl
