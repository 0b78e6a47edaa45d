// CSV output that a spreadsheet opens safely.
#pragma once

#include <span>
#include <string>
#include <variant>

namespace settle::data {

// Text is quoted, and gets an apostrophe first if a spreadsheet would take it for a formula. A number is
// written with the fewest digits that read back exactly. std::monostate is an empty cell.
using CsvCell = std::variant<std::monostate, double, std::string>;

// One line, with its newline.
std::string format_csv_row(std::span<const CsvCell> cells);

}  // namespace settle::data
