// The command line, parsed.
#pragma once

#include "tools/api/check.h"

namespace settle::cli {

struct Arguments;
// Returns the exit status.
using Command = int (*)(const Arguments&);

struct Arguments {
  Command command = nullptr;
  std::filesystem::path file;
  Options network;
  std::vector<std::filesystem::path> loads;
  std::string phase;
  SolverOptions solver;
  bool json = false;
  bool rewrites = false;
  std::filesystem::path report;

  std::filesystem::path data;
  DataOptions data_options{.keep_pixels = true, .for_scoring = true};
  std::optional<int64_t> batch;
  double max_failed = kDefaultMaxFailed;

  bool latex = false;  // derive

  CheckOptions check;

  bool apply = false;  // run
  int64_t samples = 1;

  FitOptions fit;  // train
  bool resume_if_saved = false;
  std::filesystem::path metrics;

  std::optional<Task> task;    // bench and compile
  std::optional<Stage> stage;  // compile
  std::filesystem::path output;
  std::string name;
  std::vector<std::string> starts;
};

// Nothing if it has printed help or the version. Throws UsageError.
std::optional<Arguments> parse_arguments(int argc, char** argv);

}  // namespace settle::cli
