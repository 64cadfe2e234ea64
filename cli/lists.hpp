#pragma once

#include <unistd.h>

#include <cmath>
#include <iostream>
#include <string>

#include "drrec/workflow/requests.hpp"

namespace drrec::cli {

using namespace strings;

inline bool on_terminal() {
  static const bool is = isatty(STDOUT_FILENO) != 0;
  return is;
}

/// A terminal would act on an ID's control characters. A file or a pipe gets the ID as it is.
inline std::string field(std::string_view id) {
  return table_field(on_terminal() ? printable(id) : id);
}

/// A row with no score has an empty field, or null.
inline void print_scores(const workflow::PairScores& all, bool json) {
  std::cout << (json ? "{\"scores\":[" : "user\titem\tscore\n");
  for (std::size_t n = 0; n < all.scores.size() && std::cout; ++n) {
    const std::string &user = all.pairs.users[n], &item = all.pairs.items[n];
    const float score = all.scores[n];
    if (json) {
      const workflow::Json row{{"user", json_text(user)}, {"item", json_text(item)}, {"score", score}};
      std::cout << (n > 0 ? "," : "") << row.dump(-1, ' ', on_terminal());
    } else {
      std::cout << sentence(field(user), '\t', field(item), '\t', std::isnan(score) ? "" : shortest(score),
                            '\n');
    }
  }
  if (json) std::cout << "],\"warnings\":" << all.summary["warnings"].dump(-1, ' ', on_terminal()) << "}\n";
}

/// Prints lists as they come, as TSV or as one JSON object.
struct ListPrinter {
  std::string owner, entry;  ///< The names of the columns before and after the rank.
  const ItemNames* names;
  bool json;
  bool marks_popular = false;  ///< Whether TSV has a last column that marks lists of popular items.
  bool started = false;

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
      workflow::Json whole{{owner, json_text(id)}, {entry == "user" ? "users" : "items", std::move(entries)}};
      if (owner == "user") whole["popular"] = list.popular;
      text += whole.dump(-1, ' ', on_terminal());
    }
    return static_cast<bool>(std::cout << text);
  }

  void finish() const { std::cout << (started ? "" : opening()) << (json ? "]}\n" : ""); }

 private:
  [[nodiscard]] std::string opening() const {
    if (json) return "{\"lists\":[";
    return sentence(owner, "\trank\t", entry, "\tscore", names != nullptr ? "\tname" : "",
                    marks_popular ? "\tpopular\n" : "\n");
  }
};

}  // namespace drrec::cli
