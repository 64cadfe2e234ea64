#pragma once

#include <unistd.h>

#include <algorithm>
#include <iostream>
#include <nlohmann/json.hpp>
#include <string>

#include "commands.hpp"
#include "drrec/serve/trained_model.hpp"

namespace drrec::cli {

/// How many lists to make at a time, so that memory stays small however many there are.
inline Index lists_at_once(Index k, const TrainedModel& model) {
  return std::clamp((1 << 22) / std::clamp(model.items(), 1, k), 1, 8192);
}

/// Prints lists as they come, as TSV or as one JSON object.
class ListPrinter {
 public:
  /// `owner` and `entry` name the columns before and after the rank.
  ListPrinter(const IdMap& items, const char* owner, const char* entry, bool json)
      : items_(items), owner_(owner), entry_(entry), json_(json) {}

  /// `more` goes into the list's JSON.
  void print(std::string_view owner, const Rankings& lists, Index row, const Json& more = Json::object()) {
    std::string text = started_ ? (json_ ? "," : "") : opening();
    started_ = true;
    Json entries = Json::array();
    const Index first = lists.items.offsets()[row];
    for (Index e = first; e < lists.items.offsets()[row + 1]; ++e) {
      const std::string_view id = items_.id(lists.items.columns()[e]);
      if (json_) {
        entries.push_back({{entry_, json_text(id)}, {"score", lists.scores[e]}});
      } else {
        text += field(owner) + '\t' + std::to_string(e - first + 1) + '\t' + field(id) + '\t' +
                shortest(static_cast<float>(lists.scores[e])) + '\n';
      }
    }
    if (json_) {
      Json list{{owner_, json_text(owner)}, {"items", std::move(entries)}};
      list.update(more);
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

  [[nodiscard]] std::string opening() const {
    return json_ ? "{\"lists\":[" : owner_ + "\trank\t" + entry_ + "\tscore\n";
  }

  const IdMap& items_;
  std::string owner_, entry_;
  bool json_;
  bool started_ = false;
  bool on_terminal_ = isatty(STDOUT_FILENO) != 0;
};

}  // namespace drrec::cli
