#pragma once

#include <stdexcept>

namespace settle::data {

// A fault in a file, or in reading or writing it. The message is for the user: it names the file and the
// cause.
class DataError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace settle::data
