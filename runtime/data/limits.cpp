#include "runtime/data/limits.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "runtime/data/messages.h"

namespace settle::data {
namespace {

constexpr double kMebibyte = 1 << 20;

double machine_memory() {
  const double physical =
      static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
  double container = 0;
  const bool is_limited = static_cast<bool>(std::ifstream("/sys/fs/cgroup/memory.max") >> container);
  return is_limited ? std::min(physical, container) : physical;
}

}  // namespace

double memory_limit() {
  static const double machine = machine_memory();
  rlimit address_space{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_AS, &address_space);
  return std::min(machine, static_cast<double>(address_space.rlim_cur));
}

std::string format_mebibytes(double bytes) { return fmt::format("{:.0f} MiB", bytes / kMebibyte); }

void require_memory(double bytes) {
  if (bytes <= kMebibyte) return;  // spares small arrays the system call
  if (const double limit = memory_limit(); bytes > limit) {
    fail("{} are needed, and this process can have {} of memory", format_mebibytes(bytes),
         format_mebibytes(limit));
  }
}

}  // namespace settle::data
