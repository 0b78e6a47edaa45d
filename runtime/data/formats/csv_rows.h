#pragma once

#include <csv.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace settle::data {

// Reads CSV text a row at a time, with libcsv. Rows with nothing in any cell are skipped.
class CsvRows {
 public:
  CsvRows(std::string_view text, char delimiter);
  CsvRows(const CsvRows&) = delete;
  CsvRows& operator=(const CsvRows&) = delete;
  ~CsvRows();

  // Returns false at the end. Throws DataError.
  bool next();
  // From now on a stray quotation mark is an error. Without this, one could swallow the rows after it.
  void be_strict();

  const std::vector<std::string>& cells() const { return cells_; }
  // The line on which the row starts, from 1.
  int64_t line() const { return first_line_; }

 private:
  bool read_row();
  std::string_view take_line();
  static void on_cell(void* text, size_t size, void* self) noexcept;
  static void on_row_end(int terminator, void* self) noexcept;

  csv_parser parser_{};
  std::string_view rest_;
  std::vector<std::string> cells_;
  bool row_ended_ = false;
  int64_t lines_taken_ = 0;
  int64_t first_line_ = 0;
};

}  // namespace settle::data
