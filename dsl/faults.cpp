#include "dsl/faults.h"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

namespace settle::dsl {
namespace {

constexpr size_t kMaxErrors = 20;
constexpr int kMaxErrorsWithRepeats = 200;  // one fault in a fn recurs at each call

}  // namespace

void Faults::add(Span span, std::string message, std::string hint) {
  ++count_;
  const auto repeats = [&](const Diagnostic& error) {
    return error.span == span && error.message == message;
  };
  if (std::ranges::none_of(errors_, repeats)) {
    errors_.push_back({Severity::Error, span, std::move(message), std::move(hint)});
  }
  if (errors_.size() < kMaxErrors && count_ < kMaxErrorsWithRepeats) return;
  errors_.push_back({Severity::Note, {}, "there may be more errors than these", {}});
  raise();
}

void Faults::stop(Span span, std::string message, std::string hint) {
  errors_.push_back({Severity::Error, span, std::move(message), std::move(hint)});
  raise();
}

void Faults::add_repeat(Span span, Span first, std::string_view what) {
  add(span, fmt::format("{} is given twice", what), "the first is at " + location(sources_, first));
}

void Faults::add_unknown(Span span, std::string_view what, std::string_view word,
                         const std::vector<std::string>& choices) {
  std::string hint = did_you_mean(word, choices);
  if (hint.empty() && !choices.empty()) hint = fmt::format("the choices are {}", fmt::join(choices, ", "));
  add(span, fmt::format("unknown {} '{}'", what, word), hint);
}

void Faults::throw_if_any() {
  if (!errors_.empty()) raise();
}

void Faults::raise() {
  std::ranges::sort(errors_, {}, [](const Diagnostic& error) {
    return std::tie(error.severity, error.span.file, error.span.begin, error.message);
  });
  throw CompileError(sources_, errors_);
}

}  // namespace settle::dsl
