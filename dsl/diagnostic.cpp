#include "dsl/diagnostic.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <optional>

#include "dsl/program.h"
#include "dsl/utf8.h"

namespace settle::dsl {
namespace {

constexpr size_t kMaxEdits = 3;  // in a near miss
constexpr size_t kExcerptBytes = 60;
constexpr size_t kContextBytes = 100;  // of a long line, on each side of the caret
constexpr std::string_view kLineEnds = "\r\n";
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

bool has_place(const Sources& sources, Span span) {
  return span.file >= 0 && static_cast<size_t>(span.file) < sources.size() && span.begin <= span.end &&
         span.end <= sources[span.file].text.size();
}

bool continues_character(char byte) { return (static_cast<unsigned char>(byte) & 0xC0) == 0x80; }

// The offset, at most three bytes back, at which the character that holds `offset` starts.
size_t character_start(std::string_view text, size_t offset) {
  for (int back = 0; back < 3 && offset > 0 && offset < text.size() && continues_character(text[offset]);
       ++back) {
    --offset;
  }
  return offset;
}

// Controls would move the terminal's cursor, and the marks of direction would reorder the line.
bool is_printable(char32_t code) {
  return code >= 0x20 && (code < 0x7F || code >= 0xA0) && (code < 0x2028 || code > 0x202E) &&
         (code < 0x2066 || code > 0x2069);
}

// One printable character for each one of `text`, so that a caret lines up and the result is valid UTF-8.
std::string printable(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const Character c = first_character(text);
    if (c.valid && is_printable(c.code)) {
      result += text.substr(0, c.bytes);
    } else {
      result += c.code == '\t' ? ' ' : '?';
    }
    text.remove_prefix(c.bytes);
  }
  return result;
}

size_t width(std::string_view text) {
  return std::ranges::count_if(printable(text), [](char byte) { return !continues_character(byte); });
}

struct Line {
  size_t number = 1;
  size_t begin = 0;
  size_t end = 0;
};

Line line_at(std::string_view text, size_t offset) {
  Line line;
  if (text.starts_with(kByteOrderMark) && offset >= kByteOrderMark.size()) line.begin = kByteOrderMark.size();
  for (size_t at = 0; at < offset; ++at) {
    if (text[at] == '\n' || (text[at] == '\r' && !text.substr(at).starts_with(kLineEnds))) {
      ++line.number;
      line.begin = at + 1;
    }
  }
  line.end = std::min(text.find_first_of(kLineEnds, offset), text.size());
  return line;
}

std::string underline(std::string_view text, Span span) {
  const Line line = line_at(text, span.begin);
  const size_t begin = span.begin - line.begin > kContextBytes
                           ? character_start(text, span.begin - kContextBytes)
                           : line.begin;
  const size_t end =
      line.end - span.begin > kContextBytes ? character_start(text, span.begin + kContextBytes) : line.end;
  const std::string_view lead = begin > line.begin ? "..." : "";
  const size_t before = lead.size() + width(text.substr(begin, span.begin - begin));
  const size_t marked = width(text.substr(span.begin, std::min<size_t>(span.end, end) - span.begin));
  return fmt::format("  {}{}{}\n  {}^{}\n", lead, printable(text.substr(begin, end - begin)),
                     end < line.end ? "..." : "", std::string(before, ' '),
                     std::string(std::max<size_t>(marked, 1) - 1, '~'));
}

std::string_view label(Severity severity) {
  switch (severity) {
    case Severity::Warning: return "warning";
    case Severity::Note: return "note";
    case Severity::Error: break;
  }
  return "error";
}

// Whether so many edits turn one word into the other. Swapping neighbours is one edit, and case is free.
bool within_edits(std::string_view a, std::string_view b, size_t edits) {
  if (a.size() > b.size() + edits || b.size() > a.size() + edits) return false;
  const auto same = [](unsigned char x, unsigned char y) {
    return x == y || std::tolower(x) == std::tolower(y);
  };
  const size_t shared = std::ranges::mismatch(a, b, same).in1 - a.begin();
  a.remove_prefix(shared);
  b.remove_prefix(shared);
  if (a.empty() || b.empty()) return true;
  if (edits == 0) return false;
  const auto after = [&](size_t of_a, size_t of_b) {
    return within_edits(a.substr(of_a), b.substr(of_b), edits - 1);
  };
  const bool swapped = a.size() > 1 && b.size() > 1 && same(a[0], b[1]) && same(a[1], b[0]);
  return after(1, 1) || after(1, 0) || after(0, 1) || (swapped && after(2, 2));
}

std::string render_all(const Sources& sources, const std::vector<Diagnostic>& diagnostics) {
  std::string text;
  for (const Diagnostic& diagnostic : diagnostics) text += render(sources, diagnostic);
  return text;
}

std::optional<std::string> near_miss(std::string_view name, const std::vector<std::string>& candidates) {
  const size_t most = std::min((name.size() + 1) / 3, kMaxEdits);
  for (size_t edits = 0; edits <= most; ++edits) {
    for (const std::string& candidate : candidates) {
      if (candidate != name && within_edits(name, candidate, edits)) return candidate;
    }
  }
  return {};
}

}  // namespace

Span join(Span first, Span last) {
  if (first.file != last.file) return first;
  return {first.file, std::min(first.begin, last.begin), std::max(first.end, last.end)};
}

std::string excerpt(const Sources& sources, Span span) {
  if (!has_place(sources, span)) return {};
  std::string text;
  bool in_comment = false;
  for (const char byte :
       std::string_view(sources[span.file].text).substr(span.begin, span.end - span.begin)) {
    in_comment = byte == '#' || (in_comment && byte != '\n' && byte != '\r');
    if (!in_comment && !std::isspace(static_cast<unsigned char>(byte))) {
      text += byte;
    } else if (!text.ends_with(' ')) {
      text += ' ';
    }
    if (text.size() > kExcerptBytes)
      return printable(text.substr(0, character_start(text, kExcerptBytes))) + "...";
  }
  return printable(text);
}

int line_number(const Sources& sources, Span span) {
  return has_place(sources, span) ? line_at(sources[span.file].text, span.begin).number : 0;
}

std::string location(const Sources& sources, Span span) {
  if (!has_place(sources, span)) return {};
  const std::string_view text = sources[span.file].text;
  const Line line = line_at(text, span.begin);
  return fmt::format("{}:{}:{}", printable(sources[span.file].name), line.number,
                     width(text.substr(line.begin, span.begin - line.begin)) + 1);
}

std::string render(const Sources& sources, const Diagnostic& diagnostic) {
  std::string text = fmt::format("{}: {}\n", label(diagnostic.severity), printable(diagnostic.message));
  if (has_place(sources, diagnostic.span)) {
    text = fmt::format("{}: {}{}", location(sources, diagnostic.span), text,
                       underline(sources[diagnostic.span.file].text, diagnostic.span));
  }
  if (!diagnostic.hint.empty()) text += fmt::format("  hint: {}\n", printable(diagnostic.hint));
  return text;
}

std::string did_you_mean(std::string_view name, const std::vector<std::string>& candidates) {
  const std::optional<std::string> best = near_miss(name, candidates);
  return best ? fmt::format("did you mean '{}'?", *best) : std::string();
}

CompileError::CompileError(const Sources& sources, std::vector<Diagnostic> diagnostics)
    : std::runtime_error(render_all(sources, diagnostics)), diagnostics_(std::move(diagnostics)) {}

CompileError::CompileError(const Program& program, std::vector<Diagnostic> diagnostics)
    : CompileError(program.sources, std::move(diagnostics)) {}

CompileError::CompileError(const Program& program, Span span, std::string message, std::string hint)
    : CompileError(program.sources, {{Severity::Error, span, std::move(message), std::move(hint)}}) {}

}  // namespace settle::dsl
