// Shrinks a failure by edits to its text. Most edits give a program that is refused, which costs little.
#include <cctype>

#include "tests/compiler/trial.h"

namespace settle::test {
namespace {

constexpr int kMostCompiles = 150;

class Shrinker {
 public:
  explicit Shrinker(Trial trial) : best_(std::move(trial)) {}

  Trial run() {
    for (size_t before = best_.source.size() + 1; best_.source.size() < before;) {
      before = best_.source.size();
      drop_lines();
      simplify_brackets();
    }
    lower_constants();
    return best_;
  }

 private:
  const std::string& text() const { return best_.source; }

  // Keeps the edit if the trial still fails.
  bool try_replacing(size_t start, size_t end, const std::string& replacement) {
    if (compiles_ >= kMostCompiles) return false;
    Trial candidate = best_;
    candidate.source.replace(start, end - start, replacement);
    const Outcome::Kind kind = attempt(candidate).kind;
    compiles_ += kind == Outcome::Kind::Agreed;
    if (kind == Outcome::Kind::Failed) best_ = std::move(candidate);
    return kind == Outcome::Kind::Failed;
  }

  // From the last, as a declaration can go only after its uses. A phase's brace stands for all of it.
  void drop_lines() {
    for (size_t end = text().size(); end > 1;) {
      const size_t start = text().rfind('\n', end - 2) + 1;
      const size_t phase = text()[start] == '}' ? text().rfind("phase ", start) : start;
      end = try_replacing(phase, end, "") ? phase : start;
    }
  }

  size_t after_closing(size_t open) const {
    size_t place = open + 1;
    for (int depth = 1; depth > 0; ++place) depth += int(text()[place] == '(') - int(text()[place] == ')');
    return place;
  }

  // A call, or anything else in round brackets, becomes a number or what it holds.
  void simplify_brackets() {
    for (size_t open = 0; (open = text().find('(', open + 1)) != std::string::npos;) {
      size_t start = open;
      while (std::isalpha(text()[start - 1]) || text()[start - 1] == '_') --start;
      const size_t end = after_closing(open);
      const std::string name = text().substr(start, open - start);
      if (name == "normal" || name == "sqrt") continue;
      if (try_replacing(start, end, "0.5") || (start < open && try_replacing(start, open, ""))) open = start;
    }
  }

  void lower_constants() {
    for (size_t line = 0; (line = text().find("const ", line + 1)) != std::string::npos;) {
      const size_t start = text().find("= ", line) + 2;
      for (const int size : {1, 2, 3, 5, 17}) {
        if (size >= std::stoi(text().substr(start)) ||
            try_replacing(start, text().find('\n', start), std::to_string(size)))
          break;
      }
    }
  }

  Trial best_;
  int compiles_ = 0;  // that did not help
};

}  // namespace

Trial shrink(Trial trial) { return Shrinker(std::move(trial)).run(); }

}  // namespace settle::test
