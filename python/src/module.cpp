// The module drrec._core. It is private: the package's Python code gives it its keywords and docstrings.

#include <array>

#include "objects.hpp"

namespace drrec::python {
namespace {

nb::list describe_models() {
  nb::list all;
  for (const Description& model : compiled::models().all()) {
    nb::dict entry = dict_of({{"name", model.name}, {"title", model.title}, {"help", model.help}});
    nb::list presets, options;
    for (const Preset& preset : model.presets)
      presets.append(dict_of({{"name", preset.name}, {"title", preset.title}, {"help", preset.help}}));
    for (const Option& option : model.all_options())
      options.append(dict_of({{"name", option.name},
                              {"default", option.value},
                              {"accepts", option.accepted()},
                              {"help", option.help},
                              {"is_duration", option.is_duration}}));
    entry["presets"] = presets;
    entry["options"] = options;
    all.append(entry);
  }
  return all;
}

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
                          with_keywords(printable(error.what())).c_str());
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
  module.def("models", describe_models);
  bind_events(module);
  bind_model(module);
  bind_training(module);
  bind_operators(module);
}
