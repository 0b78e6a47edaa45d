// What a check found, as the rows of a table and the points of scatter plots.
#pragma once

#include "tools/api/check.h"

namespace settle::report {

struct Verdict {
  std::string outcome;  // the name of a Finding, or empty for a mere measurement
  std::string name;
  std::string detail;
};

// The slopes along some directions of one parameter, found in two ways.
struct Scatter {
  std::string name;
  std::vector<std::pair<double, double>> decided;  // the finite difference, and the derived gradient
  std::vector<std::pair<double, double>> undecided;
};

struct Verdicts {
  std::vector<Verdict> rows;
  std::vector<Scatter> scatters;
};

Verdicts verdicts_of(const CheckResult& check);

}  // namespace settle::report
