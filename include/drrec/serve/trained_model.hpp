#pragma once

#include <utility>
#include <vector>

#include "drrec/data/id_map.hpp"
#include "drrec/data/log.hpp"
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

  /// The training events with their repeats, times and weights. It has no rows if it would only repeat
  /// `histories`.
  TimedEvents events;

  /// Each item's number of training events. It counts the users of all ranks, and the members above do not.
  std::vector<Index> item_counts;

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

  /// Changes an option that only serving reads, such as `popularity_penalty`, in the model and in each of its
  /// parts that has it. Any model with vectors has that one. Returns false if none has.
  DRREC_COLD bool set_option(std::string_view name, const Value& value) {
    bool found = false;
    const auto set_in = [&](Settings& settings, const Form& form) {
      if (!settings.contains(name) && !(name == "popularity_penalty" && form.has_vectors())) return;
      settings.set(name, value);
      found = true;
    };
    set_in(settings_, form_);
    for (FormPart& part : form_.parts) set_in(part.settings, *part.form);
    return found;
  }

 private:
  Settings settings_;
  Form form_;
};

namespace detail {

/// Checks that the members fit each other, so that serving can trust them.
DRREC_COLD inline void check(const TrainedModel& model) {
  require(model.settings().contains("model"), "the model's settings do not name it");
  require(model.ids.users.size() == model.users() && model.ids.items.size() == model.items(),
          "the model must have one distinct ID for each user and each item");
  require(model.also_seen.rows() == model.users() && model.also_seen.cols() == model.items(),
          "the model's also_seen must have the shape of its histories");
  require_timed_events(model.events);
  for (const Csr* rows : {&model.events.items, &model.disliked}) {
    require(rows->rows() == 0 || (rows->rows() == model.users() && rows->cols() == model.items()),
            "the model's events and disliked items must have the shape of its histories");
  }
  require(std::ssize(model.item_counts) == model.items(), "the model must have a count for each item");
  check(model.form(), model.users(), model.items());
}

}  // namespace detail
}  // namespace drrec
