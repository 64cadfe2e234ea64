#pragma once

#include <nanobind/stl/unique_ptr.h>

#include <memory>
#include <optional>
#include <utility>

#include "commands.hpp"
#include "convert.hpp"
#include "drrec/serve/explainer.hpp"
#include "drrec/serve/recommender.hpp"

/// What the module hands to the package's Python code. It does not change once it is made.
namespace drrec::python {

struct Model {
  explicit Model(TrainedModel trained)
      : recommender(compiled::chosen_build().recommender(std::move(trained))) {}

  [[nodiscard]] const TrainedModel& trained() const { return recommender.model(); }

  Recommender recommender;
  std::optional<Explainer> explainer;  ///< Made on first use, under the GIL.
};

/// Call this without the GIL, since it prepares the model for serving.
inline std::unique_ptr<Model> model_of(TrainedModel trained, const NamedValues& notes = {}) {
  trained.notes.update(notes);
  return std::make_unique<Model>(std::move(trained));
}

/// An array of integers if each ID is written as Python writes one, and `is_text` is false. Else a list of
/// text.
nb::object ids_object(const IdMap& ids, bool is_text);

void bind_model(nb::module_& module);
void bind_commands(nb::module_& module);
void bind_operators(nb::module_& module);
void bind_program(nb::module_& module);

}  // namespace drrec::python
