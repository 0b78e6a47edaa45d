#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string_view>

#include "runtime/data/tensor.h"

namespace settle::data {

// Throws DataError for anything but an object within the limits, with no name given twice.
nlohmann::json parse_json_object(std::string_view text);

// An object whose values are numbers, or nested lists of them.
Arrays parse_json_arrays(std::string_view text);

}  // namespace settle::data
