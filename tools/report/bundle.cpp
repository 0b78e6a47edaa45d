#include "tools/report/bundle.h"

// The assembler takes in the file far sooner than a compiler would take it as a literal.
asm(".pushsection .rodata\n"
    "settle_report_bundle:\n"
    ".incbin \"" SETTLE_BUNDLE
    "\"\n"
    ".byte 0\n"
    ".popsection");
extern "C" [[gnu::visibility("hidden")]] const char settle_report_bundle[];

namespace settle::report {

std::string page_showing(std::string_view json) {
  // In JSON a '<' can only be within a string. Without any, no text can end the element that holds it.
  std::string inert;
  for (const char letter : json) letter == '<' ? inert += "\\u003c" : inert += letter;
  constexpr std::string_view kPlace = "SETTLE_REPORT_DATA";
  std::string page = settle_report_bundle;
  return page.replace(page.find(kPlace), kPlace.size(), inert);
}

}  // namespace settle::report
