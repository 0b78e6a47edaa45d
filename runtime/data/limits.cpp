#include "runtime/data/limits.h"

#include <unistd.h>

#include "runtime/data/messages.h"

namespace settle::data {

void require_memory(size_t bytes) {
  constexpr size_t kMebibyte = size_t{1} << 20;
  if (bytes <= kMebibyte) return;  // spares small arrays the system call
  const size_t memory = static_cast<size_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
  if (bytes > memory) {
    fail("{} MiB are needed, and this machine has {} MiB of memory", bytes / kMebibyte, memory / kMebibyte);
  }
}

}  // namespace settle::data
