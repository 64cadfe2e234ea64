#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <utility>
#include <vector>

#include "drrec/data/id_map.hpp"
#include "drrec/data/log.hpp"
#include "drrec/models/model_options.hpp"
#include "drrec/models/popularity.hpp"

namespace drrec {

/// All that serving needs, on the host and in `float`, whatever the model was trained on. Made by `freeze`,
/// `train_model` or `load_model`.
///
/// `settings()` and `form()` describe any model. DR-GNN, DESMIL and popularity keep theirs in `options` and
/// the three arrays. For any other model `is_typed()` is false. Those four members then describe a blend's
/// part with vectors, if that is DR-GNN or DESMIL, and are otherwise not used.
struct TrainedModel {
  ModelOptions options;
  Ids ids;
  Csr histories;           ///< Each user's training items, in order.
  Csr also_seen;           ///< More items to leave out of each user's lists: their validation events.
  bool keep_seen = false;  ///< Whether lists keep seen items, unless a request says otherwise.

  std::vector<float> served = {};     ///< Graph models: the users' propagated vectors, then the items'.
  std::vector<float> table = {};      ///< Layer 0. Graph models: users, then items. Sequence models: items.
  std::vector<float> attention = {};  ///< Sequence models: the parameters of the `InterestExtractor`.

  Settings other_settings = {};  ///< Not public API: use `settings()`.
  Form other_form = {};          ///< Not public API: use `form()`.

  /// The training events with their repeats, times and weights. It has no rows if `histories` says it all.
  TimedEvents events = {};

  /// What it scored on validation data, such as "ndcg@20". Empty if it was not validated.
  NamedValues validation = {};

  /// The items that each user rated too low. Their lists never hold them. It has no rows if there are none.
  Csr disliked = {};

  /// Values of your own. The file and an update keep them, and serving ignores them.
  NamedValues notes = {};

  /// If several ranks trained the model, this one has its own users alone, and here the items' counts over
  /// all ranks. This is not public API.
  std::vector<Index> all_item_counts = {};

  [[nodiscard]] Index users() const { return histories.rows(); }
  [[nodiscard]] Index items() const { return histories.cols(); }
  [[nodiscard]] bool is_typed() const { return !other_settings.contains("model"); }

  /// The vectors' width, or 0 if the model has none.
  [[nodiscard]] Index dim() const {
    const auto typed = static_cast<Index>(detail::settings_of(options).number_or("dim", 0));
    return typed > 0 ? typed : other_form.dim();
  }

  [[nodiscard]] DRREC_COLD Settings settings() const {
    Settings all = is_typed() ? detail::settings_of(options) : Settings();
    all.update(other_settings);
    return all;
  }

  /// Replaces the settings. On a trained model, change only those that serving reads, such as
  /// `popularity_penalty`.
  DRREC_COLD void set_settings(const Settings& settings) {
    const std::optional<ModelOptions> typed = detail::typed_options(settings);
    if (typed) options = *typed;
    const Settings in_options = typed ? detail::settings_of(*typed) : Settings();
    other_settings = {};
    for (const auto& [name, value] : settings) {
      if (!in_options.contains(name)) other_settings.set(name, value);
    }
  }

  /// It may refer to this model's arrays, and is valid while they are.
  [[nodiscard]] DRREC_COLD Form form() const {
    Form all = other_form;
    if (is_typed()) return with_arrays(all);
    if (const Index n = typed_part(all); n != no_index) {
      all.parts[n].settings.update(detail::settings_of(options));
      all.parts[n].form = std::make_shared<Form>(with_arrays(*all.parts[n].form));
    }
    return all;
  }

  /// Replaces the form. Set the settings and the histories first.
  DRREC_COLD void set_form(const Form& form) {
    const Index n = typed_part(form);
    if (!is_typed())
      options = (n != no_index ? detail::typed_options(form.parts[n].settings) : std::nullopt)
                    .value_or(PopularityOptions{});
    other_form = form;
    Form rest = fill_arrays(n != no_index ? *form.parts[n].form : form);
    if (n != no_index) {
      other_form.parts[n].form = std::make_shared<Form>(std::move(rest));
    } else {
      other_form = std::move(rest);
    }
  }

 private:
  static Index typed_part(const Form& form) {
    const Index n = form.vector_part();
    return n != no_index && detail::typed_options(form.parts[n].settings) ? n : no_index;
  }

  /// The form that `options` describes, with the three arrays and the tensors of `rest`.
  [[nodiscard]] DRREC_COLD Form with_arrays(const Form& rest) const {
    detail::TypedLayout layout = detail::layout_of(options, users(), items());
    std::array<Span<const float>, 3> unused{served, table, attention};
    for (const detail::TypedPart& part : layout.parts) {
      Span<const float>& array = unused.at(static_cast<std::size_t>(part.array));
      const Size count = part.rows * part.cols;
      detail::require(count <= array.size(), "the model's arrays are too short for its ", part.name);
      layout.form.tensors.refer(part.name, array.subspan(0, count), {part.rows, part.cols});
      array = array.subspan(count, array.size() - count);
    }
    detail::require(unused[0].empty() && unused[1].empty() && unused[2].empty(),
                    "the model's arrays are longer than its options say");
    for (const detail::Tensor& tensor : rest.tensors.all()) layout.form.tensors.put(tensor);
    return std::move(layout.form);
  }

  /// Copies the tensors that `options` calls for into the three arrays, and returns the form without them.
  DRREC_COLD Form fill_arrays(Form form) {
    std::array<std::vector<float>, 3> arrays;
    for (const detail::TypedPart& part : detail::layout_of(options, users(), items()).parts) {
      const Span<const float> values = form.tensors.get<float>(part.name, {part.rows, part.cols});
      std::vector<float>& array = arrays.at(static_cast<std::size_t>(part.array));
      array.insert(array.end(), values.begin(), values.end());
      form.tensors.remove(part.name);
    }
    served = std::move(arrays[0]);
    table = std::move(arrays[1]);
    attention = std::move(arrays[2]);
    return form;
  }
};

/// What `freeze` keeps beside the model.
struct FreezeOptions {
  const Ids* ids = nullptr;         ///< It may hold later IDs too. Null: the IDs are the numbers, as text.
  const Csr* validation = nullptr;  ///< Events that count as seen.
  bool keep_seen = false;
  const TimedEvents* timed = nullptr;  ///< The events with their repeats, times and weights.
  const Csr* disliked = nullptr;       ///< The log's.
};

namespace detail {

inline IdMap first_ids(const IdMap* all, Index count) {
  require(all == nullptr || all->size() >= count,
          "freeze: there are fewer IDs than the model has users or items");
  IdMap ids;
  for (Index n = 0; n < count; ++n) ids.add(all != nullptr ? std::string(all->id(n)) : std::to_string(n));
  return ids;
}

/// The part of `rows` that lies within the users and the items of `events`, in that shape.
inline Csr cut_to(const Csr& events, const Csr* rows) {
  Csr cut(events.cols());
  std::vector<Index> row;
  for (Index user = 0; user < events.rows(); ++user) {
    row.clear();
    if (rows != nullptr && user < rows->rows()) {
      for (const Index item : rows->row(user)) {
        if (item < events.cols()) row.push_back(item);
      }
    }
    cut.push_row(row);
  }
  return cut;
}

inline TrainedModel frozen_data(const ModelOptions& options, const Csr& events, const FreezeOptions& with) {
  TrainedModel model{options, {}, events, cut_to(events, with.validation), with.keep_seen};
  model.ids.users = first_ids(with.ids != nullptr ? &with.ids->users : nullptr, events.rows());
  model.ids.items = first_ids(with.ids != nullptr ? &with.ids->items : nullptr, events.cols());
  if (const TimedEvents* all = with.timed) {
    if (!all->times.empty() || !all->weights.empty() || all->items.entries() != events.entries())
      model.events = *all;
  }
  if (with.disliked != nullptr && with.disliked->entries() > 0)
    model.disliked = cut_to(events, with.disliked);
  return model;
}

/// Checks that the parts fit each other, so that serving can trust them. Returns the model's form.
DRREC_COLD inline Form checked_form(const TrainedModel& model) {
  require(model.ids.users.size() == model.users() && model.ids.items.size() == model.items(),
          "the model must have one distinct ID for each user and each item");
  require(model.also_seen.rows() == model.users() && model.also_seen.cols() == model.items(),
          "the model's also_seen must have the shape of its histories");
  require_timed_events(model.events);
  for (const Csr* rows : {&model.events.items, &model.disliked}) {
    require(rows->rows() == 0 || (rows->rows() == model.users() && rows->cols() == model.items()),
            "the model's events and disliked items must have the shape of its histories");
  }
  Form form = model.form();
  check(form, model.users(), model.items());
  return form;
}

template <Backend B, std::floating_point T>
std::vector<float> floats_of(B& backend, const T* values, Size count) {
  const std::vector<T> host = to_host(backend, SpanOn<const T, B>(values, count));
  return {host.begin(), host.end()};
}

template <class M>
concept GraphModel = requires(M& model) {
  { model.options() } -> std::convertible_to<DrGnnOptions>;
  model.graph().edges();
  model.table().data();
  model.embeddings().data();
};

template <class M>
concept SequenceModel = requires(M& model) {
  { model.options() } -> std::convertible_to<DesmilOptions>;
  model.table().data();
  model.attention().data();
};

/// The events give the counts behind popular items, folding in and the penalty, so other events would change
/// the scores.
inline void require_own_events(bool own) {
  require(own, "freeze: these are not the events that the model was trained on; pass more as `validation`");
}

}  // namespace detail

/// Makes any model ready to serve and to save, from its settings, its form and the `events` that it was
/// trained on. The settings need at least the model's name, under "model".
DRREC_COLD inline TrainedModel freeze(const Settings& settings, const Form& form, const Csr& events,
                                      const FreezeOptions& with = {}) {
  TrainedModel frozen = detail::frozen_data({}, events, with);
  frozen.set_settings(settings);
  frozen.set_form(form);
  detail::checked_form(frozen);
  return frozen;
}

/// Copies what serving needs from a model and the `events` that it was trained on.
template <detail::GraphModel M>
TrainedModel freeze(M& model, const Csr& events, const FreezeOptions& with = {}) {
  TrainedModel frozen = detail::frozen_data(model.options(), events.without_repeats(), with);
  detail::require_own_events(frozen.users() == model.graph().users() &&
                             frozen.histories.entries() == model.graph().edges());
  const Size size = Size{model.table().rows()} * model.table().cols();
  frozen.served = detail::floats_of(model.backend(), model.embeddings().data(), size);
  frozen.table = detail::floats_of(model.backend(), model.table().data(), size);
  if constexpr (requires { model.graph().data().item_weights; }) {
    if (const auto& weights = model.graph().data().item_weights; !weights.empty())
      frozen.other_form.tensors.add("item_weights", weights);
  }
  detail::checked_form(frozen);
  return frozen;
}

template <detail::SequenceModel M>
TrainedModel freeze(M& model, const Csr& events, const FreezeOptions& with = {}) {
  TrainedModel frozen = detail::frozen_data(model.options(), events, with);
  const Size size = Size{model.table().rows()} * model.table().cols();
  frozen.table = detail::floats_of(model.backend(), model.table().data(), size);
  frozen.attention = detail::floats_of(model.backend(), model.attention().data(), model.attention().size());
  detail::checked_form(frozen);
  return frozen;
}

inline TrainedModel freeze(const Popularity& model, const Csr& events, const FreezeOptions& with = {}) {
  detail::require_own_events(std::ranges::equal(model.counts(), events.column_counts()));
  return detail::frozen_data(PopularityOptions{}, events, with);
}

}  // namespace drrec
