#pragma once

#include <list>
#include <mutex>
#include <string>
#include <unordered_map>
#include <vector>

#include "drrec/serve/person.hpp"

namespace drrec::detail {

/// The events that a served model has not learned from, by user, in bounded memory. When it is full, the
/// users who have been idle longest go. Any number of threads may call it at once.
class RecentEvents {
 public:
  struct Limits {
    Size of_user = 100, events = 2'000'000, users = 200'000;
  };

  /// `model` must outlive it.
  RecentEvents(const TrainedModel& model, Limits limits) : model_(model), limits_(limits) {}

  /// An item that the model does not know could change no list, and is left out.
  void add(std::string_view user, std::string_view item, std::string_view type) {
    const EventTypes& types = model_.events.types;
    const Event event{model_.ids.items.match(item),
                      type.empty() ? types.target : types.find(type_name(type))};
    if (event.item == no_index) return;
    const std::scoped_lock lock(mutex_);
    if (const auto known = places_.find(plain_id(user)); known != places_.end()) {
      users_.splice(users_.end(), users_, known->second);
    } else {
      users_.push_back({std::string(plain_id(user))});
      places_.emplace(users_.back().id, std::prev(users_.end()));
    }
    std::vector<Event>& events = users_.back().events;
    size_ += std::ssize(events) < limits_.of_user ? 1 : 0;
    if (std::ssize(events) == limits_.of_user) events.erase(events.begin());
    events.push_back(event);
    while (size_ > limits_.events || std::ssize(users_) > limits_.users) {
      size_ -= std::ssize(users_.front().events);
      places_.erase(users_.front().id);
      users_.pop_front();
    }
  }

  /// Puts the user's events before the history that the person has.
  void complete(Person& person) const {
    if (!person.user) return;
    const std::scoped_lock lock(mutex_);
    const auto known = places_.find(plain_id(*person.user));
    if (known == places_.end()) return;
    const std::vector<std::string>& names = model_.events.types.names;
    Person all{person.user};
    for (const Event& event : known->second->events) {
      all.history.emplace_back(model_.ids.items.id(event.item));
      all.types.push_back(event.type != no_index ? names[event.type]
                                                 : (model_.events.types.target != no_index ? "(other)" : ""));
    }
    all.history.insert(all.history.end(), person.history.begin(), person.history.end());
    all.types.insert(all.types.end(), person.types.begin(), person.types.end());
    all.types.resize(all.history.size());
    person = std::move(all);
  }

  [[nodiscard]] Size size() const {
    const std::scoped_lock lock(mutex_);
    return size_;
  }

 private:
  struct Event {
    Index item, type;
  };
  struct User {
    std::string id;
    std::vector<Event> events = {};
  };

  const TrainedModel& model_;
  Limits limits_;
  mutable std::mutex mutex_;
  std::list<User> users_;  ///< The one with the latest event is last.
  std::unordered_map<std::string_view, std::list<User>::iterator> places_;
  Size size_ = 0;
};

}  // namespace drrec::detail
