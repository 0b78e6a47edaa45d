#include "tools/cli/metrics.h"

#include <fmt/format.h>

#include <cstring>

#include "runtime/data/csv_writer.h"
#include "tools/cli/text.h"

namespace settle::cli {

void MetricsFile::add(const EpochResult& epoch) {
  std::vector<data::CsvCell> header;
  std::vector<data::CsvCell> row;
  const auto column = [&](const std::string& name, double value) {
    header.emplace_back(name);
    row.emplace_back(value);
  };
  column("epoch", static_cast<double>(epoch.epoch));
  column("seconds", epoch.seconds);
  column("mean_steps", epoch.training.mean_steps());
  column("unconverged", static_cast<double>(epoch.training.failed));
  if (epoch.evaluation) {
    column(epoch.split + "_unconverged", static_cast<double>(epoch.evaluation->tally.failed));
    for (const auto& [name, value] : scalar_reports(epoch.evaluation->reports))
      column(epoch.split + "_" + name, value);
  }
  if (!file_.is_open()) {
    const bool goes_on = resumed_ && std::filesystem::exists(path_);
    file_.open(path_, goes_on ? std::ios::app : std::ios::trunc);
    if (!goes_on) file_ << data::format_csv_row(header);
  }
  file_ << data::format_csv_row(row) << std::flush;
  if (!file_)
    throw DataError(fmt::format("{}: cannot write the metrics: {}", path_.string(), std::strerror(errno)));
}

}  // namespace settle::cli
