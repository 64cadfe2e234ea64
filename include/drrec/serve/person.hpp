#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "drrec/serve/trained_model.hpp"

/// Turns users and histories into `Queries`.
namespace drrec {

/// Whom a query is for: a user of the model, anyone's items, or a user with what they have picked since.
struct Person {
  std::optional<std::string> user = {};   ///< Their ID.
  std::vector<std::string> history = {};  ///< Items that the model does not have for them, oldest first.
  /// Empty, or the type of each of those events. An empty name stands for the type that the model predicts.
  std::vector<std::string> types = {};
};

/// Adds a user of the model to `queries`, with their history.
inline void add_user(Queries& queries, const TrainedModel& model, Index user, bool keep_seen) {
  detail::require(user >= 0 && user < model.users(), "user ", user, " is outside 0 to ", model.users() - 1);
  const Span<const Index> history = model.histories.row(user), more = model.also_seen.row(user);
  std::vector<Index> seen = keep_seen ? std::vector<Index>() : model.seen_by(user);
  if (!keep_seen) seen.insert(seen.end(), more.begin(), more.end());
  if (model.disliked.rows() > 0)
    seen.insert(seen.end(), model.disliked.row(user).begin(), model.disliked.row(user).end());
  queries.add(history.empty() ? no_index : user, history, seen);
}

/// Adds someone who was not in training, with their items, oldest first.
inline void add_history(Queries& queries, Span<const Index> history, bool keep_seen) {
  queries.add(no_index, history, keep_seen ? Span<const Index>() : history);
}

namespace detail {

/// Throws for an unknown user, unless that is `allowed`.
inline Index user_number(const TrainedModel& model, std::string_view id, bool allowed) {
  const Index user = model.ids.users.match(id);
  if (user == no_index && !allowed)
    fail("the model has no user ", shown(id), "; pass their items to `for_history`");
  return user;
}

inline void require_a_type_each(const Person& person) {
  require<OptionError>(person.types.empty() || person.types.size() == person.history.size(),
                       "`types` needs one for each item of `history`");
}

/// One query, and the items that were left out of it because the model does not know them.
struct PersonQuery {
  Queries query;
  std::vector<std::string> unknown_items = {};
};

DRREC_COLD inline PersonQuery query_of(const TrainedModel& model, const Person& person, bool keep_seen,
                                       bool may_be_unknown) {
  require_a_type_each(person);
  PersonQuery made{Queries::over(model.items())};
  Queries& query = made.query;
  const Index user = person.user ? user_number(model, *person.user, may_be_unknown) : no_index;
  user != no_index ? add_user(query, model, user, keep_seen) : add_history(query, {}, true);
  if (person.history.empty()) return made;

  const auto copy = [](const Csr& rows) {
    return std::vector<Index>(rows.columns().begin(), rows.columns().end());
  };
  std::vector<Index> history = copy(query.histories), left_out = copy(query.excluded),
                     types(history.size(), no_index);
  std::vector<float> weights(history.size(), 1);
  const EventTypes& known = model.events.types;
  for (std::size_t n = 0; n < person.history.size(); ++n) {
    const Index item = model.ids.items.match(person.history[n]);
    if (item == no_index) {
      made.unknown_items.push_back(person.history[n]);
      continue;
    }
    const std::string name = person.types.empty() ? "" : type_name(person.types[n]);
    // A type that the model has never seen gets the number after its last.
    const auto type = name.empty()
                          ? known.target
                          : static_cast<Index>(std::find(known.names.begin(), known.names.end(), name) -
                                               known.names.begin());
    history.push_back(item);
    types.push_back(type);
    weights.push_back(
        std::max(type >= 0 && type < std::ssize(known.weights) ? known.weights[type] : 1, 1e-6F) /
        model.mean_type_weight);
    if (!keep_seen && (known.target == no_index || type == known.target)) left_out.push_back(item);
  }
  const Index trained = query.users[0],
              added = static_cast<Index>(history.size()) - query.histories.entries();
  query = Queries::over(model.items());
  query.add(trained, history, left_out);
  query.added = {added};
  if (person.types.empty()) return made;
  query.types = std::move(types);
  if (!known.weights.empty()) query.weights = std::move(weights);
  return made;
}

}  // namespace detail
}  // namespace drrec
