#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "commands.hpp"
#include "drrec/data/item_names.hpp"

namespace drrec::cli {

/// Items as a command shows them: by their IDs, and by the names of --names if it was given.
class Labels {
 public:
  /// Warns if the file names few of `items`.
  Labels(const CommonArguments& common, const IdMap& items);

  /// Null without --names.
  [[nodiscard]] const ItemNames* names() const { return names_ ? &*names_ : nullptr; }

  /// For a terminal.
  [[nodiscard]] std::string text(std::string_view id) const;

  /// An object with the ID under `key`, and with --names its "name", which is null if it has none.
  [[nodiscard]] Json json(const std::string& key, std::string_view id) const;

 private:
  std::optional<ItemNames> names_;
};

}  // namespace drrec::cli
