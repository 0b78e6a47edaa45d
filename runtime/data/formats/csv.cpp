#include "runtime/data/formats/csv.h"

#include <algorithm>
#include <array>
#include <map>

#include "runtime/data/formats/csv_numbers.h"
#include "runtime/data/formats/csv_rows.h"
#include "runtime/data/limits.h"
#include "runtime/data/messages.h"
#include "runtime/data/text.h"

namespace settle::data {
namespace {

using Cells = std::vector<std::string>;

// A header's cell: `y`, `x[3]`, `x[1, 2]` or `x[1][2]`.
struct Heading {
  std::string_view name;
  Shape subscripts;
};

Heading parse_heading(std::string_view cell) {
  if (cell.starts_with('#')) cell = trim(cell.substr(1));  // numpy.savetxt writes its header as a comment
  const size_t bracket = cell.find('[');
  if (bracket == std::string_view::npos || !cell.ends_with(']')) return {cell, {}};
  const std::optional<Shape> subscripts = parse_whole_numbers(cell.substr(bracket), "[], ");
  return subscripts ? Heading{trim(cell.substr(0, bracket)), *subscripts} : Heading{cell, {}};
}

struct HeaderPlace {
  char delimiter = ',';
  int64_t line = 0;
};

// The header is the early row, under any delimiter, that names the most inputs. Titles may come before it.
HeaderPlace find_header(std::string_view text, const std::vector<InputSpec>& inputs) {
  const auto names_any_input = [&](const std::string& cell) {
    const std::string_view name = parse_heading(cell).name;
    return std::any_of(inputs.begin(), inputs.end(),
                       [&](const InputSpec& input) { return names_input(name, input, inputs); });
  };
  HeaderPlace best;
  int64_t most_named = 0;
  for (const char delimiter : {',', ';', '\t', '|'}) {
    CsvRows rows(text, delimiter);
    for (int row = 0; row <= kMaxRowsBeforeHeader && rows.next(); ++row) {
      const int64_t named = std::count_if(rows.cells().begin(), rows.cells().end(), names_any_input);
      if (named <= most_named) continue;
      most_named = named;
      best = {delimiter, rows.line()};
    }
  }
  if (most_named == 0) {
    fail(
        "no header names the inputs; expected one with a column such as {}{}, and commas, semicolons or tabs "
        "between its cells",
        inputs.front().name, inputs.front().shape.empty() ? "" : "[0]");
  }
  return best;
}

// The place in row-major order that a heading means. One subscript may count through several axes.
std::optional<int64_t> element_at(const Shape& subscripts, const Shape& shape) {
  const Shape axes = subscripts.size() == 1 ? Shape{element_count(shape)} : shape;
  if (subscripts.size() != axes.size()) return std::nullopt;
  int64_t element = 0;
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    if (subscripts[axis] >= axes[axis]) return std::nullopt;
    element = element * axes[axis] + subscripts[axis];
  }
  return element;
}

constexpr int64_t kBareName = -1;

// From each element of `input`, or kBareName, to its column.
std::map<int64_t, size_t> columns_by_element(const Cells& header, const InputSpec& input,
                                             const std::vector<InputSpec>& inputs) {
  std::map<int64_t, size_t> columns;
  for (size_t column = 0; column < header.size(); ++column) {
    const Heading heading = parse_heading(header[column]);
    if (!names_input(heading.name, input, inputs)) continue;
    const std::optional<int64_t> element =
        heading.subscripts.empty() ? kBareName : element_at(heading.subscripts, input.shape);
    if (!element) {
      fail("the column {} is outside the input \"{}\", whose shape is {}; subscripts count from 0",
           excerpt(header[column]), input.name, format_shape(input.shape));
    }
    const auto [earlier, added] = columns.emplace(*element, column);
    if (!added)
      fail("columns {} and {} are both {}", earlier->second + 1, column + 1, excerpt(header[column]));
  }
  return columns;
}

// The columns of one input, and the values read from them.
struct Field {
  std::string name;
  std::vector<size_t> columns;
  std::vector<double> values;
};

// A column for each element, or one under the bare name for a scalar or a class label. None if it is absent.
std::vector<size_t> find_columns(const Cells& header, const InputSpec& input,
                                 const std::vector<InputSpec>& inputs) {
  const std::map<int64_t, size_t> found = columns_by_element(header, input, inputs);
  if (found.empty() && input.optional) return {};
  if (found.contains(kBareName)) {
    if (found.size() > 1) fail("\"{}\" has columns both with and without subscripts", input.name);
    return {found.at(kBareName)};
  }
  std::vector<size_t> columns;
  const int64_t elements = element_count(input.shape);
  for (int64_t element = 0; element < elements; ++element) {
    const auto column = found.find(element);
    if (column == found.end()) {
      fail("the header has no column {}{}", input.name, input.shape.empty() ? "" : format_shape({element}));
    }
    columns.push_back(column->second);
  }
  return columns;
}

bool is_filled(const std::string& cell) { return !cell.empty(); }

// Cells up to the last that holds something, since some programs end each row with a delimiter.
size_t used_width(const Cells& cells) {
  return cells.rend() - std::find_if(cells.rbegin(), cells.rend(), is_filled);
}

void read_sample(const CsvRows& rows, const Cells& header, CsvNumbers& numbers, std::vector<Field>& fields) {
  const Cells& cells = rows.cells();
  if (cells.size() < header.size() || used_width(cells) > header.size()) {
    fail("row {} has {} cells, but the header has {}{}", rows.line(), cells.size(), header.size(),
         cells.size() == header.size() + 1
             ? "; if the first is a row name, as R writes, give that column a heading"
             : "");
  }
  for (Field& field : fields) {
    for (const size_t column : field.columns) {
      try {
        field.values.push_back(numbers.parse(cells[column], rows.line()));
      } catch (const DataError& error) {
        fail("row {}, column {}: {}", rows.line(), excerpt(header[column]), error.what());
      }
    }
  }
}

// Whether a row starts as a spreadsheet's row of totals does. Such a row would pass for a sample.
bool looks_like_summary(const Cells& cells) {
  constexpr std::array kWords{"total", "totals", "grand total", "sum", "average", "mean"};
  std::string first = lower_case(*std::find_if(cells.begin(), cells.end(), is_filled));
  if (first.ends_with(':')) first.pop_back();
  return std::find(kWords.begin(), kWords.end(), first) != kWords.end();
}

std::string_view without_byte_order_mark(std::string_view text) {
  constexpr std::string_view kMark = "\ufeff";
  return text.starts_with(kMark) ? text.substr(kMark.size()) : text;
}

void read_samples(std::string_view text, const std::vector<InputSpec>& inputs, Table& table) {
  if (text.empty()) fail("the file is empty");
  if (text.find('\0') != std::string_view::npos)
    fail("the file is binary or UTF-16; save it as CSV in UTF-8");
  const HeaderPlace place = find_header(text, inputs);
  CsvRows rows(text, place.delimiter);
  while (rows.line() < place.line) rows.next();
  Cells header = rows.cells();
  header.resize(used_width(header));

  std::vector<Field> fields;
  for (const InputSpec& input : inputs) {
    Field field{input.name, within(fmt::format("row {}", place.line),
                                   [&] { return find_columns(header, input, inputs); })};
    if (!field.columns.empty()) fields.push_back(std::move(field));
  }

  rows.be_strict();
  CsvNumbers numbers;
  bool ends_in_summary = false;
  std::vector<int64_t> marked_rows;
  std::vector<int64_t> comments;
  while (rows.next()) {
    if (rows.cells()[0].starts_with('#')) {
      const bool is_short = rows.cells().size() < header.size();
      (is_short ? comments : marked_rows).push_back(rows.line());
      if (is_short) continue;
    }
    read_sample(rows, header, numbers, fields);
    table.text_rows.push_back(rows.line());
    ends_in_summary = looks_like_summary(rows.cells());
  }
  // If all rows have the mark, it is part of their names.
  if (!marked_rows.empty() && marked_rows.size() < table.text_rows.size())
    fail("row {} starts with #, and could be a comment or a sample; remove the row or the #", marked_rows[0]);
  if (!marked_rows.empty() && !comments.empty())
    fail("row {} starts with # as the samples do, but has too few cells", comments[0]);
  if (ends_in_summary) {
    fail("row {} looks like a summary of the others; remove it, or rename it if it is a sample",
         table.text_rows.back());
  }
  if (table.text_rows.empty()) fail("no samples follow the header in row {}", place.line);
  numbers.require_unambiguous(place.delimiter);
  for (const Field& field : fields) {
    table.arrays[field.name] =
        Tensor::from_values({std::ssize(table.text_rows), std::ssize(field.columns)}, field.values);
  }
}

}  // namespace

Table parse_csv(std::string_view text, const std::string& source, const std::vector<InputSpec>& inputs) {
  Table table{source};
  within(source, [&] { read_samples(without_byte_order_mark(text), inputs, table); });
  return table;
}

}  // namespace settle::data
