#include "compiler/backend/native.h"

#include <fmt/core.h>
#include <llvm/Object/ArchiveWriter.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/FileUtilities.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/Program.h>

#include <stdexcept>

#include "compiler/backend/files.h"

namespace settle::backend {
namespace {

void require_written(std::error_code error, const std::string& path) {
  if (error) throw std::runtime_error(fmt::format("cannot write {}: {}", path, error.message()));
}

void write_whole_file(const std::string& path, llvm::StringRef bytes) {
  require_written(write_atomically(path, bytes, Readers::Anyone), path);
}

void write_static_library(const std::string& path, const std::string& object) {
  const llvm::NewArchiveMember member(llvm::MemoryBufferRef(object, "kernels.o"));
  auto archive =
      llvm::writeArchiveToBuffer(member, llvm::SymtabWritingMode::NormalSymtab, llvm::object::Archive::K_GNU,
                                 /*Deterministic=*/true, /*Thin=*/false);
  require_written(llvm::errorToErrorCode(archive.takeError()), path);
  write_whole_file(path, (*archive)->getBuffer());
}

// lld links for any target, and an object with no imports needs none of that target's files.
void write_shared_library(const std::string& path, const std::string& object) {
  auto linker = llvm::sys::findProgramByName("ld.lld-19");
  if (!linker) linker = llvm::sys::findProgramByName("ld.lld");
  if (!linker)
    throw std::runtime_error("a shared library needs the linker ld.lld: install lld-19, or write a .a or .o");

  llvm::SmallString<128> input;
  require_written(llvm::sys::fs::createTemporaryFile("settle", "o", input), "a temporary file");
  const llvm::FileRemover remover(input);
  write_whole_file(std::string(input), object);
  // Joined to their options, the names cannot be taken for options themselves.
  const std::string output = "--output=" + path;
  const std::string soname = "--soname=" + llvm::sys::path::filename(path).str();
  if (llvm::sys::ExecuteAndWait(*linker, {*linker, "--shared", "--no-undefined", output, soname, input}) !=
      0) {
    throw std::runtime_error(fmt::format("cannot write {}: {} failed", path, *linker));
  }
}

void require_replaceable(const std::string& header_path) {
  if (!llvm::sys::fs::exists(header_path)) return;
  const auto old = llvm::MemoryBuffer::getFile(header_path);
  if (old && (*old)->getBuffer().starts_with(emit_c::kHeaderMark)) return;
  throw std::runtime_error(
      fmt::format("{} was not written by Settle, so it will not be replaced: move it, or choose another name",
                  header_path));
}

}  // namespace

std::string write_native(const emit_c::Library& library, const Target& target, const std::string& path) {
  const llvm::StringRef ending = llvm::sys::path::extension(path);
  if (ending != ".o" && ending != ".a" && ending != ".so") {
    throw std::invalid_argument(fmt::format("the output '{}' must end in .o, .a or .so", path));
  }
  std::string header_path = path.substr(0, path.size() - ending.size()) + ".h";
  require_replaceable(header_path);

  std::vector<Export> exports;
  exports.reserve(library.kernels.size());
  for (const emit_c::LibraryKernel& kernel : library.kernels)
    exports.push_back({kernel_symbol(library, kernel), &kernel.module});
  Constants constants;
  if (!library.stored.empty()) constants[stored_symbol(library)] = library.stored;
  const std::string object = emit_object(exports, target, constants);
  if (ending == ".o") write_whole_file(path, object);
  if (ending == ".a") write_static_library(path, object);
  if (ending == ".so") write_shared_library(path, object);
  write_whole_file(header_path, emit_c::header(library));
  return header_path;
}

}  // namespace settle::backend
