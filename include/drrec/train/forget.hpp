#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "drrec/data/detail/new_events.hpp"
#include "drrec/data/event_selection.hpp"
#include "drrec/train/detail/refit.hpp"

namespace drrec {

/// What `forget` returns.
struct ForgetResult {
  TrainedModel model;  ///< Ready to serve and to save. Its validation metrics are still the old model's.
  Index events = 0;    ///< Those that were removed.
  /// The number of users that it no longer has.
  Index users = 0, items = 0;  ///< `items` is the same for items.
};

namespace detail {

/// The users or the items that stay.
struct Survivors {
  std::vector<Index> old = {};      ///< The old number of each.
  std::vector<Index> numbers = {};  ///< The new number of each old one, or `no_index`.
  IdMap ids = {};

  DRREC_COLD static Survivors among(const IdMap& all, const std::function<bool(Index)>& stays) {
    Survivors kept;
    for (Index n = 0; n < all.size(); ++n) {
      kept.numbers.push_back(stays(n) ? kept.ids.add(all.id(n)) : no_index);
      if (kept.numbers.back() != no_index) kept.old.push_back(n);
    }
    return kept;
  }
};

/// One call of `forget`.
class Forgetting {
 public:
  Forgetting(const TrainedModel& model, const EventSelection& selection)
      : model_(model), matches_(selection) {
    check(model);
    require<OptionError>(!model.events.times.empty() || !(selection.from || selection.before),
                         "this model holds no times, so `from` and `before` cannot select its events");
    for (Index user = 0; user < model.users(); ++user)
      is_user_.push_back(matches_.user(model.ids.users.id(user)));
    for (Index item = 0; item < model.items(); ++item)
      is_item_.push_back(matches_.item(model.ids.items.id(item)));
  }

  DRREC_COLD ForgetResult run(const Trainer& trainer, const std::function<void(double)>& on_progress) {
    const TimedEvents all = events_of(model_), left = unselected(all);
    const std::vector<Index> has = left.items.column_counts();
    users_ = Survivors::among(model_.ids.users, [&](Index user) {
      if (!all.items.row(user).empty()) return !left.items.row(user).empty();
      // One with no event stays only for what else the model knows of them.
      const bool is_known = !model_.also_seen.row(user).empty() ||
                            (model_.disliked.rows() > 0 && !model_.disliked.row(user).empty());
      return is_known && !(is_user_[user] && matches_.whole_users());
    });
    items_ = Survivors::among(model_.ids.items, [&](Index item) {
      const bool is_listed =
          model_.table && model_.table->items().match(model_.ids.items.id(item)) != no_index;
      return has[item] > 0 || (is_listed && !(is_item_[item] && matches_.whole_items()));
    });
    const TimedEvents events = renumbered(left), declined = renumbered(unselected(model_.declined));
    const Csr also_seen = renumbered(unselected({model_.also_seen})).items,
              disliked = renumbered(unselected({model_.disliked})).items;
    ForgetResult result{model_, all.items.entries() - events.items.entries(),
                        model_.users() - users_.ids.size(), model_.items() - items_.ids.size()};
    if (result.events + result.users + result.items == 0 &&
        also_seen.entries() == model_.also_seen.entries() &&
        disliked.entries() == model_.disliked.entries() &&
        declined.items.entries() == model_.declined.items.entries())
      return result;
    require(events.items.entries() > 0,
            "this would remove every event of the model; check the selection, or delete the file");
    const Ids ids{users_.ids, items_.ids};
    const Refit refit(trainer, model_,
                      {.ids = &ids,
                       .validation = &also_seen,
                       .timed = &events,
                       .disliked = &disliked,
                       .table = table(),
                       .declined = &declined},
                      on_progress);
    result.model =
        refit.model([&](const Description& description, const Settings& settings, const Form& form) {
          const Form start = cut(form);
          // A fit of no epochs computes the served vectors from the graph that is left.
          return description.can_start_warm ? refit.trained(settings, 0, &start) : start;
        });
    // An encoder may have arrays that `cut` does not know to be the items'. Loading it checks their shapes.
    static_cast<void>(trainer.serve(result.model));
    return result;
  }

 private:
  [[nodiscard]] TimedEvents unselected(const TimedEvents& events) const {
    return events_where(events, [&](Index user, Index e) {
      return !is_user_[user] || !is_item_[events.items.columns()[e]] ||
             !matches_.time(events.times.empty() ? std::nullopt : std::optional(events.times[e]));
    });
  }

  [[nodiscard]] DRREC_COLD TimedEvents renumbered(const TimedEvents& events) const {
    if (events.items.rows() == 0) return {};
    TimedEvents kept = events_where(events, [&](Index user, Index e) {
      return users_.numbers[user] != no_index && items_.numbers[events.items.columns()[e]] != no_index;
    });
    Csr rows(items_.ids.size());
    std::vector<Index> row;
    for (const Index user : users_.old) {
      for (const Index item : kept.items.row(user)) row.push_back(items_.numbers[item]);
      rows.push_row(std::exchange(row, {}));
    }
    kept.items = std::move(rows);
    return kept;
  }

  /// The form with only the survivors' rows of each array whose name starts with user_ or item_.
  [[nodiscard]] DRREC_COLD Form cut(const Form& form) const {
    Form less = form;
    for (Tensor tensor : form.tensors.all()) {
      const Survivors& kept = tensor.name.starts_with("user_") ? users_ : items_;
      if (!(tensor.name.starts_with("user_") || tensor.name.starts_with("item_")) || tensor.shape.empty() ||
          tensor.shape[0] != std::ssize(kept.numbers))
        continue;
      const std::size_t width = tensor.bytes.size() / kept.numbers.size();
      const auto bytes = std::make_shared<std::vector<char>>(kept.old.size() * width);
      for (std::size_t n = 0; n < kept.old.size(); ++n)
        tensor.bytes.copy(bytes->data() + n * width, width, kept.old[n] * width);
      tensor.shape[0] = std::ssize(kept.old);
      less.tensors.put({tensor.name, tensor.dtype, tensor.shape, {bytes->data(), bytes->size()}, bytes});
    }
    return less;
  }

  /// The tokens keep their numbers, since trained rows go by those.
  [[nodiscard]] DRREC_COLD std::shared_ptr<const ItemTable> table() const {
    if (!model_.table || items_.ids.size() == model_.items()) return model_.table;
    const ItemTable& old = *model_.table;
    const Survivors kept = Survivors::among(
        old.items(), [&](Index row) { return items_.ids.match(old.items().id(row)) != no_index; });
    std::vector<ItemColumn> columns = old.columns();
    for (ItemColumn& column : columns) {
      const std::vector<std::string> cells = std::exchange(column.cells, {});
      for (Size n = 0; column.kind != ColumnKind::none && n < std::ssize(kept.old); ++n)
        column.cells.push_back(cells[kept.old[n]]);
    }
    Csr rows(old.rows().cols());
    for (const Index row : kept.old) rows.push_row(old.rows().row(row));
    return std::make_shared<ItemTable>(std::move(columns), old.tokens(), std::move(rows));
  }

  const TrainedModel& model_;
  Selector matches_;
  std::vector<bool> is_user_, is_item_;
  Survivors users_, items_;
};

}  // namespace detail

/// The model without the selected events. Users and items that lose their last event go too, unless an item
/// is in the model's table and is not selected as a whole. A model with no epochs is fitted again. Any other
/// loses those users' and items' rows, and keeps its other trained weights. `on_progress` is as in
/// `UpdateOptions`.
inline ForgetResult forget(const Trainer& trainer, const TrainedModel& model, const EventSelection& selection,
                           const std::function<void(double)>& on_progress = {}) {
  return detail::Forgetting(model, selection).run(trainer, on_progress);
}

}  // namespace drrec
