// The module drrec._core. It is private: the package's Python code gives it its keywords and docstrings.

#include <array>

#include "objects.hpp"

namespace drrec::python {
namespace {

template <std::derived_from<Error> E>
nb::handle add_error(nb::module_& module, const char* name, const char* help, nb::handle base) {
  nb::object type =
      checked(PyErr_NewExceptionWithDoc(sentence("drrec.", name).c_str(), help, base.ptr(), nullptr));
  module.attr(name) = type;
  nb::register_exception_translator(
      [](const std::exception_ptr& thrown, void* python_type) {
        try {
          std::rethrow_exception(thrown);
        } catch (const E& error) {
          PyErr_SetString(static_cast<PyObject*>(python_type),
                          workflow::respelled(printable(error.what()), keyword_with).c_str());
        }
      },
      type.inc_ref().ptr());
  return type;
}

}  // namespace
}  // namespace drrec::python

NB_MODULE(_core, module) {  // NOLINT(performance-unnecessary-value-param): the macro declares the parameter
  using namespace drrec;
  using namespace drrec::python;
  nb::set_leak_warnings(false);  // Notebooks and typing's caches hold objects past the interpreter's end.
  const nb::handle error = add_error<Error>(module, "Error", "Bad data, or a failed run.", PyExc_ValueError);
  add_error<OptionError>(module, "OptionError", "A keyword has a value that it does not accept.", error);
  module.attr("version") = DRREC_VERSION;
  module.attr("simd") =
      std::array{"baseline", "avx2", "avx512"}.at(static_cast<std::size_t>(compiled::chosen_simd()));
  module.def("models", [] {
    nb::list all;
    for (const Description& model : compiled::models().all())
      all.append(object_of(workflow::summary_of(model)));
    return all;
  });
  bind_model(module);
  bind_commands(module);
  bind_operators(module);
  bind_program(module);
}
