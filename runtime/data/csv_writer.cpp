#include "runtime/data/csv_writer.h"

#include <csv.h>
#include <fmt/core.h>

namespace settle::data {
namespace {

std::string format_text(std::string text) {
  // Some spreadsheets skip leading white space before they look for a formula.
  const size_t first = text.find_first_not_of(" \t\r\n");
  if (first != std::string::npos && text.find_first_of("=+-@") == first) text.insert(0, "'");
  std::string cell(csv_write(nullptr, 0, text.data(), text.size()), '\0');
  csv_write(cell.data(), cell.size(), text.data(), text.size());
  return cell;
}

}  // namespace

std::string format_csv_row(std::span<const CsvCell> cells) {
  std::string line;
  for (const CsvCell& cell : cells) {
    if (&cell != cells.data()) line += ',';
    if (const auto* number = std::get_if<double>(&cell)) line += fmt::format("{}", *number);
    if (const auto* text = std::get_if<std::string>(&cell)) line += format_text(*text);
  }
  return line + '\n';
}

}  // namespace settle::data
