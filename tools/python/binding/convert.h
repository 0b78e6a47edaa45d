// Arrays and errors, on their way between Python and the C++ API.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "tools/api/network.h"

namespace settle::python {

namespace nb = nanobind;

// A mapping from names to anything that NumPy can make an array of.
class ArrayMapping : public nb::mapping {
 public:
  using nb::mapping::mapping;
  static constexpr auto Name = nb::detail::const_name("collections.abc.Mapping[str, numpy.typing.ArrayLike]");
};

// Throws a TypeError for a sequence or an array, which Python takes for a mapping too.
nb::dict to_dict(nb::handle mapping);

// Shares the elements of those that are dense arrays of f32 or f64 already.
Arrays to_arrays(nb::handle mapping);

// Shares the elements.
nb::object to_numpy(const Tensor& tensor);

// Calls `work` while other threads of Python run. Whatever waits for a network's turn has to, since the
// thread that has the turn may need the GIL for a callback.
template <class Work>
auto without_gil(const Work& work) {
  const nb::gil_scoped_release release;
  return work();
}

// Issues a settle.SettleWarning, from any thread.
void warn(const std::string& text);

void translate_errors();
void bind_results(nb::module_& module);
void bind_check_results(nb::module_& module);
void bind_training(nb::class_<Network>& network);

}  // namespace settle::python

// Tensors only leave this way. They come in through to_arrays, whose errors can name the array.
template <>
struct nanobind::detail::type_caster<settle::Tensor> {
  NB_TYPE_CASTER(settle::Tensor, const_name("numpy.typing.NDArray[numpy.floating]"))

  static handle from_cpp(const settle::Tensor& tensor, rv_policy /*policy*/,
                         cleanup_list* /*cleanup*/) noexcept {
    try {
      return settle::python::to_numpy(tensor).release();
    } catch (const std::exception& error) {
      PyErr_SetString(PyExc_MemoryError, error.what());
      return {};
    }
  }
};
