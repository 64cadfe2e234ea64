#pragma once

#include <concepts>
#include <string>
#include <vector>

#include "drrec/serve/trained_model.hpp"

namespace drrec {

/// What `freeze` keeps beside the model.
struct FreezeOptions {
  const Ids* ids = nullptr;            ///< It may hold later IDs too. Null: the IDs are the numbers, as text.
  const Csr* validation = nullptr;     ///< Events that count as seen.
  bool keep_seen = false;              ///< Whether lists keep seen items.
  const TimedEvents* timed = nullptr;  ///< The events with their repeats, times and weights.
  const Csr* disliked = nullptr;       ///< The log's.
  Ranks ranks = {};                    ///< Those that divide the users.
  std::shared_ptr<const ItemTable> table = {};  ///< What the items are, for their names and for updates.
  const TimedEvents* declined = nullptr;        ///< The rows that are no events, which only a ranker keeps.
};

namespace detail {

DRREC_COLD inline IdMap first_ids(const IdMap* all, Index count) {
  require(all == nullptr || all->size() >= count,
          "freeze: there are fewer IDs than the model has users or items");
  IdMap ids;
  for (Index n = 0; n < count; ++n) ids.add(all != nullptr ? std::string(all->id(n)) : std::to_string(n));
  return ids;
}

/// Each user's entries in all of `sources` that are not null, cut to the users and the items of `events`.
DRREC_COLD inline Csr cut_to(const Csr& events, std::initializer_list<const Csr*> sources) {
  Csr cut(events.cols());
  std::vector<Index> row;
  for (Index user = 0; user < events.rows(); ++user) {
    row.clear();
    for (const Csr* rows : sources) {
      if (rows == nullptr || user >= rows->rows()) continue;
      std::ranges::copy_if(rows->row(user), std::back_inserter(row),
                           [&](Index item) { return item < events.cols(); });
    }
    cut.push_row(row);
  }
  return cut;
}

template <class M>
concept FreezesAlone = requires(M& model, const Csr& events) {
  { model.freeze() } -> std::same_as<Form>;
  { model.settings() } -> std::same_as<Settings>;
  model.was_trained_on(events);
  model.is_trained();
};

}  // namespace detail

/// Makes any model ready to serve and to save, from its settings, its form and the `events` that it was
/// trained on. The settings need at least the model's name, under "model".
DRREC_COLD inline TrainedModel freeze(const Settings& settings, const Form& form, const Csr& events,
                                      const FreezeOptions& with = {}) {
  TrainedModel model(settings, form);
  model.ids.users = detail::first_ids(with.ids != nullptr ? &with.ids->users : nullptr, events.rows());
  model.ids.items = detail::first_ids(with.ids != nullptr ? &with.ids->items : nullptr, events.cols());
  model.histories = events;

  model.also_seen = detail::cut_to(events, {with.validation});
  model.keep_seen = with.keep_seen;
  model.table = with.table;
  if (const TimedEvents* all = with.timed) {
    if (!all->times.empty() || !all->weights.empty() || !all->types.of_event.empty() ||
        all->items.entries() != events.entries())
      model.events = *all;
  }
  if (with.declined != nullptr && with.declined->items.entries() > 0 && form.has_network()) {
    model.declined = *with.declined;
    model.declined.items =
        detail::cut_to(events, {&with.declined->items});  // It may have fewer users and items.
  }
  if (with.disliked != nullptr && with.disliked->entries() > 0)
    model.disliked = detail::cut_to(events, {with.disliked});
  detail::count_items(model, with.ranks);
  detail::check(model);
  return model;
}

/// The same for a `DrGnn`, a `Desmil` or a `Popularity` that you have made yourself. Other events than its
/// own would change its scores, and are refused. So is a model that is untrained.
template <class M>
requires detail::FreezesAlone<M> TrainedModel freeze(M&& model, const Csr& events,
                                                     const FreezeOptions& with = {}) {
  const Csr own = requires {
    model.ignores_repeats;
  }
  ? events.without_repeats() : events;
  detail::require(model.is_trained(),
                  "freeze: the model is untrained, or its training diverged at once; fit it, with a lower "
                  "`lr` if it did");
  detail::require(
      model.was_trained_on(own),
      "freeze: these are not the events that the model was trained on; pass more as `validation`");
  return freeze(model.settings(), model.freeze(), own, with);
}

}  // namespace drrec
