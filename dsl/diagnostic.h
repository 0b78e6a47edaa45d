// What every stage says to the user about a program: a place, a message and a hint.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace settle::dsl {

struct SourceFile {
  std::string name;
  std::string text;
};

// The program's own file comes first, then those that it uses.
using Sources = std::vector<SourceFile>;

// The bytes begin..end of one of the sources.
struct Span {
  int file = -1;  // -1: no place, as for a default or an option from the command line
  uint32_t begin = 0;
  uint32_t end = 0;
  bool operator==(const Span&) const = default;
};

enum class Severity { Error, Warning, Note };

struct Diagnostic {
  Severity severity = Severity::Error;
  Span span;
  std::string message;
  std::string hint;  // may be empty
  bool operator==(const Diagnostic&) const = default;
};

// From the start of `first` to the end of `last`; `first` alone if they are in different files.
Span join(Span first, Span last);

// The text under a span on one line, shortened if it is long, to be quoted in a message.
std::string excerpt(const Sources& sources, Span span);

// From 1; 0 for a span that has no place.
int line_number(const Sources& sources, Span span);

// "file:line:column". A column counts characters.
std::string location(const Sources& sources, Span span);

// "file:line:column: error: message", then the source line, a caret and the hint. Ends in a newline.
std::string render(const Sources& sources, const Diagnostic& diagnostic);

// "did you mean '...'?", with the candidate that `name` is most likely a slip for; or nothing if none is
// close.
std::string did_you_mean(std::string_view name, const std::vector<std::string>& candidates);

struct Program;

// A fault in the user's program. what() is all of the diagnostics, rendered.
class CompileError : public std::runtime_error {
 public:
  CompileError(const Sources& sources, std::vector<Diagnostic> diagnostics);
  CompileError(const Program& program, std::vector<Diagnostic> diagnostics);
  CompileError(const Program& program, Span span, std::string message, std::string hint = {});

  const std::vector<Diagnostic>& diagnostics() const { return diagnostics_; }

 private:
  std::vector<Diagnostic> diagnostics_;
};

}  // namespace settle::dsl
