#pragma once

#include <algorithm>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "drrec/data/split.hpp"
#include "drrec/io/store/checkpoint.hpp"

namespace drrec {

/// A `Checkpoint` for `train_model`, which may run several fits in turn. Set `TrainOptions::checkpoint` to
/// its address. It uses the file's notes itself: they hold the outcome of the earlier fits.
class CheckpointFile final : public detail::TrainingKeeper {
 public:
  /// The file is neither read nor checked until `train_model` runs. `options.notes` is ignored.
  explicit CheckpointFile(std::filesystem::path path, CheckpointOptions options = {})
      : path_(std::move(path)), options_(std::move(options)) {}

  // The rest serves `train_model`, and is not public API.

  [[nodiscard]] bool resumes() const override {
    return options_.resume && options_.ranks.any(std::filesystem::exists(path_));
  }

  [[nodiscard]] DRREC_COLD std::optional<detail::FirstFit> first_fit() const override {
    const auto notes = nlohmann::ordered_json::parse(stored("notes"), nullptr, false);
    if (!notes.contains("epochs") || !notes["epochs"].is_number() || !notes.contains("valid"))
      return std::nullopt;
    detail::FirstFit first{notes["epochs"].get<Index>(), values_in(notes["valid"])};
    const NamedValues numbers = values_in(notes);
    if (!numbers.contains("trials") || !notes.contains("chosen")) return first;
    first.trials = static_cast<Index>(std::clamp(numbers.number_or("trials", 0), 0.0, 1e6));
    const std::string chosen = notes["chosen"].dump();
    first.chosen = detail::JsonReader(chosen, "the checkpoint's chosen options are damaged").flat_object();
    first.metric = numbers.number_or("metric", -1);
    return first;
  }

  /// The shift by which the training that is to be resumed has held out events, if any.
  [[nodiscard]] DRREC_COLD std::optional<Shift> shift() const {
    const std::string settings = stored("settings");
    for (std::size_t n = 0; n < shift_names.size(); ++n) {
      if (settings.find(strings::sentence("\"--shift ", shift_names.at(n), '"')) != std::string::npos)
        return static_cast<Shift>(n);
    }
    return std::nullopt;
  }

  [[nodiscard]] DRREC_COLD Settings settings() const override {
    const std::string text = stored("settings");
    return text.empty() ? Settings()
                        : detail::JsonReader(text, "the checkpoint's settings are damaged").flat_object();
  }

  [[nodiscard]] DRREC_COLD bool watches_recall() const override {
    return stored("settings").find("\"recall@") != std::string::npos;
  }

  [[nodiscard]] DRREC_COLD detail::Hooks keeper(const Csr& events,
                                                const std::map<std::string, std::string>& rule,
                                                const std::optional<detail::FirstFit>& first,
                                                bool anew) const override {
    CheckpointOptions options = options_;
    options.resume = options.resume && !anew;
    options.settings.insert(rule.begin(), rule.end());
    nlohmann::ordered_json notes;
    if (first) notes.update({{"epochs", first->epochs}, {"valid", json_of(first->validation)}});
    if (first && first->trials)
      notes.update(
          {{"trials", *first->trials}, {"chosen", json_of(first->chosen)}, {"metric", first->metric}});
    options.notes = first ? notes.dump() : "";
    return detail::hooks_of(std::make_shared<Checkpoint>(path_, events, options));
  }

 private:
  /// A text of the file that is to be resumed, or nothing.
  [[nodiscard]] DRREC_COLD std::string stored(const char* key) const {
    if (!resumes()) return "";
    const auto read = [key](detail::TensorReader& file) { return file.text(key); };
    return detail::with_tensors(path_.c_str(), "checkpoint", read,
                                detail::access_for(options_.ranks.leads()));
  }

  std::filesystem::path path_;
  CheckpointOptions options_;
};

}  // namespace drrec
