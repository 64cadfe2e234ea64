#pragma once

#include <unistd.h>

#include <iostream>
#include <string>

#include "drrec/workflow/requests.hpp"

namespace drrec::cli {

using namespace strings;

/// Prints lists as they come, as TSV or as one JSON object.
struct ListPrinter {
  std::string owner, entry;  ///< The names of the columns before and after the rank.
  const ItemNames* names;
  bool json;
  bool marks_popular = false;  ///< Whether TSV has a last column that marks lists of popular items.
  bool started = false;
  bool on_terminal = isatty(STDOUT_FILENO) != 0;

  /// False if nobody reads any more.
  bool operator()(std::string_view id, const Recommendations& list) {
    std::string text = std::exchange(started, true) ? (json ? "," : "") : opening();
    workflow::Json entries = workflow::Json::array();
    for (const ScoredItem& item : list.items) {
      const std::string_view name = names != nullptr ? names->name(item.id) : "";
      if (json) {
        workflow::Json& added = entries.emplace_back(workflow::Json{{entry, json_text(item.id)}});
        if (names != nullptr)
          added["name"] = name.empty() ? workflow::Json() : workflow::Json(json_text(name));
        added["score"] = item.score;
        continue;
      }
      text += sentence(field(id), '\t', &item - list.items.data() + 1, '\t', field(item.id), '\t',
                       shortest(static_cast<float>(item.score)));
      // A name is only read by people, so an apostrophe may keep a spreadsheet from running it as a formula.
      if (names != nullptr)
        text += '\t' +
                (name.empty() ? "" : field(sentence(name.find_first_of("=+-@\t\r") == 0 ? "'" : "", name)));
      if (marks_popular) text += list.popular ? "\ttrue" : "\tfalse";
      text += '\n';
    }
    if (json) {
      workflow::Json whole{{owner, json_text(id)}, {"items", std::move(entries)}};
      if (owner == "user") whole["popular"] = list.popular;
      text += whole.dump(-1, ' ', on_terminal);
    }
    return static_cast<bool>(std::cout << text);
  }

  void finish() const { std::cout << (started ? "" : opening()) << (json ? "]}\n" : ""); }

 private:
  /// A terminal would act on an ID's control characters. A file or a pipe gets the ID as it is.
  [[nodiscard]] std::string field(std::string_view id) const {
    return table_field(on_terminal ? printable(id) : id);
  }

  [[nodiscard]] std::string opening() const {
    if (json) return "{\"lists\":[";
    return sentence(owner, "\trank\t", entry, "\tscore", names != nullptr ? "\tname" : "",
                    marks_popular ? "\tpopular\n" : "\n");
  }
};

}  // namespace drrec::cli
