#pragma once

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <iomanip>
#include <iostream>
#include <sstream>
#include <string>

#include "flags.hpp"
#include "metrics_table.hpp"

/// The commands' summaries as text for a person.
namespace drrec::cli {

using std::cout;
using workflow::Json;

inline std::string text_of(const Json& text) {
  return printable(bytes_of_json_text(text.get<std::string>()));
}

/// An item's ID, and its name if it has one.
inline std::string item_text(const Json& item) {
  return text_of(item["item"]) +
         (item.value("name", Json()).is_null() ? "" : " (" + text_of(item["name"]) + ')');
}

/// Starts a line with a label, in a column of its own.
inline std::ostream& labelled(const std::string& label, int width = 18) {
  return cout << std::left << std::setw(width) << label << std::right;
}

/// The text as one word of a shell's command line.
inline std::string shell_word(std::string_view text) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("_.,:/%-").find(c) != std::string_view::npos;
  };
  if (!text.empty() && std::ranges::all_of(text, is_plain)) return std::string(text);
  std::string word = "'";
  for (const char& c : text) word += c == '\'' ? "'\\''" : std::string_view(&c, 1);
  return word + '\'';
}

/// A schema as flags.
inline std::string schema_text(const Json& schema) {
  std::string text;
  for (const auto& option : schema.items()) {
    for (const Json& value : option.value())  // A plain value is a list of itself.
      text += (text.empty() ? "" : " ") +
              flag_with(option.key(), value.is_string()
                                          ? shell_word(text_of(value))
                                          : (value == true && option.key() != "header" ? "" : value.dump()));
  }
  return text;
}

inline void print_metrics(const Json& summary) {
  std::vector<MetricsRow> rows;
  for (const char* part : {"valid", "test"}) {
    if (summary.contains(part)) rows.push_back({part, values_in(summary[part])});
  }
  print_table(cout, rows);
}

inline void print_items(const Json& table) {
  labelled("table of items", 16) << counted(table["items"], "item") << ", which share "
                                 << counted(table["tokens"], "token") << '\n';
  for (const Json& column : table["columns"]) {
    labelled("", 16) << shown(bytes_of_json_text(column["name"].get<std::string>())) << ": "
                     << text_of(column["kind"]) << (column["is_name"] == true ? ", and the names" : "");
    if (column["kind"] == "number") cout << ", in " << counted(std::ssize(column["bounds"]) + 1, "range");
    if (column["kind"] != "none") cout << ", filled for " << column["filled"];
    cout << '\n';
  }
}

inline std::string types_text(const Json& types) {
  std::string text;
  for (const Json& one : types) {
    text += strings::sentence(text.empty() ? "" : ", ", one["events"].dump(), ' ',
                              shown(bytes_of_json_text(one["type"].get<std::string>())),
                              one["is_target"] == true ? " to predict" : "");
    if (one["weight"] != 1) text += strings::sentence(" of weight ", one["weight"].get<double>());
  }
  return text;
}

inline void print_log(const Json& log) {
  const auto line = [](const char* label) -> std::ostream& { return labelled(label, 16); };
  if (log.contains("table")) print_items(log["table"]);
  if (!log.contains("events")) return;
  if (log.contains("table"))
    line("") << "it lacks " << log["table"]["lacking"] << " of the log's items, and has "
             << log["table"]["new_items"] << " with no event\n\n";
  for (const Json& note : log["notes"])
    line(&note == &log["notes"].front() ? "read as" : "") << text_of(note) << '\n';
  if (std::ranges::any_of(log["columns"], [](const Json& name) { return !text_of(name).empty(); })) {
    line("columns");
    for (std::size_t c = 0; c < log["columns"].size(); ++c)
      cout << (c > 0 ? ", " : "") << c + 1 << ' '
           << shown(bytes_of_json_text(log["columns"][c].get<std::string>()));
    cout << '\n';
  }
  line("schema") << schema_text(log["schema"]) << '\n';
  line("counts") << detail::counts_text(log) << ", " << counted(log["pairs"], "distinct pair") << '\n';
  line("skipped rows") << log["skipped_rows"]
                       << (log["skipped_rows"] > 0 ? ", first on line " + log["first_skipped_line"].dump()
                                                   : "")
                       << '\n';
  if (log["first_time"].is_string())
    line("time span") << text_of(log["first_time"]) << " to " << text_of(log["last_time"]) << '\n';
  if (!log["event_types"].empty()) line("event types") << types_text(log["event_types"]) << '\n';
  const Json& skew = log["popularity"];
  line("popularity") << "Gini " << fixed(skew["gini"], 2) << "; the top 1% of items have "
                     << fixed(100 * skew["top_1_percent"].get<double>(), 0)
                     << "% of the events, the top 20% have "
                     << fixed(100 * skew["top_20_percent"].get<double>(), 0) << "%\n\n";
  line("events");
  for (const auto& quantile : log["user_degrees"].items()) cout << std::setw(9) << quantile.key();
  for (const auto& [label, key] : {std::pair("of a user", "user_degrees"), {"of an item", "item_degrees"}}) {
    cout << '\n';
    line(label);
    for (const Json& value : log[key]) cout << std::setw(9) << value.dump();
  }
  cout << '\n';
}

inline void print_model(const Json& model) {
  labelled("model") << text_of(model["title"]) << ", of the " << text_of(model["family"]) << " family\n";
  if (!text_of(model["settings"]).empty()) labelled("settings") << text_of(model["settings"]) << '\n';
  labelled("trained on") << counted(model["users"], "user") << ", " << counted(model["items"], "item") << ", "
                         << counted(model["events"],
                                    model["event_weights"] == true ? "weighted event" : "event")
                         << '\n';
  labelled("time span") << (model["first_time"].is_null()
                                ? "the file holds no times"
                                : text_of(model["first_time"]) + " to " + text_of(model["last_time"]))
                        << '\n';
  if (!model["event_types"].empty()) labelled("event types") << types_text(model["event_types"]) << '\n';
  if (!model["schema"].empty()) labelled("log read by") << schema_text(model["schema"]) << '\n';
  if (!model["table"].is_null()) labelled("items") << detail::table_text(model["table"]) << '\n';
  labelled("vectors") << (model["dim"] > 0 ? "width " + model["dim"].dump() : "none") << '\n';
  labelled("seen items") << (model["keep_seen"] == true ? "kept in lists" : "left out of lists") << '\n';
  std::string metrics;
  for (const auto& [name, value] : values_in(model["valid"])) {
    if (name.starts_with("ndcg@") || name.starts_with("recall@"))
      metrics += sentence(metrics.empty() ? "" : ", ", printable(name), ' ', fixed(value.as<double>(), 4));
  }
  labelled("validation") << (metrics.empty() ? "none" : metrics) << '\n';
}

inline void print_split(const Json& split, const std::filesystem::path& folder) {
  for (const char* part : {"train", "valid", "test"})
    cout << printable((folder / part).string()) << ".tsv: " << detail::counts_text(split[part]) << '\n';
  const auto row = [](const char* label, const std::string& first, const std::string& second) {
    labelled(label, 24) << std::setw(16) << first << std::setw(16) << second << '\n';
  };
  cout << '\n';
  row("items in test and train", "total variation", "KL divergence");
  row("this split", fixed(split["total_variation"], 3), fixed(split["kl_divergence"], 3));
  row("random, equal sizes", fixed(split["random"]["total_variation"], 3),
      fixed(split["random"]["kl_divergence"], 3));
}

inline void print_training(const Json& run) {
  cout << text_of(run["model"]) << ": ";
  if (run["epochs"] > 0)
    cout << run["epochs"] << " epochs, kept epoch " << run["best_epoch"] << ", " << std::setprecision(3)
         << 1e3 * run["step_seconds"].get<double>() << " ms a step, ";
  cout << fixed(run["total_seconds"], 1) << " s in all\n";
  if (run.contains("chosen")) {
    cout << "chosen:";
    for (const auto& option : run["chosen"].items()) {
      const Json& value = option.value();
      cout << ' '
           << flag_with(
                  option.key(),
                  value.is_boolean()
                      ? ""
                      : (value.is_string() ? text_of(value) : values_in(run["chosen"])[option.key()].text()));
    }
    cout << '\n';
  }
  print_metrics(run);
  for (const char* part : {"valid", "test"}) {
    const Json list = run.value("best_sellers", Json::object()).value(part, Json::object());
    // A run that resumes its second fit has only the validation metrics that its checkpoint holds.
    if (list.empty() || !run[part].contains(list.begin().key())) continue;
    const std::string metric = list.begin().key();
    cout << part << ' ' << metric << ": " << fixed(run[part][metric], 4) << ", against "
         << fixed(list[metric], 4) << " for the best sellers\n";
  }
  const Json& history = run["history"];
  if (!run.contains("weight_histogram") || !history.front().contains("hsic")) return;
  cout << "HSIC between interests: " << fixed(values_in(history.front()).number_or("hsic", 0), 6)
       << " in epoch 1, " << fixed(values_in(history.back()).number_or("hsic", 0), 6) << " in epoch "
       << history.size() << "\nsample weights, % in each tenth from 0 to 1:";
  const auto counts = run["weight_histogram"].get<std::vector<double>>();
  for (const double count : counts)
    cout << ' ' << fixed(100 * count / std::accumulate(counts.begin(), counts.end(), 0.0), 0);
  cout << '\n';
}

inline void print_search(const Json& search) {
  const auto row = [](const std::string& name, std::initializer_list<std::string> cells) {
    labelled(name, 11);
    for (const std::string& cell : cells) cout << std::setw(12) << cell;
    cout << '\n';
  };
  cout << text_of(search["verdict"]) << ".\n";
  for (const char* key : {"features", "robustness"})
    cout << text_of(search[key]) << (text_of(search[key]).empty() ? "" : "\n");
  cout << text_of(search["reasons"]) << "\n\n";
  row("", {"validation", "training s", "query ms", "file MB"});
  for (const Json& one : search["contenders"]) {
    row(text_of(one["model"]), {fixed(one["valid"], 4), fixed(one["training_seconds"], 1),
                                fixed(1e3 * one["query_seconds"].get<double>(), 3),
                                fixed(1e-6 * one["file_bytes"].get<double>(), 1)});
  }
  cout << "\nBest of " << search["trials"].size() << " trials: " << text_of(search["winner"]) << "  "
       << text_of(search["settings"]) << '\n';
  print_metrics(search);
}

/// A line for each period and each contender, and then the same for all periods.
inline void print_backtest(const Json& backtest) {
  const std::string metric = backtest["metric"];
  const auto line = [](const std::string& from, const std::string& users, const std::string& value,
                       const std::string& gain, const std::string& name) {
    labelled(from, 20) << std::setw(8) << users << std::setw(10) << value << std::setw(32) << gain << "  "
                       << name << '\n';
  };
  const auto print = [&](std::string from, const Json& period) {
    std::string users = period["users"].dump();
    if (period["models"].empty()) line(from, users, "-", "", "");
    for (const auto& model : period["models"].items()) {
      const Json gain = period["gains"].value(model.key(), Json());
      const auto signed_text = [&](const char* key) {
        return (gain[key] >= 0 ? "+" : "") + fixed(gain[key], 4);
      };
      line(std::exchange(from, ""), std::exchange(users, ""), fixed(model.value()[metric], 4),
           gain.is_null() ? ""
                          : signed_text("mean") +
                                (gain["low"].is_null()
                                     ? " (too few users)"
                                     : sentence(" (", signed_text("low"), " to ", signed_text("high"), ')')),
           text_of(model.key()));
    }
  };
  cout << text_of(backtest["verdict"]) << ".\n\n";
  line("from", "users", metric, "the first's gain (95% interval)", "model");
  for (const Json& period : backtest["periods"]) print(period["start"], period);
  print("all periods", backtest);
}

/// Only the first `most` items of the history get a line of their own.
inline void print_explanation(const Json& why, Index most) {
  const bool attends = !why["interest"].is_null();
  const auto amount = [](double value) {
    return (std::ostringstream() << std::setprecision(4) << value).str();
  };
  const auto line = [&](const std::string& share, const std::string& attention, const std::string& text) {
    cout << std::setw(12) << share << std::setw(attends ? 11 : 0) << attention << "  " << text << '\n';
  };
  cout << item_text(why) << " scores " << amount(why["score"])
       << (attends ? ", by interest " + why["interest"].dump() : "") << '\n';
  line("contribution", attends ? "attention" : "", "from");
  const Size all = std::ssize(why["because"]);
  double others = 0;
  for (Size n = 0; n < all; ++n) {
    const Json& reason = why["because"][n];
    if (n >= most) others += reason["contribution"].get<double>();
    std::string shared;
    for (const Json& word : reason.value("shared", Json::array()))
      shared += (shared.empty() ? "; both have " : ", ") + text_of(word);
    if (n < most)
      line(amount(reason["contribution"]), reason.contains("attention") ? fixed(reason["attention"], 3) : "",
           item_text(reason) + shared);
  }
  if (all > most) line(amount(others), "", counted(all - most, "other item") + " of the history");
  if (why["remainder"] != 0 || all == 0)
    line(amount(why["remainder"]), "", "the remainder, which is not due to the history");
}

inline std::string duplicates_text(const Json& summary) {
  return summary["duplicates"] > 0 ? "; left out " + counted(summary["duplicates"], "duplicate") : "";
}

inline void print_update(const Json& update) {
  cout << text_of(update["out"]) << ": added " << counted(update["events"], "event") << ", "
       << counted(update["new_users"], "user") << " and " << counted(update["new_items"], "item") << " in "
       << fixed(update["total_seconds"], 1) << " s" << duplicates_text(update);
  if (update.contains("table"))
    cout << ", and took " << counted(update["table"]["rows"], "row") << " of items";
  if (update["removed_events"] > 0) cout << "; forgot " << counted(update["removed_events"], "old event");
  cout << '\n';
}

inline void print_forget(const Json& gone) {
  cout << text_of(gone["out"]) << ": removed " << counted(gone["removed_events"], "event") << ", "
       << counted(gone["removed_users"], "user") << " and " << counted(gone["removed_items"], "item");
  if (gone["purged_events"] > 0)
    cout << ", and " << counted(gone["purged_events"], "event") << " from the server's files";
  cout << '\n';
}

inline void print_drift(const Json& drift) {
  const auto percent = [](double share, int digits) { return fixed(100 * share, digits) + '%'; };
  labelled("new events") << drift["events"] << ", of " << counted(drift["users"], "user") << " and "
                         << counted(drift["items"], "item") << duplicates_text(drift) << '\n';
  labelled("shift in items") << fixed(drift["total_variation"], 3) << ", where chance alone gives "
                             << fixed(drift["by_chance"], 3) << '\n';
  labelled("new to the model") << percent(drift["new_user_share"], 1) << " of those users, "
                               << percent(drift["new_item_share"], 1) << " of those items\n";
  labelled(text_of(drift["metric"]))
      << (drift["test"].value("users", 0) > 0 ? fixed(drift["accuracy"], 4) : "-")
      << (drift["validation"].is_null() ? "; the model was not validated"
                                        : ", against " + fixed(drift["validation"], 4) + " in validation")
      << '\n';
  for (const auto& [label, key] : {std::pair("rose most", "risen"), {"fell most", "fallen"}}) {
    for (std::size_t n = 0; n < std::min<std::size_t>(drift[key].size(), 5); ++n) {
      const Json& change = drift[key][n];
      labelled(n == 0 ? label : "") << percent(change["before"], 2) << " to " << percent(change["after"], 2)
                                    << "  " << item_text(change) << '\n';
    }
  }
  cout << '\n' << text_of(drift["verdict"]) << ' ' << text_of(drift["advice"]) << '\n';
}

inline void print_description(const Description& model) {
  cout << model.name << ": " << model.title
       << (model.family ? sentence(", a ", name_of(*model.family), " model") : "") << ".\n  " << model.help
       << ".\n";
  for (const Preset& preset : model.presets) {
    cout << "  The preset " << preset.name << " is " << preset.title << ", which fixes "
         << Label{"", "", preset.fixed}.text() << ".\n";
  }
  for (const Option& option : model.all_options()) {
    const bool searched = !option.search.empty() || option.serving_step != nullptr;
    cout << (searched ? "  * " : "    ") << std::left << std::setw(32)
         << sentence(flag_of(option.name), ' ', model.usual(option).text()) << ' ' << option.help << '\n';
  }
  cout << '\n';
}

}  // namespace drrec::cli
