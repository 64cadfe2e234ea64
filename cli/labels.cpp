#include "labels.hpp"

#include "compiled_reader.hpp"
#include "saved_model.hpp"

namespace drrec::cli {

Labels::Labels(const CommonArguments& common, const IdMap& items) {
  if (!common.names) return;
  const ItemNames& names = names_.emplace(compiled::read_names(*common.names, common.names_columns));
  std::vector<std::string> unnamed;
  for (Index item = 0; item < items.size(); ++item) {
    if (names.items().find(items.id(item)) == no_index) unnamed.emplace_back(items.id(item));
  }
  if (2 * std::ssize(unnamed) <= items.size()) return;
  warn(printable(*common.names), ": it lacks ", unnamed.size(), " of the ", items.size(), " items, such as ",
       shown(unnamed.front()), "; check --id-column, which starts with ", shown(names.items().id(0)),
       near_miss(names.items(), unnamed, "item"));
}

std::string Labels::text(std::string_view id) const {
  const std::string_view name = names_ ? names_->name(id) : "";
  return printable(id) + (name.empty() ? "" : " (" + printable(name) + ')');
}

Json Labels::json(const std::string& key, std::string_view id) const {
  Json object{{key, json_text(id)}};
  if (names_) object["name"] = names_->name(id).empty() ? Json() : Json(json_text(names_->name(id)));
  return object;
}

}  // namespace drrec::cli
