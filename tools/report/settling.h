// How samples settle in one phase.
#pragma once

#include "tools/report/pictures.h"
#include "tools/report/report.h"

namespace settle::report {

// One unit array of the first sample, at some of its steps.
struct Trace {
  std::string name;
  int64_t size = 0;
  std::vector<double> residuals;                  // empty if it is sampled
  std::map<int64_t, std::vector<double>> values;  // of some elements, by their place in row-major order
};

struct Settling {
  std::string outcome;         // of the first sample
  std::vector<int64_t> steps;  // those in the traces, from 1
  std::vector<Trace> traces;
  std::vector<Gallery> activities;       // a row for each sample
  std::vector<Gallery> reconstructions;  // the image, then each array of its size that is not a copy of it
};

// Throws what Network::relax does, but for ConvergenceError.
Settling observe(Network& network, const Arrays& samples, const std::string& phase,
                 const SolverOptions& solver);

}  // namespace settle::report
