// Arrays as small images.
#pragma once

#include "compiler/derive/model.h"
#include "tools/api/results.h"

namespace settle::report {

// Tiles of one size. Each is scaled by its own greatest magnitude, to run from -kFullLevel to kFullLevel.
struct Gallery {
  std::string name;
  int64_t height = 0;
  int64_t width = 0;
  int64_t total = 0;                    // the tiles that there are, of which the first are shown
  std::vector<std::vector<int>> tiles;  // row by row. What is not finite is 0
  bool is_image = true;                 // not a matrix, whose tile may be stretched
};

inline constexpr int kFullLevel = 99;

// The input that is taken for an image: its last two axes, or its only one if that is a square.
struct Retina {
  std::string input;
  int64_t height = 0;
  int64_t width = 0;
  int64_t pixels() const { return height * width; }
};

// The input named `image` if it could be one, or else the largest that could.
std::optional<Retina> find_retina(const derive::Model& model);

// `values` are one image after another.
Gallery images_of(const std::string& name, const Tensor& values, int64_t height, int64_t width);

// One tile of `rows` rows, which leaves out rows and columns evenly if there are many.
Gallery matrix_of(const std::string& name, const Tensor& values, int64_t rows);

// Receptive fields if its first or last axes are the retina's, filters if it has them, and else a matrix.
Gallery weights_of(const std::string& name, const Tensor& weights, const std::optional<Retina>& retina);

// Up to `most` of 0..count-1, evenly spread, with the first and the last.
std::vector<int64_t> spread(int64_t count, int64_t most);

}  // namespace settle::report
