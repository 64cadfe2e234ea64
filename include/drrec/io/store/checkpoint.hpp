#pragma once

#include <algorithm>
#include <filesystem>
#include <map>
#include <string>
#include <utility>

#include "drrec/core/stopwatch.hpp"
#include "drrec/io/store/detail/tensor_reader.hpp"
#include "drrec/io/store/detail/tensor_writer.hpp"
#include "drrec/train/callbacks.hpp"

namespace drrec {
namespace detail {

/// A readable description of the data with a checksum, which does not depend on the number of ranks. Each
/// rank's rows from `later` on come after all ranks' earlier ones.
DRREC_COLD inline std::string fingerprint(const Ranks& ranks, Index later, const Csr& events,
                                          std::initializer_list<const Csr*> related = {}) {
  Crc32 crc;
  add_divided_rows(ranks, events, later, crc);
  for (const Csr* rows : related) add_divided_rows(ranks, *rows, later, crc);
  const Size entries = ranks.sum<Size>(events.entries()), users = ranks.sum<Size>(events.rows());
  return sentence(entries, " events of ", users, " users on ", events.cols(), " items, checksum ",
                  Size{crc.value()});
}

}  // namespace detail

/// Whether a `Checkpoint` resumes, how often it writes, and what else it stores.
struct CheckpointOptions {
  /// Go on from the file, if there is one.
  bool resume = false;
  /// About the most of a fit's time to spend on writing. 1 writes after every epoch.
  double time_share = 0.1;
  /// The caller's own settings. Resuming throws unless the file has the same values.
  std::map<std::string, std::string> settings = {};
  /// Kept in the file: see `notes_in`. Notes and settings are UTF-8, and together at most 64 KiB as JSON.
  std::string notes = {};
  /// The ranks that train the model. The file is the same for any number of them.
  Ranks ranks = {};
};

/// A callback for `fit` that keeps all its state in a file, so that a resumed fit ends with the bits of an
/// unbroken one. Only the number of epochs, the threads, the ranks and the back end may differ between the
/// two.
class Checkpoint {
 public:
  /// `events` is what the model is trained on. Throws if `path` cannot be written.
  Checkpoint(std::filesystem::path path, const Csr& events, CheckpointOptions options = {})
      : path_(std::move(path)),
        options_(std::move(options)),
        data_(detail::fingerprint(options_.ranks, events.rows(), events)) {
    detail::require_between("time_share", options_.time_share, 1e-9, 1);
    require_storable({{"settings", options_.settings}, {"notes", options_.notes}});
    if (options_.ranks.leads()) require_writable(path_);
  }

  /// The `notes` that a checkpoint was written with.
  static std::string notes_in(const std::filesystem::path& path) {
    return detail::with_tensors(path.c_str(), kind,
                                [](detail::TensorReader& file) { return file.text("notes"); });
  }

  // The rest serves `fit`, and is not public API.

  DRREC_COLD void on_start(const FitOptions& fit) {
    const Holdout* valid = fit.validation;
    settings_ = {
        {"the training data", data_}, {"the validation data", "none"}, {"eval_every", fit.eval_every}};
    if (valid != nullptr) {
      const Queries& queries = valid->queries();
      const auto known =
          static_cast<Index>(std::ranges::find(queries.users, no_index) - queries.users.begin());
      settings_["the validation data"] =
          detail::fingerprint(options_.ranks, known, valid->truth(), {&queries.histories, &queries.excluded});
      settings_["patience"] = fit.patience;
      settings_[metric_key] = (fit.watch == Watch::ndcg ? "ndcg@" : "recall@") + std::to_string(fit.k);
    }
    for (const auto& [name, value] : options_.settings) settings_[name] = value;
    wait_seconds_ = 0;
  }

  DRREC_COLD void restore(const detail::FitState& fit) {
    settings_.update(json_of<nlohmann::json>(fit.settings));
    detail::require<OptionError>(fit.ranks.size() == options_.ranks.size(),
                                 "the model and its checkpoint must be on the same `ranks`");
    // A rank that cannot see the file will say so when it reads it.
    if (!options_.resume || !fit.ranks.any(std::filesystem::exists(path_))) return;
    const auto load = [&](detail::TensorReader& file) {
      const std::string text = file.text("settings");
      NamedValues stored = fit.defaults;
      stored.set(detail::event_weights_key, "none");
      stored.update(detail::JsonReader(text, "its settings are not a flat JSON object").flat_object());
      require_same(json_of<nlohmann::json>(stored));
      Tensors state = file.tensors(detail::Pieces{fit.ranks, fit.own_values});
      fit.load(state);
    };
    detail::with_tensors(path_.c_str(), kind, load, detail::access_for(fit.ranks.leads()));
  }

  DRREC_COLD void store(const detail::FitState& fit, bool ending) {
    if (!ending && fit.ranks.any(since_written_.seconds() < wait_seconds_)) return;
    const Stopwatch writing;
    detail::save_tensors(path_, {kind,
                                 {{"settings", settings_.dump()}, {"notes", options_.notes}},
                                 fit.save(),
                                 {fit.ranks, fit.own_values}});
    wait_seconds_ = writing.seconds() * (1 / options_.time_share - 1);
    since_written_ = {};
  }

 private:
  static constexpr const char* kind = "checkpoint";
  static constexpr const char* metric_key = "the watched figure";  ///< As format 1 stores it.

  /// The header must stay within what the reader takes, with the settings escaped twice.
  static void require_storable(const nlohmann::json& texts) {
    using OnError = nlohmann::json::error_handler_t;
    const std::string text = texts.dump(-1, ' ', false, OnError::replace);
    detail::require<OptionError>(text == texts.dump(-1, ' ', false, OnError::ignore),
                                 "a checkpoint's notes and settings must be UTF-8");
    detail::require<OptionError>(std::ssize(text) <= detail::most_header_bytes / 4,
                                 "a checkpoint's notes and settings must fit in 64 KiB");
  }

  void require_same(const nlohmann::json& stored) const {
    const auto shown = [](const nlohmann::json& value) {
      if (!value.is_string()) return value.dump();
      const auto& text = value.get_ref<const std::string&>();
      return strings::printable(
          text.substr(text.starts_with("--") ? 2 : 0));  // The stopping rule is stored as a flag.
    };
    std::string differences;
    for (const auto& [name, value] : settings_.items()) {
      if (!stored.contains(name) || stored[name] == value) continue;
      const std::string difference = (name == metric_key ? "the monitored metric" : name) + " was " +
                                     shown(stored[name]) + " and is now " + shown(value) + "; ";
      detail::require(name != "model", "cannot resume: the ", difference, fix);
      differences += difference;
    }
    detail::require(differences.empty(), "cannot resume: ", differences, fix);
    for (const auto& setting : settings_.items()) {
      detail::require(stored.contains(setting.key()), "cannot resume: it has no ", setting.key(), "; ", fix);
    }
  }

  static constexpr const char* fix = "run as before, or start anew with another checkpoint file";

  std::filesystem::path path_;
  CheckpointOptions options_;
  std::string data_;
  nlohmann::json settings_;

  Stopwatch since_written_;
  double wait_seconds_ = 0;
};

}  // namespace drrec
