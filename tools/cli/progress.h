// What training shows while it runs.
#pragma once

#include "tools/api/network.h"
#include "tools/api/stopwatch.h"

namespace settle::cli {

// On standard error: a bar that is redrawn on a terminal, and a plain line now and then elsewhere.
class ProgressBar {
 public:
  explicit ProgressBar(const Network& network);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { clear(); }

  void show(const Progress& progress);
  // Makes way for other output.
  void clear();

 private:
  const Network& network_;
  bool is_terminal_;
  bool is_drawn_ = false;
  Stopwatch silence_;
};

}  // namespace settle::cli
