#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace settle::data {

// Reads the numbers of one file, whose decimal mark may be a point or a comma. The mark that is not the
// decimal one could group thousands, so the file must keep to one mark, and some number must show what it
// means.
class CsvNumbers {
 public:
  // Throws DataError for anything but a finite number, `true` or `false`.
  double parse(std::string_view cell, int64_t row);

  // After the last cell. Throws DataError if each number with a mark looked like 1,234.
  void require_unambiguous(char delimiter) const;

 private:
  struct Marked {
    char mark;
    std::string cell;
    int64_t row;
  };

  void note_mark(std::string_view number, int64_t row);

  std::optional<Marked> first_;
  bool mark_is_decimal_ = false;
};

}  // namespace settle::data
