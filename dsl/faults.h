// Gathers the errors of one run, so that the user sees several at once.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "dsl/diagnostic.h"

namespace settle::dsl {

class Faults {
 public:
  explicit Faults(const Sources& sources) : sources_(sources) {}

  // Keeps one error for each place and message. Throws CompileError once there are too many to be of use.
  void add(Span span, std::string message, std::string hint = {});

  // Throws CompileError now, for a fault that there is no going on from.
  [[noreturn]] void stop(Span span, std::string message, std::string hint = {});

  // For a thing that may be given only once.
  void add_repeat(Span span, Span first, std::string_view what);

  // For a word that is not one of `choices`. Suggests a near miss, or else lists them.
  void add_unknown(Span span, std::string_view what, std::string_view word,
                   const std::vector<std::string>& choices);

  void throw_if_any();
  int count() const { return count_; }  // with repeats

 private:
  [[noreturn]] void raise();

  const Sources& sources_;
  std::vector<Diagnostic> errors_;
  int count_ = 0;
};

}  // namespace settle::dsl
