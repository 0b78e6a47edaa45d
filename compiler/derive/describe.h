// The text of `settle derive`: a model's equations as a person would write them, in the program's names.
#pragma once

#include <string>
#include <vector>

#include "compiler/derive/model.h"
#include "compiler/derive/notation.h"

namespace settle::derive {

// In LaTeX, these are for maths mode, and need no more than amsmath or KaTeX has.
struct Equation {
  std::string left;
  std::string right;
  std::string relation = "=";  // a tilde for a draw
};

// Titles and notes are plain text in either format, and are not escaped.
struct Section {
  std::string title;
  std::vector<std::string> notes;
  std::vector<Equation> equations;
};

struct PhaseDescription {
  std::string name;
  std::vector<Section> sections;
};

std::vector<PhaseDescription> explain(const Model& model, Format format);

// All of that as one text. In LaTeX it is the body of a document.
std::string describe(const Model& model, Format format);

}  // namespace settle::derive
