#include "tools/cli/metrics.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>

#include "runtime/data/csv_writer.h"
#include "tools/cli/text.h"

namespace settle::cli {

MetricsFile::MetricsFile(std::filesystem::path path, bool resumed)
    : path_(std::move(path)), resumed_(resumed) {
  const auto place = std::filesystem::exists(path_) ? path_ : std::filesystem::absolute(path_).parent_path();
  if (access(place.c_str(), W_OK) != 0) fail();
}

void MetricsFile::fail() const {
  throw DataError(fmt::format("{}: cannot write the metrics: {}", path_.string(), std::strerror(errno)));
}

std::string MetricsFile::beginning(const std::string& header, int64_t epoch) const {
  std::ifstream earlier;
  if (resumed_ && std::filesystem::is_regular_file(path_)) earlier.open(path_);
  std::string text;
  if (!std::getline(earlier, text)) return header;
  if ((text += '\n') != header) {
    throw DataError(
        fmt::format("{} has other columns than this run's, so give --metrics a new file", path_.string()));
  }
  for (std::string row; std::getline(earlier, row) && std::strtod(row.c_str(), nullptr) < double(epoch);)
    text += row + '\n';
  return text;
}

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
    const std::string kept = beginning(data::format_csv_row(header), epoch.epoch);
    file_.open(path_);
    file_ << kept;
  }
  file_ << data::format_csv_row(row) << std::flush;
  if (!file_) fail();
}

}  // namespace settle::cli
