#include "tools/report/pictures.h"

#include <algorithm>
#include <cmath>

namespace settle::report {
namespace {

constexpr int64_t kLeastSide = 4;
constexpr int64_t kLongestSide = 128;
constexpr int64_t kLongestFilter = 16;
constexpr int64_t kMostTiles = 48;

// How far apart a tensor keeps its tiles, and the pixels of each.
struct Strides {
  int64_t tile;
  int64_t pixel;
};

std::vector<int> levels_of(std::vector<double> values) {
  double peak = 0;
  for (double& value : values) {
    if (!std::isfinite(value)) value = 0;
    peak = std::max(peak, std::abs(value));
  }
  std::vector<int> levels(values.size());
  for (size_t i = 0; peak > 0 && i < values.size(); ++i)
    levels[i] = static_cast<int>(std::lround(values[i] / peak * kFullLevel));
  return levels;
}

Gallery cut(const std::string& name, const Tensor& values, int64_t height, int64_t width, Strides strides) {
  const std::vector<int64_t> rows = spread(height, kLongestSide);
  const std::vector<int64_t> columns = spread(width, kLongestSide);
  Gallery gallery{name, std::ssize(rows), std::ssize(columns), values.size() / (height * width), {}};
  for (int64_t tile = 0; tile < std::min(gallery.total, kMostTiles); ++tile) {
    std::vector<double> pixels;
    for (const int64_t row : rows) {
      for (const int64_t column : columns)
        pixels.push_back(values.get(tile * strides.tile + (row * width + column) * strides.pixel));
    }
    gallery.tiles.push_back(levels_of(std::move(pixels)));
  }
  return gallery;
}

std::optional<Retina> as_retina(ir::Array input) {
  const Shape& shape = input->shape;
  if (shape.empty()) return std::nullopt;
  const int64_t side = std::llround(std::sqrt(shape[0]));
  if (shape.size() == 1 && side * side != shape[0]) return std::nullopt;
  const Retina retina = shape.size() == 1 ? Retina{input->name, side, side}
                                          : Retina{input->name, shape[shape.size() - 2], shape.back()};
  return std::min(retina.height, retina.width) >= kLeastSide ? std::optional(retina) : std::nullopt;
}

// Whether the first one or two of some extents hold an image.
bool opens_with(int64_t pixels, int64_t first, int64_t second) {
  return first == pixels || first * second == pixels;
}

}  // namespace

std::vector<int64_t> spread(int64_t count, int64_t most) {
  std::vector<int64_t> places(std::min(count, most));
  const int64_t gaps = std::max<int64_t>(std::ssize(places) - 1, 1);
  for (int64_t i = 0; i < std::ssize(places); ++i) places[i] = i * (count - 1) / gaps;
  return places;
}

std::optional<Retina> find_retina(const derive::Model& model) {
  std::optional<Retina> best;
  for (const ir::Array input : model.inputs) {
    std::optional<Retina> retina = as_retina(input);
    if (retina && retina->input == "image") return retina;
    if (retina && (!best || retina->pixels() > best->pixels())) best = std::move(retina);
  }
  return best;
}

Gallery images_of(const std::string& name, const Tensor& values, int64_t height, int64_t width) {
  return cut(name, values, height, width, {height * width, 1});
}

Gallery matrix_of(const std::string& name, const Tensor& values, int64_t rows) {
  Gallery gallery = images_of(name, values, rows, values.size() / rows);
  gallery.is_image = false;
  return gallery;
}

Gallery weights_of(const std::string& name, const Tensor& weights, const std::optional<Retina>& retina) {
  const Shape& shape = weights.shape();
  if (shape.size() < 2) return matrix_of(name, weights, 1);
  const int64_t last = shape.back();
  const int64_t second_last = shape[shape.size() - 2];
  if (shape.size() > 2 && last == second_last && last > 1 && last <= kLongestFilter)
    return images_of(name, weights, last, last);
  // In a matrix, two axes that happen to multiply to the pixels are no image.
  const bool is_matrix = shape.size() == 2;
  if (retina && opens_with(retina->pixels(), shape[0], is_matrix ? 1 : shape[1]))
    return cut(name, weights, retina->height, retina->width, {1, weights.size() / retina->pixels()});
  if (retina && opens_with(retina->pixels(), last, is_matrix ? 1 : second_last))
    return images_of(name, weights, retina->height, retina->width);
  return matrix_of(name, weights, weights.size() / last);
}

}  // namespace settle::report
