#include "compiler/backend/target.h"

#include <fmt/core.h>
#include <llvm/ADT/StringMap.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/TargetParser/Host.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <mutex>
#include <stdexcept>

namespace settle::backend {
namespace {

// Naming the two targets keeps the others out of the program.
void register_targets() {
  LLVMInitializeX86TargetInfo();
  LLVMInitializeX86Target();
  LLVMInitializeX86TargetMC();
  LLVMInitializeX86AsmPrinter();
  LLVMInitializeAArch64TargetInfo();
  LLVMInitializeAArch64Target();
  LLVMInitializeAArch64TargetMC();
  LLVMInitializeAArch64AsmPrinter();
}

const llvm::Target& find_llvm_target(const std::string& name) {
  static std::once_flag registered;
  std::call_once(registered, register_targets);
  const llvm::Triple triple(name);
  const bool is_supported =
      (triple.getArch() == llvm::Triple::x86_64 && !triple.isX32()) ||
      (triple.getArch() == llvm::Triple::aarch64 && triple.getEnvironment() != llvm::Triple::GNUILP32);
  std::string error;
  const llvm::Target* target = llvm::TargetRegistry::lookupTarget(name, error);
  if (target == nullptr || !is_supported || !triple.isOSBinFormatELF()) {
    throw std::invalid_argument(
        fmt::format("cannot compile for the target '{}': use a 64-bit ELF one, such as x86_64-linux-gnu or "
                    "aarch64-linux-gnu",
                    name));
  }
  return *target;
}

std::unique_ptr<llvm::MCSubtargetInfo> describe(const Target& target) {
  return std::unique_ptr<llvm::MCSubtargetInfo>(
      find_llvm_target(target.triple).createMCSubtargetInfo(target.triple, target.cpu, target.features));
}

// LLVM would only warn of an unknown CPU, and would abort on a 32-bit one.
void require_known_cpu(const Target& target) {
  const bool is_x86 = llvm::Triple(target.triple).isX86();
  if (describe({.triple = target.triple})->isCPUStringValid(target.cpu) &&
      describe(target)->checkFeatures(is_x86 ? "+64bit,+sse2" : "+neon")) {
    return;
  }
  throw std::invalid_argument(fmt::format(
      "'{}' is not a CPU of the target {}: try native, {}", target.cpu, target.triple,
      is_x86 ? "x86-64, haswell, skylake-avx512 or znver4" : "generic, cortex-a76 or neoverse-v1"));
}

Features features_of(const llvm::MCSubtargetInfo& cpu) {
  if (!cpu.getTargetTriple().isX86()) return {.fused_multiply_add = true};
  const bool avx512 = cpu.checkFeatures("+avx512vl,+avx512dq,+avx512bw");
  return {cpu.checkFeatures("+fma"), avx512, avx512 && cpu.checkFeatures("+avx512bf16")};
}

loops::Machine machine_of(const llvm::MCSubtargetInfo& cpu) {
  if (!cpu.getTargetTriple().isX86()) return {.vector_bytes = 16, .vector_registers = 32};
  const Features features = features_of(cpu);
  if (!features.avx512) return {.vector_bytes = cpu.checkFeatures("+avx") ? 32 : 16};
  return {.vector_bytes = 64,
          .vector_registers = 32,
          .has_pair_products = features.avx512_bf16,
          .l2_bytes = 1 << 20};
}

// A virtual machine may hide features of its CPU, and LLVM may not know a new CPU by name.
std::string host_features() {
  std::vector<std::string> features;
  for (const auto& [name, is_present] : llvm::sys::getHostCPUFeatures()) {
    features.push_back((is_present ? "+" : "-") + name.str());
  }
  std::sort(features.begin(), features.end());
  return llvm::join(features, ",");
}

Target host_target() {
  Target host{llvm::sys::getProcessTriple(), llvm::sys::getHostCPUName().str(), host_features()};
  host.machine = machine_of(*describe(host));
  if (const long bytes = sysconf(_SC_LEVEL1_DCACHE_SIZE); bytes > 0) host.machine.l1_bytes = bytes;
  if (const long bytes = sysconf(_SC_LEVEL2_CACHE_SIZE); bytes > 0) host.machine.l2_bytes = bytes;
  return host;
}

bool has_host_architecture(const std::string& triple) {
  return llvm::Triple(triple).getArch() == llvm::Triple(llvm::sys::getProcessTriple()).getArch();
}

// CPUs also differ in system instructions, which no kernel holds.
bool may_appear_in_kernels(llvm::StringRef feature) {
  constexpr std::array kFamilies = {"sse", "ssse", "avx",   "fma",   "xop", "bmi",
                                    "tbm", "gfni", "lzcnt", "movbe", "sve"};
  return std::any_of(kFamilies.begin(), kFamilies.end(),
                     [&](const char* family) { return feature.starts_with(family); });
}

}  // namespace

Target make_target(const std::string& triple, const std::string& cpu) {
  Target target{triple.empty() ? llvm::sys::getProcessTriple() : llvm::Triple::normalize(triple), cpu};
  if (cpu == "native" || (cpu.empty() && triple.empty())) {
    if (has_host_architecture(target.triple)) return host_target();
    throw std::invalid_argument(fmt::format("the CPU 'native' does not fit the target {}", target.triple));
  }
  if (cpu.empty()) target.cpu = llvm::Triple(target.triple).isX86() ? "x86-64" : "generic";
  require_known_cpu(target);
  target.machine = machine_of(*describe(target));
  return target;
}

std::unique_ptr<llvm::TargetMachine> make_target_machine(const Target& target) {
  llvm::TargetOptions options;
  options.AllowFPOpFusion = llvm::FPOpFusion::Strict;
  return std::unique_ptr<llvm::TargetMachine>(
      find_llvm_target(target.triple)
          .createTargetMachine(target.triple, target.cpu, target.features, options, llvm::Reloc::PIC_,
                               llvm::CodeModel::Small, llvm::CodeGenOptLevel::Less));
}

Features features_of(const llvm::TargetMachine& machine) {
  return features_of(*machine.getMCSubtargetInfo());
}

void require_host_can_run(const Target& target) {
  if (!has_host_architecture(target.triple)) {
    throw std::invalid_argument(fmt::format("this machine cannot run code for {}", target.triple));
  }
  const auto host = llvm::sys::getHostCPUFeatures();
  for (const llvm::SubtargetFeatureKV& feature : describe(target)->getEnabledProcessorFeatures()) {
    const auto found = host.find(feature.Key);
    if (found == host.end() || found->second || !may_appear_in_kernels(feature.Key)) continue;
    throw std::invalid_argument(
        fmt::format("this machine cannot run code for the CPU {}: it lacks {}", target.cpu, feature.Key));
  }
}

}  // namespace settle::backend
