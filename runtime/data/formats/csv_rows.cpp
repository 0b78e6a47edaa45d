#include "runtime/data/formats/csv_rows.h"

#include <algorithm>

#include "runtime/data/limits.h"
#include "runtime/data/messages.h"
#include "runtime/data/text.h"

namespace settle::data {

CsvRows::CsvRows(std::string_view text, char delimiter) : rest_(text) {
  csv_init(&parser_, CSV_REPALL_NL);
  csv_set_delim(&parser_, delimiter);
  csv_set_blk_size(&parser_, size_t{1} << 16);
}

CsvRows::~CsvRows() { csv_free(&parser_); }

void CsvRows::be_strict() { csv_set_opts(&parser_, CSV_REPALL_NL | CSV_STRICT | CSV_STRICT_FINI); }

bool CsvRows::next() {
  while (read_row()) {
    if (std::any_of(cells_.begin(), cells_.end(), [](const std::string& cell) { return !cell.empty(); }))
      return true;
  }
  return false;
}

// libcsv does not count lines, so it is fed one at a time.
bool CsvRows::read_row() {
  if (rest_.empty()) return false;
  cells_.clear();
  row_ended_ = false;
  first_line_ = lines_taken_ + 1;
  while (!row_ended_ && !rest_.empty()) {
    const std::string_view line = take_line();
    if (csv_parse(&parser_, line.data(), line.size(), on_cell, on_row_end, this) != line.size()) {
      fail("row {}: {}", first_line_,
           csv_error(&parser_) == CSV_EPARSE ? "a quotation mark is out of place" : "a cell is too long");
    }
  }
  if (!row_ended_ && csv_fini(&parser_, on_cell, on_row_end, this) != 0) {
    fail("row {}: a quotation mark is never closed", first_line_);
  }
  if (cells_.size() > kMaxCsvColumns) fail("row {} has more than {} cells", first_line_, kMaxCsvColumns);
  return true;
}

std::string_view CsvRows::take_line() {
  size_t size =
      std::find_if(rest_.begin(), rest_.end(), [](char c) { return c == '\n' || c == '\r'; }) - rest_.begin();
  size += rest_.substr(size).starts_with("\r\n") ? 2 : 1;
  const std::string_view line = rest_.substr(0, size);
  rest_.remove_prefix(line.size());
  ++lines_taken_;
  return line;
}

void CsvRows::on_cell(void* text, size_t size, void* self) noexcept {
  std::vector<std::string>& cells = static_cast<CsvRows*>(self)->cells_;
  if (cells.size() <= kMaxCsvColumns) cells.emplace_back(trim({static_cast<const char*>(text), size}));
}

void CsvRows::on_row_end(int /*terminator*/, void* self) noexcept {
  static_cast<CsvRows*>(self)->row_ended_ = true;
}

}  // namespace settle::data
