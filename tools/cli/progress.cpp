#include "tools/cli/progress.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cmath>

#include "tools/cli/text.h"

namespace settle::cli {
namespace {

constexpr int64_t kBarWidth = 16;
constexpr double kSecondsBetweenPlainLines = 30;

// A line that wrapped could not be redrawn, so wrapping is off while it is printed.
constexpr std::string_view kEraseLine = "\r\x1b[K";
constexpr std::string_view kNoWrap = "\x1b[?7l";
constexpr std::string_view kWrap = "\x1b[?7h";

}  // namespace

ProgressBar::ProgressBar(const Network& network)
    : network_(network), is_terminal_(isatty(STDERR_FILENO) != 0) {}

void ProgressBar::show(const Progress& progress) {
  if (!is_terminal_ && silence_.seconds() < kSecondsBetweenPlainLines) return;
  const std::string reports = format_reports(network_, progress.reports);
  const std::string state =
      fmt::format("{:3}% epoch {}/{}, {} left, {}{}{:.1f} steps, {} unconverged",
                  100 * progress.update / progress.updates, progress.epoch, progress.epochs,
                  format_seconds(std::ceil(progress.seconds_left)), reports, reports.empty() ? "" : ", ",
                  progress.mean_steps, progress.unconverged);
  if (is_terminal_) {
    const int64_t filled = kBarWidth * progress.update / progress.updates;
    fmt::print(stderr, "{}{}[{:<{}}] {}{}", kEraseLine, kNoWrap, std::string(filled, '='), kBarWidth, state,
               kWrap);
    is_drawn_ = true;
  } else {
    fmt::print(stderr, "{}\n", state);
    silence_ = {};
  }
}

void ProgressBar::clear() {
  if (is_drawn_) std::fwrite(kEraseLine.data(), 1, kEraseLine.size(), stderr);
  is_drawn_ = false;
  silence_ = {};
}

}  // namespace settle::cli
