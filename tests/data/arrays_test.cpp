// Tensors, whole files, and the formats of named arrays.
#include "runtime/data/arrays.h"

#include <sys/resource.h>

#include <cmath>
#include <csignal>
#include <numeric>

#include "runtime/data/file.h"
#include "runtime/data/safetensors.h"
#include "tests/data/support.h"

namespace settle::data::testing {
namespace {

namespace fs = std::filesystem;

Values count_from(double first) {
  Values values(24);
  std::iota(values.begin(), values.end(), first);
  return values;
}

std::string safetensors_file(const std::string& header, size_t data_bytes) {
  const uint64_t length = header.size();
  return std::string(reinterpret_cast<const char*>(&length), 8) + header + std::string(data_bytes, '\0');
}

std::string npy_file(const std::string& shape, size_t data_bytes) {
  const std::string header = "{'descr': '<f4', 'fortran_order': False, 'shape': " + shape + ", }\n";
  return std::string("\x93NUMPY\x01") + '\0' + static_cast<char>(header.size()) + '\0' + header +
         std::string(data_bytes, '\0');
}

// Makes writes fail part of the way through, as on a full disk.
class FileSizeLimit {
 public:
  explicit FileSizeLimit(rlim_t bytes) : handler_(std::signal(SIGXFSZ, SIG_IGN)) {
    getrlimit(RLIMIT_FSIZE, &before_);
    const rlimit limit{bytes, before_.rlim_max};
    setrlimit(RLIMIT_FSIZE, &limit);
  }
  ~FileSizeLimit() {
    setrlimit(RLIMIT_FSIZE, &before_);
    std::signal(SIGXFSZ, handler_);
  }

 private:
  void (*handler_)(int);
  rlimit before_{};
};

TEST_CASE("a tensor is aligned and zero, and its views share its elements") {
  Tensor tensor({3, 2}, RealType::F32);
  CHECK(reinterpret_cast<uintptr_t>(tensor.data()) % kAlignment == 0);
  const Tensor copy = tensor.clone();
  tensor.rows(1, 2).reshaped({4}).set(1, 0.1);
  CHECK(copy.values() == Values(6, 0));
  CHECK(tensor.as(RealType::F64).values() == Values{0, 0, 0, 0.1F, 0, 0});
  CHECK(tensor.as(RealType::F32).data() == tensor.data());
  CHECK(tensor.gather(std::vector<int64_t>{1, 0}).values() == Values{0, 0.1F, 0, 0});
  CHECK_REFUSED(tensor.rows(2, 2), "does not have 2 rows from row 2");
  CHECK_REFUSED(tensor.reshaped({5}), "6 values do not fit the shape [5]");
  CHECK_REFUSED(Tensor({int64_t{1} << 40, int64_t{1} << 40}, RealType::F32), "more than 2^40 elements");
  CHECK_REFUSED(Tensor({int64_t{1} << 40}, RealType::F64), "MiB of memory");
}

TEST_CASE("a tensor keeps foreign memory alive") {
  auto memory = std::make_shared<Values>(Values{1, 2});
  const std::weak_ptr<Values> watcher = memory;
  Tensor view = Tensor::wrap({2}, RealType::F64, memory->data(), memory).rows(1, 1);
  memory.reset();
  view.fill(7);
  CHECK(*watcher.lock() == Values{1, 7});
  view = Tensor();
  CHECK(watcher.expired());
}

TEST_CASE("a write that fails leaves the old file whole, and nothing else") {
  const Scratch scratch;
  const fs::path path = scratch.write("file", "old");
  const auto write_too_much = [&] {
    const FileSizeLimit limit(1000);
    write_file_atomically(path, std::string(2000, 'x'));
  };
  CHECK_REFUSED(write_too_much(), "file: File too large");
  CHECK(read_file(path) == "old");
  CHECK(std::distance(fs::directory_iterator(scratch.folder()), {}) == 1);
  CHECK_REFUSED(write_file_atomically(scratch.folder() / "no/file", ""), "No such file or directory");
}

TEST_CASE("a write keeps links and permissions") {
  const Scratch scratch;
  const fs::path path = scratch.write("file", "old");
  const fs::perms owner_only = fs::perms::owner_read | fs::perms::owner_write;
  fs::permissions(path, owner_only);
  fs::create_symlink(path, scratch.folder() / "link");
  write_file_atomically(scratch.folder() / "link", "new");
  CHECK(read_file(path) == "new");
  CHECK(fs::status(path).permissions() == owner_only);
}

TEST_CASE("every numeric type that NumPy and safetensors write is read") {
  for (const auto& file : {std::pair{"types.npz", 18}, {"types.safetensors", 8}}) {
    const Arrays arrays = load_arrays(fixture(file.first));
    CHECK(arrays.size() == file.second);
    for (const auto& array : arrays) {
      CAPTURE(array.first);
      CHECK(array.second.shape() == Shape{2, 3, 4});
      CHECK(array.second.values() == count_from(array.first.starts_with('u') ? 0 : -12));
    }
  }
  CHECK(read_safetensors(fixture("types.safetensors")).metadata == Metadata{{"from", "python"}});
}

TEST_CASE("NumPy's corner cases") {
  const Arrays arrays = load_arrays(fixture("corners.npz"));
  CHECK(arrays.at("flags").values() == Values{1, 0, 1});
  CHECK(arrays.at("scalar").shape().empty());
  CHECK(arrays.at("scalar").get(0) == 0.1);
  CHECK(arrays.at("empty").shape() == Shape{0, 3});
  CHECK(arrays.at("halves").rows(0, 3).values() == Values{0x1p-24, 65504, -HUGE_VAL});
  CHECK(std::isnan(arrays.at("halves").get(3)));
  CHECK(load_arrays(fixture("version3.npy")).at("version3").values() == Values{1, 2});
  CHECK_REFUSED(load_arrays(fixture("samples.npz")), "\"notes\": the array holds pickled Python objects");
  CHECK_REFUSED(load_arrays(fixture("complex.npy")), "the dtype \"<c16\" is not supported");
  CHECK_REFUSED(load_arrays(fixture("structured.npy")), "a structured array");
}

TEST_CASE("JSON holds numbers and nested lists") {
  const Arrays arrays =
      load_arrays(Scratch().write("a.JSON", R"({"w": [[1, 0.1], [true, -4]], "c": 2, "e": [[]]})"));
  CHECK(arrays.at("w").shape() == Shape{2, 2});
  CHECK(arrays.at("w").values() == Values{1, 0.1, 1, -4});
  CHECK(arrays.at("c").shape().empty());
  CHECK(arrays.at("e").shape() == Shape{1, 0});
}

TEST_CASE("safetensors are written as the format says, and read back") {
  const Scratch scratch;
  const fs::path path = scratch.folder() / "a.safetensors";
  const Arrays arrays{{"a", Tensor::from_values({1}, Values{2}, RealType::F32)},
                      {"b", Tensor::from_values({}, Values{0.1})}};
  write_safetensors(path, arrays, {{"k", "é\n"}});
  const std::string header =
      R"({"__metadata__":{"k":"é\n"},"a":{"data_offsets":[8,12],"dtype":"F32","shape":[1]},)"
      R"("b":{"data_offsets":[0,8],"dtype":"F64","shape":[]}} )";
  CHECK(read_file(path) ==
        safetensors_file(header, 0) + std::string("\x9a\x99\x99\x99\x99\x99\xb9\x3f\0\0\0\x40", 12));
  const Safetensors read = read_safetensors(path);
  CHECK(read.metadata.at("k") == "é\n");
  CHECK(read.arrays.at("a").type() == RealType::F32);
  CHECK(read.arrays.at("b").values() == Values{0.1});
  CHECK_REFUSED(write_safetensors(path, arrays, {{"k", "\xff"}}), "not UTF-8");
}

TEST_CASE("a file that is cut short anywhere is refused by name") {
  const Scratch scratch;
  for (const std::string name : {"x.npy", "corners.npz", "types.safetensors"}) {
    const std::string whole = read_file(fixture(name));
    for (size_t size = 0; size < whole.size(); size += 7) {
      CHECK_REFUSED(load_arrays(scratch.write(name, whole.substr(0, size))), name.c_str());
    }
  }
}

TEST_CASE("a damaged .npz file fails its checksum") {
  std::string bytes = read_file(fixture("corners.npz"));
  bytes.at(bytes.find("\x9a\x99\x99\x99")) ^= 1;
  CHECK_REFUSED(load_arrays(Scratch().write("a.npz", bytes)), "\"scalar\": the array is damaged (CRC error)");
}

TEST_CASE("faulty arrays are refused with their cause") {
  struct Fault {
    const char* file;
    std::string contents;
    const char* message;
  };
  const std::string two = R"({"dtype":"F32","shape":[2],"data_offsets":[0,8]})";
  const std::vector<Fault> faults{
      {"a.pt", "", "expected a .json, .npz, .npy or .safetensors file"},
      {"a.json", "[1]", "expected a JSON object"},
      {"a.json", "{\n\"x\": NaN}", "line 2"},
      {"a.json", R"({"x": 1e999})", "number overflow"},
      {"a.json", R"({"x": [[1, 2], [3]]})", "\"x\": the row at [1] should be a list of 2"},
      {"a.json", R"({"x": [[1, 2], [3, null]]})", "a number at [1, 1], but found null"},
      {"a.json", R"({"x": 1, "x": 2})", "\"x\" is given twice"},
      {"a.json", "{\"x\": " + std::string(100000, '['), "nested more than 32 deep"},
      {"a.npy", "not an array", "not a .npy array"},
      {"a.npy", npy_file("(10000000,)", 4), "needs 40000000 bytes, and has 4"},
      {"a.npy", npy_file("(1000000, 1000000)", 4), "MiB of memory"},
      {"a.npy", npy_file("(4294967296, 4294967296)", 0), "more than 2^40 elements"},
      {"a.npy", npy_file("(-1,)", 0), "not a list of sizes"},
      {"a.npy", npy_file("(1,)", 8), "more bytes follow"},
      {"a.safetensors", std::string(8, '\xff') + "{}", "the header needs 18446744073709551615 bytes"},
      {"a.safetensors", safetensors_file("{\"w\":" + two + "}", 4), "cut short: \"w\" ends at byte 8"},
      {"a.safetensors", safetensors_file("{\"w\":" + two + "}", 9), "1 bytes follow"},
      {"a.safetensors", safetensors_file("{\"v\":" + two + ",\"w\":" + two + "}", 8), "overlaps"},
      {"a.safetensors", safetensors_file(R"({"w":{"dtype":"F32","shape":[9],"data_offsets":[0,4]}})", 4),
       "\"w\": the shape [9] needs 36 bytes"},
      {"a.safetensors", safetensors_file(R"({"w":{"dtype":"F8_E5M2","shape":[],"data_offsets":[0,1]}})", 1),
       "\"F8_E5M2\" is not supported"},
      {"a.safetensors", safetensors_file(R"({"__metadata__":{"a":1}})", 0), "not all strings"},
  };
  const Scratch scratch;
  for (const Fault& fault : faults)
    CHECK_REFUSED(load_arrays(scratch.write(fault.file, fault.contents)), fault.message);
}

}  // namespace
}  // namespace settle::data::testing
