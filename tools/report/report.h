// One HTML page that shows a network, and what a command found out about it. It needs no other file.
#pragma once

#include "tools/api/network.h"
#include "tools/report/learning_log.h"

namespace settle::report {

// The page pictures no more samples than this.
inline constexpr int64_t kSamplesShown = 10;

struct Fact {
  std::string label;
  std::string value;
};

// What is left empty is left out of the page.
struct Findings {
  std::string command;
  std::vector<Fact> facts;
  std::string failure;
  std::string phase;  // the only one to show
  SolverOptions solver;
  std::optional<Arrays> samples;  // as Network::relax takes them. The page shows how they settle
  std::vector<Curve> learning;
  CheckResult check;
};

// It may compile kernels and relax samples, but changes no parameter.
std::string render(Network& network, const Findings& findings);

}  // namespace settle::report
