#pragma once

#include <unistd.h>

#include <algorithm>
#include <iostream>
#include <nlohmann/json.hpp>
#include <string>

#include "commands.hpp"
#include "drrec/serve/trained_model.hpp"
#include "labels.hpp"

namespace drrec::cli {

/// How many lists to make at a time, so that memory stays small however many there are.
inline Index lists_at_once(Index k, const TrainedModel& model) {
  return std::clamp((1 << 22) / std::clamp(model.items(), 1, k), 1, 8192);
}

/// Prints lists as they come, as TSV or as one JSON object.
class ListPrinter {
 public:
  struct Columns {
    std::string owner, entry;  ///< The names of those before and after the rank.
    bool popular = false;      ///< Whether TSV has a last column that marks lists of popular items.
  };

  ListPrinter(const IdMap& items, const Labels& labels, Columns columns, bool json)
      : items_(items), labels_(labels), columns_(std::move(columns)), json_(json) {}

  void print(std::string_view owner, const Rankings& lists, Index row, std::optional<bool> popular = {}) {
    std::string text = started_ ? (json_ ? "," : "") : opening();
    started_ = true;
    Json entries = Json::array();
    const Index first = lists.items.offsets()[row];
    for (Index e = first; e < lists.items.offsets()[row + 1]; ++e) {
      const std::string_view id = items_.id(lists.items.columns()[e]);
      if (json_) {
        entries.emplace_back(labels_.json(columns_.entry, id))["score"] = lists.scores[e];
        continue;
      }
      text += field(owner) + '\t' + std::to_string(e - first + 1) + '\t' + field(id) + '\t' +
              shortest(static_cast<float>(lists.scores[e]));
      if (labels_.names() != nullptr) text += '\t' + name_field(labels_.names()->name(id));
      if (columns_.popular) text += popular == true ? "\ttrue" : "\tfalse";
      text += '\n';
    }
    if (json_) {
      Json list{{columns_.owner, json_text(owner)}, {"items", std::move(entries)}};
      if (popular) list["popular"] = *popular;
      text += list.dump(-1, ' ', on_terminal_);
    }
    std::cout << text;
  }

  void finish() const { std::cout << (started_ ? "" : opening()) << (json_ ? "]}\n" : ""); }

 private:
  /// A terminal would act on an ID's control characters. A file or a pipe gets the ID as it is.
  [[nodiscard]] std::string field(std::string_view id) const {
    return tsv_field(on_terminal_ ? printable(id) : id);
  }

  /// A name is only read by people, so an apostrophe may keep a spreadsheet from running it as a formula.
  [[nodiscard]] std::string name_field(std::string_view name) const {
    return name.empty() ? "" : field(sentence(name.find_first_of("=+-@\t\r") == 0 ? "'" : "", name));
  }

  [[nodiscard]] std::string opening() const {
    if (json_) return "{\"lists\":[";
    return sentence(columns_.owner, "\trank\t", columns_.entry, "\tscore",
                    labels_.names() != nullptr ? "\tname" : "", columns_.popular ? "\tpopular\n" : "\n");
  }

  const IdMap& items_;
  const Labels& labels_;
  Columns columns_;
  bool json_;
  bool started_ = false;
  bool on_terminal_ = isatty(STDOUT_FILENO) != 0;
};

}  // namespace drrec::cli
