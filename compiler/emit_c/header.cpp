#include "compiler/emit_c/header.h"

#include <fmt/format.h>

#include <array>

#include "compiler/emit_c/text.h"

namespace settle::emit_c {
namespace {

// Its value depends on the batch, so the program's would be wrong for all but one.
constexpr std::string_view kBatchScale = "learn/batch_scale";

const char* real_type(const LibraryKernel& kernel) {
  return kernel.module.real_bytes == 4 ? "float" : "double";
}

std::string_view advice_for(const loops::ExternalArray& array) {
  if (array.name == kBatchScale) return ". Set it to 1 / batch";
  if (array.name.starts_with("random/")) return ". Fill it from settle_random_key";
  return array.name.starts_with("gradient/") && !array.written ? ". Fill it with the gradient" : "";
}

std::string explain(const loops::ExternalArray& array) {
  constexpr std::array kRoles = {
      "parameter", "input", "table of subscripts", "setting", "state, zero at first", "output"};
  std::string shape = array.per_sample ? "[batch]" : "";
  for (const int64_t size : array.shape) shape += fmt::format("[{}]", size);
  const bool is_updated = array.written && array.role != SETTLE_OUTPUT;
  return fmt::format("{}{}: {}{}{}", array.name, shape, kRoles.at(array.role),
                     is_updated ? ", updated in place" : "", advice_for(array));
}

class KernelSection {
 public:
  KernelSection(const Library& library, const LibraryKernel& kernel, Names& names)
      : library_(library),
        kernel_(kernel),
        arrays_(kernel.module.arrays),
        names_(names),
        symbol_(kernel_symbol(library, kernel)),
        real_(names.claim(symbol_ + "_real")),
        count_(names.claim(symbol_ + "_array_count")),
        use_defaults_(names.claim(symbol_ + "_use_defaults")) {
    for (const loops::ExternalArray& array : arrays_)
      places_.push_back(names.claim(symbol_ + "_" + array.name));
  }

  std::string text() {
    std::string text = fmt::format("{}extern const settle_kernel {};\ntypedef {} {};\n\n",
                                   comment(kernel_.description.empty() ? kernel_.name : kernel_.description),
                                   symbol_, real_type(kernel_), real_);
    text += places() + "\n";
    text += sizes() + "\n";
    return text + defaults();
  }

 private:
  std::string places() const {
    std::string text = "/* The place of each array in the table that settle_run takes. */\nenum {\n";
    for (size_t place = 0; place < arrays_.size(); ++place) {
      text += fmt::format("{}  {} = {},\n", comment(explain(arrays_[place]), 2), places_[place], place);
    }
    return text + fmt::format("  {} = {}\n}};\n", count_, arrays_.size());
  }

  std::string sizes() {
    std::string text =
        "/* The reals in each array, and the length of each axis. Neither counts the batch axis. */\n";
    for (size_t place = 0; place < arrays_.size(); ++place) {
      const std::vector<int64_t>& shape = arrays_[place].shape;
      int64_t size = 1;
      for (const int64_t length : shape) size *= length;
      text += fmt::format("#define {} {}\n", names_.claim(places_[place] + "_size"), size);
      for (size_t axis = 0; shape.size() > 1 && axis < shape.size(); ++axis) {
        text += fmt::format("#define {} {}\n", names_.claim(fmt::format("{}_axis{}", places_[place], axis)),
                            shape[axis]);
      }
    }
    return text;
  }

  std::string defaults() {
    std::string macros;
    std::string body;
    for (size_t place = 0; place < arrays_.size(); ++place) {
      const loops::ExternalArray& array = arrays_[place];
      if (const auto stored = library_.stored_offsets.find(array.name);
          stored != library_.stored_offsets.end() && !array.written) {
        body += fmt::format("  arrays[{}] = (void*)({} + {});\n", places_[place], stored_symbol(library_),
                            stored->second);
      }
      const auto setting = kernel_.settings.find(array.name);
      if (setting == kernel_.settings.end() || array.name == kBatchScale) continue;
      const std::string macro = names_.claim(places_[place] + "_default");
      macros +=
          fmt::format("#define {} {}\n", macro, real_literal(setting->second, kernel_.module.real_bytes));
      body += fmt::format("  static {0} value{1} = {2};\n  arrays[{3}] = &value{1};\n", real_, place, macro,
                          places_[place]);
    }
    return fmt::format(
        "{}{}{}static inline void {}(void** arrays) {{\n{}}}\n",
        macros.empty() ? "" : "/* The settings that the program gives. */\n",
        macros.empty() ? "" : macros + "\n",
        comment(
            "Points each setting at its default, and each stored array that this kernel only reads at its "
            "values. To change one, point it at your own."),
        use_defaults_, body.empty() ? "  (void)arrays;\n" : body);
  }

  const Library& library_;
  const LibraryKernel& kernel_;
  const std::vector<loops::ExternalArray>& arrays_;
  Names& names_;
  std::string symbol_;
  std::string real_;
  std::string count_;
  std::string use_defaults_;
  std::vector<std::string> places_;
};

std::string declare_stored(const Library& library, Names& names) {
  if (library.stored.empty()) return "";
  const std::string symbol = names.claim(stored_symbol(library));
  std::string text = fmt::format(
      "/* The parameters and tables that were loaded, and where each starts. To train one, copy it. */\n"
      "extern const {} {}[];\n",
      real_type(library.kernels.at(0)), symbol);
  for (const auto& [name, offset] : library.stored_offsets)
    text += fmt::format("#define {} {}\n", names.claim(fmt::format("{}_{}_offset", symbol, name)), offset);
  return text + "\n";
}

}  // namespace

std::string stored_symbol(const Library& library) { return identifier(library.name + "_stored"); }

std::string kernel_symbol(const Library& library, const LibraryKernel& kernel) {
  return identifier(library.name + "_" + kernel.name);
}

std::string header(const Library& library) {
  Names names;
  for (const LibraryKernel& kernel : library.kernels) names.claim(kernel_symbol(library, kernel));
  const std::string guard = names.claim(library.name + "_settle_header");
  std::string sections = declare_stored(library, names);
  for (const LibraryKernel& kernel : library.kernels)
    sections += KernelSection(library, kernel, names).text() + "\n";
  return fmt::format(R"({0} Changes to this file will be lost. */
{1}/*
 * Link with the kernels and the thin runtime. To run the kernel K on a batch:
 *
 *   void* arrays[K_array_count];
 *   K_use_defaults(arrays);
 *   arrays[K_NAME] = ...;   for each other array: dense, row-major K_real, which you own
 *   void* workspace = malloc(settle_workspace_bytes(&K, batch, threads));
 *   settle_run(&K, arrays, batch, workspace, threads, SETTLE_ALL_PARTS);
 *
 * Then read each sample's settle_status from the status arrays. A kernel trusts that each table of subscripts
 * is in range. It allocates nothing, and calls may run at once if they share no workspace and no written array.
 */
#ifndef {2}
#define {2}

#include <math.h>

#include "settle_runtime.h"

#if SETTLE_ABI_VERSION != {3}
#error "These kernels were compiled for another version of Settle's runtime."
#endif

#ifdef __cplusplus
extern "C" {{
#endif

{4}#ifdef __cplusplus
}}
#endif

#endif
)",
                     kHeaderMark, library.description.empty() ? "" : comment(library.description), guard,
                     SETTLE_ABI_VERSION, sections);
}

}  // namespace settle::emit_c
