// Tables of text with a header, a sample in each row, and a column for each element: x[0], x[1], y.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "runtime/data/table.h"

namespace settle::data {

// Reads the columns that name `inputs`. Others may hold anything.
Table parse_csv(std::string_view text, const std::string& source, const std::vector<InputSpec>& inputs);

}  // namespace settle::data
