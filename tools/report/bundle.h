#pragma once

#include <string>

namespace settle::report {

// The page, with its libraries, around the JSON that it is to show.
std::string page_showing(std::string_view json);

}  // namespace settle::report
