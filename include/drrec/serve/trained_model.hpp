#pragma once

#include <utility>
#include <vector>

#include "drrec/data/event_weights.hpp"
#include "drrec/data/item_table.hpp"
#include "drrec/forms/detail/check.hpp"

namespace drrec {

/// All that serving and updating need, on the host and in `float`, whatever the model was trained on. Made by
/// `freeze`, `train_model` or `load_model`.
class TrainedModel {
 public:
  Ids ids;                 ///< The ID of each user and each item.
  Csr histories;           ///< Each user's training items, in order.
  Csr also_seen;           ///< More items to leave out of each user's lists: their validation events.
  Csr disliked;            ///< What each user rated too low, which lists never hold. It may have no rows.
  bool keep_seen = false;  ///< Whether lists keep seen items, unless a request says otherwise.

  /// The training events with their repeats, times, weights and types. It has no rows if it would only repeat
  /// `histories`.
  TimedEvents events;
  TimedEvents
      declined;  ///< For a ranker, the rows such as impressions that are no events. It may have no rows.

  /// Each item's number of training events. It counts the users of all ranks, and the members above do not.
  std::vector<Index> item_counts;

  /// If the model has a half-life, the counts with that decay. They rank the items for someone of whom
  /// nothing is known. Otherwise it is empty, and `item_counts` does that. It is not stored.
  std::vector<float> popularity;

  float mean_type_weight = 1;  ///< That of its events. It is not stored, and is not public API.

  std::shared_ptr<const ItemTable> table;  ///< What its items are, or null. The catalogue has all of them.

  /// How its log was read, by the names of `ReadOptions`. It is empty if that is not known.
  NamedValues reading;
  /// The files with no times that it has learned from. This is not public API.
  std::vector<detail::Fingerprint> taken;
  /// For each `Journal` that it has learned from, by the journal's ID, the number of the last event read.
  NamedValues journals;

  NamedValues validation;  ///< What it scored on validation data, such as "ndcg@20". It may be empty.
  NamedValues notes;  ///< Values of your own. The file and an update keep them, and serving ignores them.

  /// An empty model, to assign to.
  TrainedModel() = default;

  /// A model with no data yet. The settings need at least the model's name, under "model".
  TrainedModel(Settings settings, Form form) : settings_(std::move(settings)), form_(std::move(form)) {}

  [[nodiscard]] Index users() const { return histories.rows(); }  ///< Their number.
  [[nodiscard]] Index items() const { return histories.cols(); }  ///< Their number.
  [[nodiscard]] Index dim() const { return form_.dim(); }  ///< The vectors' width, or 0 if there are none.
  [[nodiscard]] const Settings& settings() const { return settings_; }  ///< The model's name and options.
  [[nodiscard]] const Form& form() const { return form_; }              ///< How it scores items.

  /// The items of a user that count as seen: those of the target type if there is one, and otherwise all.
  [[nodiscard]] std::vector<Index> seen_by(Index user) const {
    if (events.types.target == no_index) return {histories.row(user).begin(), histories.row(user).end()};
    std::vector<Index> seen;
    for (Index e = events.items.offsets()[user]; e < events.items.offsets()[user + 1]; ++e) {
      if (events.types.is_target(e)) seen.push_back(events.items.columns()[e]);
    }
    return seen;
  }

  /// Changes an option that only serving reads, such as `popularity_penalty`, in the model and in each of its
  /// parts that has it. Any model with vectors has that one, and so has a blend. A ranker's parts stay as its
  /// network knows them. Returns false if none has.
  DRREC_COLD bool set_option(std::string_view name, const Value& value) {
    bool found = false;
    const auto set_in = [&](Settings& settings, const Form& form) {
      if (!settings.contains(name) && !(name == "popularity_penalty" && form.has_vectors())) return;
      settings.set(name, value);
      found = true;
    };
    set_in(settings_, form_);
    for (FormPart& part : form_.parts) {
      if (!form_.has_network()) set_in(part.settings, *part.form);
    }
    if (!found && name == "popularity_penalty" && !form_.parts.empty()) settings_.set(name, value);
    return found || settings_.contains(name);
  }

 private:
  Settings settings_;
  Form form_;
};

namespace detail {

/// A weight for each entry of a model's histories, as training with these options had them. It is empty if
/// all are 1.
DRREC_COLD inline std::vector<float> history_weights(const TrainedModel& model, EventWeightOptions options,
                                                     const Ranks& ranks = {}) {
  const TimedEvents untimed{model.events.items.rows() > 0 ? Csr() : model.histories};
  const TimedEvents& events = model.events.items.rows() > 0 ? model.events : untimed;
  return model.histories.entries() < events.items.entries() ? pair_weights(events, options, ranks)
                                                            : event_weights(events, options, ranks);
}

/// Counts the items, and finds what is popular now by the shortest half-life of the model's parts.
DRREC_COLD inline void count_items(TrainedModel& model, const Ranks& ranks = {}) {
  double half_life = no_decay;
  for (const FormPart& part : parts_of(model.settings(), model.form()))
    half_life =
        std::min(half_life, part.weight > 0 ? part.settings.number_or("half_life", no_decay) : no_decay);
  model.item_counts = ranks.sums(model.histories.column_counts());
  model.popularity.clear();
  if (const EventTypes& types = model.events.types; !types.weights.empty() && !types.of_event.empty()) {
    require_timed_events(model.events);
    double sum = 0;
    for (const Index type : types.of_event) sum += types.weights[type];
    model.mean_type_weight =
        std::max(static_cast<float>(sum / static_cast<double>(types.of_event.size())), 1e-6F);
  }
  if (half_life == no_decay || !ranks.any(!model.events.times.empty())) return;
  const std::vector<float> weights = history_weights(model, {half_life}, ranks);
  require(std::ssize(weights) == model.histories.entries(),
          "the model's events are not those of its histories");
  model.popularity = column_weights({model.histories, weights}, ranks);
}

/// Checks that the members fit each other, so that serving can trust them.
DRREC_COLD inline void check(const TrainedModel& model) {
  require(model.settings().contains("model"), "the model's settings do not name it");
  require(model.ids.users.size() == model.users() && model.ids.items.size() == model.items(),
          "the model must have one distinct ID for each user and each item");
  require(model.also_seen.rows() == model.users() && model.also_seen.cols() == model.items(),
          "the model's also_seen must have the shape of its histories");
  require_timed_events(model.events);
  require_timed_events(model.declined);
  require((model.events.items.rows() > 0 || model.events.types.names.empty()) &&
              std::ssize(model.declined.types.of_event) == model.declined.items.entries(),
          "the model's types of events do not fit its events");
  for (const Csr* rows : {&model.events.items, &model.disliked, &model.declined.items}) {
    require(rows->rows() == 0 || (rows->rows() == model.users() && rows->cols() == model.items()),
            "the model's events and disliked items must have the shape of its histories");
  }
  require(std::ssize(model.item_counts) == model.items() &&
              (model.popularity.empty() || std::ssize(model.popularity) == model.items()),
          "the model must have a count for each item");
  check(model.form(), model.users(), model.items());
}

}  // namespace detail
}  // namespace drrec
