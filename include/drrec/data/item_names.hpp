#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "drrec/data/id_map.hpp"

namespace drrec {

/// What people call the items, and the category of each, by item ID. `read_names` reads them from a table.
class ItemNames {
 public:
  /// Of several names or categories for one item, the first that is not empty stays.
  void add(std::string_view item, std::string_view name, std::string_view category = {}) {
    item = detail::plain_id(item);
    if (items_.add(item) == std::ssize(entries_)) entries_.emplace_back();
    Entry& entry = entries_[items_.find(item)];
    if (entry.name.empty()) entry.name = name;
    if (entry.category == no_index && !category.empty()) entry.category = categories_.add(category);
  }

  /// Empty for an item that has none. Valid until the next `add`.
  [[nodiscard]] std::string_view name(std::string_view item) const {
    const Index number = items_.match(item);
    return number != no_index ? entries_[number].name : std::string_view();
  }

  /// Empty for an item that has no category. Valid until the next `add`.
  [[nodiscard]] std::string_view category(std::string_view item) const {
    const Index number = items_.match(item),
                category = number != no_index ? entries_[number].category : no_index;
    return category != no_index ? categories_.id(category) : std::string_view();
  }

  /// Whether at least one item has a category.
  [[nodiscard]] bool has_categories() const { return categories_.size() > 0; }

  /// The IDs of all items that were added. Their numbers are not a model's.
  [[nodiscard]] const IdMap& items() const { return items_; }

 private:
  struct Entry {
    std::string name;
    Index category = no_index;
  };

  IdMap items_, categories_;
  std::vector<Entry> entries_;
};

}  // namespace drrec
