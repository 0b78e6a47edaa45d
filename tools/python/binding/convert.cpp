#include "tools/python/binding/convert.h"

#include <nanobind/ndarray.h>

#include <cstring>

namespace settle::python {
namespace {

using Dense = nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu>;

std::optional<Tensor> share(nb::handle values) {
  Dense array;
  // A subclass, such as a masked array, may mean more than its elements say.
  if (std::strcmp(Py_TYPE(values.ptr())->tp_name, "numpy.ndarray") != 0 ||
      !nb::try_cast(values, array, false))
    return std::nullopt;
  const bool is_single = array.dtype() == nb::dtype<float>();
  if (!is_single && array.dtype() != nb::dtype<double>()) return std::nullopt;
  if (reinterpret_cast<uintptr_t>(array.data()) % array.itemsize() != 0) return std::nullopt;
  return Tensor::wrap({array.shape_ptr(), array.shape_ptr() + array.ndim()},
                      is_single ? RealType::F32 : RealType::F64, const_cast<void*>(array.data()),
                      std::make_shared<Dense>(array));
}

// A message may quote a file that is not UTF-8.
nb::object decoded(std::string_view text) {
  if (text.ends_with('\n')) text.remove_suffix(1);
  return nb::bytes(text.data(), text.size()).attr("decode")("utf-8", "replace");
}

nb::object error_class(const char* name) { return nb::module_::import_("settle.errors").attr(name); }

void set_error(const char* name, const std::exception& error) {
  PyErr_SetObject(error_class(name).ptr(), decoded(error.what()).ptr());
}

}  // namespace

nb::dict to_dict(nb::handle mapping) {
  if (nb::isinstance<nb::dict>(mapping)) return nb::borrow<nb::dict>(mapping);
  if (!nb::hasattr(mapping, "keys"))
    throw nb::type_error("give the values in a mapping from their names, such as {'image': array}");
  return nb::cast<nb::dict>(nb::builtins()["dict"](mapping));
}

Arrays to_arrays(nb::handle mapping) {
  Arrays arrays;
  for (const auto [name, values] : to_dict(mapping)) {
    if (!nb::isinstance<nb::str>(name)) throw nb::type_error("the name of an array must be a string");
    std::optional<Tensor> tensor = share(values);
    if (!tensor) tensor = share(nb::module_::import_("settle._arrays").attr("as_real")(name, values));
    arrays.emplace(nb::cast<std::string>(name), std::move(tensor).value());
  }
  return arrays;
}

nb::object to_numpy(const Tensor& tensor) {
  using Storage = std::shared_ptr<void>;
  const nb::capsule owner(new Storage(tensor.storage()),
                          [](void* storage) noexcept { delete static_cast<Storage*>(storage); });
  const std::vector<size_t> shape(tensor.shape().begin(), tensor.shape().end());
  const auto type = tensor.type() == RealType::F32 ? nb::dtype<float>() : nb::dtype<double>();
  return nb::ndarray<nb::numpy>(tensor.storage().get(), shape.size(), shape.data(), owner, nullptr, type)
      .cast();
}

void warn(const std::string& text) {
  const nb::gil_scoped_acquire acquire;
  nb::module_::import_("warnings").attr("warn")(decoded(text), error_class("SettleWarning"));
}

void translate_errors() {
  nb::register_exception_translator([](const std::exception_ptr& thrown, void* /*payload*/) {
    try {
      std::rethrow_exception(thrown);
    } catch (const CompileError& error) {
      set_error("CompileError", error);
    } catch (const ConvergenceError& error) {
      set_error("ConvergenceError", error);
    } catch (const DataError& error) {
      set_error("DataError", error);
    } catch (const UsageError& error) {
      set_error("UsageError", error);
    }
  });
}

}  // namespace settle::python
