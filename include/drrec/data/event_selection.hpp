#pragma once

#include <optional>
#include <string>
#include <vector>

#include "drrec/data/id_map.hpp"
#include "drrec/data/log.hpp"

namespace drrec {

/// The events that match all members that are set. At least one must be.
struct EventSelection {
  std::optional<std::vector<std::string>> users = {};  ///< Those of these users.
  std::optional<std::vector<std::string>> items = {};  ///< Those on these items.
  std::optional<Time> from = {};                       ///< Those at this time or later.
  std::optional<Time> before = {};                     ///< Those before this time.
};

namespace detail {

/// Tests each part of an event against an `EventSelection`.
class Selector {
 public:
  explicit Selector(const EventSelection& selection)
      : users_(set_of(selection.users)),
        items_(set_of(selection.items)),
        from_(selection.from),
        before_(selection.before) {
    require<OptionError>(users_ || items_ || from_ || before_,
                         "say what to forget, with `users`, `item_list`, `from` or `before`");
    require<OptionError>(!from_ || !before_ || *from_ < *before_, "`from` must be earlier than `before`");
  }

  [[nodiscard]] bool user(std::string_view id) const {
    return !users_ || users_->find(plain_id(id)) != no_index;
  }
  [[nodiscard]] bool item(std::string_view id) const {
    return !items_ || items_->find(plain_id(id)) != no_index;
  }

  /// A row with no time is in no span.
  [[nodiscard]] bool time(std::optional<Time> at) const {
    return at ? *at >= from_.value_or(*at) && (!before_ || *at < *before_) : !from_ && !before_;
  }

  /// Whether it selects by nothing else.
  [[nodiscard]] bool whole_users() const { return !items_ && time({}); }
  [[nodiscard]] bool whole_items() const { return !users_ && time({}); }

 private:
  static std::optional<IdMap> set_of(const std::optional<std::vector<std::string>>& ids) {
    if (!ids) return std::nullopt;
    IdMap set;
    for (const std::string& id : *ids) set.add(plain_id(id));
    return set;
  }

  std::optional<IdMap> users_, items_;
  std::optional<Time> from_, before_;
};

}  // namespace detail
}  // namespace drrec
