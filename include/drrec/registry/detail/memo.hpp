#pragma once

#include <algorithm>
#include <concepts>
#include <memory>
#include <string>
#include <utility>
#include <vector>

namespace drrec::detail {

/// The latest results of work that several fits on the same events share.
class Memo {
 public:
  /// What make() gives. `key` names that work and all that it depends on, and so also its type.
  template <std::invocable Make>
  std::invoke_result_t<Make> recall(const std::string& key, const Make& make) {
    using Result = std::invoke_result_t<Make>;
    auto found = std::ranges::find(entries_, key, &Entry::first);
    if (found == entries_.end()) {
      if (entries_.size() == most_entries) entries_.erase(entries_.begin());
      std::shared_ptr<const void> result = std::make_shared<Result>(make());
      found = entries_.emplace(entries_.end(), key, std::move(result));
    }
    std::rotate(found, found + 1, entries_.end());
    return *static_cast<const Result*>(entries_.back().second.get());
  }

 private:
  using Entry = std::pair<std::string, std::shared_ptr<const void>>;

  /// A search varies one model's best trial, and takes turns with another model.
  static constexpr std::size_t most_entries = 3;

  std::vector<Entry> entries_;  ///< The least recently used is first.
};

}  // namespace drrec::detail
