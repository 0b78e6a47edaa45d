// IDX folders, the built-in data, and binding arrays to inputs.
#include "runtime/data/dataset.h"

#include <fmt/core.h>
#include <zlib.h>

#include "runtime/data/file.h"
#include "tests/data/support.h"

namespace settle::data::testing {
namespace {

std::string idx_file(const Shape& shape, const std::string& bytes) {
  std::string file{0, 0, 8, static_cast<char>(shape.size())};
  for (const int64_t size : shape) {
    for (const int shift : {24, 16, 8, 0}) file += static_cast<char>(size >> shift);
  }
  return file + bytes;
}

std::string gzipped(const std::string& bytes) {
  const Scratch scratch;
  const std::filesystem::path path = scratch.folder() / "file.gz";
  gzFile file = gzopen(path.c_str(), "wb");
  gzfwrite(bytes.data(), 1, bytes.size(), file);
  gzclose(file);
  return read_file(path);
}

std::string three_images() { return idx_file({3, 1, 2}, {0, '\xff', 51, 102, 1, 2}); }
std::string three_labels() { return idx_file({3}, {2, 0, 1}); }
std::vector<InputSpec> image_and_label() { return {{"image", {2}}, {"label", {3}}}; }

void write_training_files(const Scratch& scratch, const std::string& folder = "") {
  scratch.write(folder + "train-images-idx3-ubyte", three_images());
  scratch.write(folder + "train-labels-idx1-ubyte", three_labels());
}

Split load_json(const std::string& text, const std::vector<InputSpec>& inputs,
                const DatasetOptions& options = {}) {
  return load_dataset(Scratch().write("a.json", text), inputs, options).train;
}

TEST_CASE("IDX files are found under their usual names and folders") {
  struct Layout {
    std::string folder, separator, suffix;
  };
  for (const Layout& layout :
       {Layout{"", "-", ""}, {"", ".", ".gz"}, {"raw/", ".", ""}, {"FashionMNIST/raw/", "-", ".gz"}}) {
    const Scratch scratch;
    const auto write = [&](const std::string& stem, const std::string& kind, const std::string& bytes) {
      scratch.write(fmt::format("{}{}{}{}{}", layout.folder, stem, layout.separator, kind, layout.suffix),
                    layout.suffix.empty() ? bytes : gzipped(bytes));
    };
    write("train-images", "idx3-ubyte", three_images());
    write("train-labels", "idx1-ubyte", three_labels());
    write("t10k-images", "idx3-ubyte", idx_file({1, 1, 2}, {'\xff', 0}));
    write("t10k-labels", "idx1-ubyte", idx_file({1}, {1}));
    const Dataset dataset = load_dataset(scratch.folder(), image_and_label(), {.type = RealType::F64});
    CHECK(dataset.train.samples == 3);
    CHECK(dataset.train.arrays.at("image").shape() == Shape{3, 2});
    CHECK(dataset.train.arrays.at("image").values() == Values{0, 1, 0.2, 0.4, 1 / 255.0, 2 / 255.0});
    CHECK(dataset.train.arrays.at("label").values() == Values{0, 0, 1, 1, 0, 0, 0, 1, 0});
    REQUIRE(dataset.test);
    CHECK(dataset.test->arrays.at("image").values() == Values{1, 0});
  }
}

TEST_CASE("chosen classes are renumbered in the order given") {
  const Scratch scratch;
  write_training_files(scratch);
  const auto load = [&](const std::vector<InputSpec>& inputs, const std::vector<int>& classes) {
    return load_dataset(scratch.folder(), inputs, {.classes = classes}).train.arrays;
  };
  CHECK(load({{"label", {2}}}, {1, 2}).at("label").values() == Values{0, 1, 1, 0});
  const Arrays unlabelled = load({{"image", {2}}}, {2});
  CHECK(unlabelled.size() == 1);
  CHECK(unlabelled.at("image").values() == Values{0, 1});
  CHECK_REFUSED(load(image_and_label(), {1, 7}), "no sample has the label 7");
  CHECK_REFUSED(load(image_and_label(), {1, 1}), "class 1 is chosen twice");
  CHECK_REFUSED(load({{"label", {2}}}, {0, 1, 2}),
                "3 classes were chosen, but the input label[2] has room for 2");

  CHECK(load_json(R"({"y": [5, 3, 4]})", {{"y", {2}}}, {.classes = {3, 5}}).arrays.at("y").values() ==
        Values{0, 1, 1, 0});
  CHECK(load_json(R"({"x": [7, 8], "label": [[0, 1], [1, 0]]})", {{"x", {}}}, {.classes = {0}})
            .arrays.at("x")
            .values() == Values{8});
  CHECK_REFUSED(load_json(R"({"label": [[0.5, 0.5]]})", {{"label", {2}}}, {.classes = {0}}), "nor one-hot");
  CHECK_REFUSED(load_json(R"({"x": [1]})", {{"x", {}}}, {.classes = {1}}), "nothing is named \"label\"");
  CHECK_REFUSED(load_json(R"({"x": [1, 1e300], "label": [0, 1]})", {{"x", {}}}, {.classes = {1}}), "row 1 ");
}

TEST_CASE("faulty IDX folders are refused with their cause") {
  struct Fault {
    const char* file;
    std::string contents;
    const char* message;
  };
  const char* images = "train-images-idx3-ubyte";
  const char* labels = "train-labels-idx1-ubyte";
  const std::string compressed = gzipped(three_images());
  std::string damaged = compressed;
  damaged[damaged.size() - 6] ^= 1;
  const std::vector<Fault> faults{
      {images, "<html>", "not an IDX file"},
      {images, "", "cut short"},
      {images, idx_file({60000, 28, 28}, "ab"), "needs 47040000 bytes, and has 2"},
      {images, idx_file({1 << 30, 1 << 30, 1 << 30}, ""), "more than 2^40 elements"},
      {images, three_images() + "x", "more bytes follow"},
      {images, compressed.substr(0, compressed.size() - 4), "cut short"},
      {images, damaged, "damaged"},
      {images, idx_file({3, 1, 1}, "abc"), "class label for the input image[2]"},
      {images, idx_file({3, 2, 2}, "abcdefghijkl"), "has the shape [2, 2], but the input has the shape [2]"},
      {labels, idx_file({2}, {0, 1}), "\"label\" has 2 rows but \"image\" has 3, so row 2 "},
      {labels, idx_file({3}, {0, 3, 1}), "row 1 (counting from 0): \"label\" is 3"},
      {"t10k-labels-idx1-ubyte", three_labels(), "the images for these labels are missing"},
      {"t10k-images-idx3-ubyte", three_images(), "no file of labels"},
  };
  for (const Fault& fault : faults) {
    const Scratch scratch;
    write_training_files(scratch);
    scratch.write(fault.file, fault.contents);
    CHECK_REFUSED(load_dataset(scratch.folder(), image_and_label()), fault.message);
  }

  const Scratch scratch;
  CHECK_REFUSED(load_dataset(scratch.folder(), image_and_label()), "has no train-images-idx3-ubyte");
  CHECK_REFUSED(load_dataset(scratch.folder() / "absent", image_and_label()), "absent: No such file");
  write_training_files(scratch, "MNIST/raw/");
  write_training_files(scratch, "FashionMNIST/raw/");
  CHECK_REFUSED(load_dataset(scratch.folder(), image_and_label()), "several data sets");
}

TEST_CASE("stripes follow their formula") {
  const Dataset dataset = load_dataset("stripes", {{"image", {16}}, {"label", {}}});
  REQUIRE(dataset.test);
  CHECK(dataset.test->arrays.at("label").values() == Values{0, 0, 0, 1, 1, 1, 2, 2, 2, 3, 3, 3});
  const Tensor& images = dataset.train.arrays.at("image");
  CHECK(images.rows(0, 1).values() == Values{1, 1, 1, 1, 0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1});
  CHECK(images.rows(4, 1).values() == Values{0, 1, 0, 0, 1, 0, 0, 1, 0, 0, 1, 0, 0, 1, 0, 0});
  CHECK(images.rows(8, 1).values() == Values{0, 0, 1, 0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0, 1, 0});
  CHECK(images.rows(10, 1).values() == Values{0, 0, 1, 0, 1, 0, 0, 1, 0, 1, 0, 0, 0, 0, 1, 0});
}

TEST_CASE("arrays bind by name, and others are left alone") {
  const Scratch scratch;
  const std::vector<InputSpec> inputs{{"x", {2}}, {"y", {3}}, {"extra", {}, true}};
  const Dataset dataset = load_dataset(fixture("samples.npz"), inputs,
                                       {.test = scratch.write("test.csv", "y,x[0],x[1]\n1,8,9\n")});
  CHECK(dataset.train.arrays.size() == 2);
  CHECK(dataset.train.arrays.at("x").type() == RealType::F32);
  CHECK(dataset.train.arrays.at("x").values() == Values{0.5, 1, 2, 3, 4, 5});
  CHECK(dataset.train.arrays.at("y").values() == Values{0, 0, 1, 1, 0, 0, 0, 1, 0});
  REQUIRE(dataset.test);
  CHECK(dataset.test->arrays.at("y").values() == Values{0, 1, 0});

  const Dataset unnamed = load_dataset(fixture("x.npy"), {{"pattern", {2}}});
  CHECK(unnamed.train.samples == 3);
  CHECK_FALSE(unnamed.test);
  CHECK(load_json(R"({"s": [[1, 0]]})", {{"s", {2, 3}}}).arrays.at("s").values() == Values{0, 1, 0, 1, 0, 0});
}

TEST_CASE("arrays that do not fit their inputs are refused") {
  CHECK_REFUSED(load_json(R"({"a": [1]})", {{"x", {}}}),
                "named \"x\", which is an input; the arrays are \"a\"");
  CHECK_REFUSED(load_json(R"({"x": [1]})", {{"x", {}}, {"X", {}}}), "no array is named \"X\"");
  CHECK_REFUSED(load_json(R"({"Ab": [1], "aB": [2]})", {{"ab", {}}}), "differ only in case");
  CHECK_REFUSED(load_json(R"({"x": 1})", {{"x", {}}}), "needs a first axis");
  CHECK_REFUSED(load_json(R"({"x": []})", {{"x", {}}}), "has no samples");
  CHECK_REFUSED(load_json(R"({"x": [[[1, 2], [3, 4], [5, 6]]]})", {{"x", {2, 3}}}), "has the shape [3, 2]");
  CHECK_REFUSED(load_json(R"({"x": [0, 0.5]})", {{"x", {2}}}), "row 1 (counting from 0): \"x\" is 0.5");
  CHECK_REFUSED(load_json(R"({"x": [0, 1e39]})", {{"x", {}}}), "1e+39, which is too large for f32");
  CHECK_REFUSED(load_dataset(fixture("corners.npz"), {{"halves", {}}}),
                "row 2 (counting from 0): \"halves\" holds -inf");
  CHECK_REFUSED(load_dataset("stripes", {}), "has no input");
}

}  // namespace
}  // namespace settle::data::testing
