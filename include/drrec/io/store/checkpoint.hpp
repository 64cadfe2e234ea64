#pragma once

#include <algorithm>
#include <filesystem>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "drrec/io/store/detail/options_json.hpp"
#include "drrec/io/store/detail/tensor_reader.hpp"
#include "drrec/io/store/detail/tensor_writer.hpp"
#include "drrec/train/callbacks.hpp"
#include "drrec/train/detail/step_timer.hpp"

namespace drrec {
namespace detail {

template <Backend B>
struct SaveState {
  B& backend;
  TensorWriter& file;

  template <Storable T>
  void operator()(const std::string& name, SpanOn<T, B> values) {
    file.keep(name, to_host(backend, values));
  }
  void operator()(const std::string& name, Size& counter) { file.keep(name, std::vector<Size>{counter}); }
  void operator()(const std::string& name, std::vector<double>& numbers) { file.keep(name, numbers); }
};

template <Backend B>
struct LoadState {
  B& backend;
  TensorReader& file;

  template <Storable T>
  void operator()(const std::string& name, SpanOn<T, B> values) {
    const std::vector<T> stored = file.read<T>(name, {values.size()});
    backend.copy(values.data(), stored.data(), stored.size() * sizeof(T));
    backend.synchronize();
  }
  void operator()(const std::string& name, Size& counter) {
    counter = file.read<Size>(name, {1}).at(0);
    require(counter >= 0 && counter < Size{1} << 60, "its ", name, " is out of range");
  }
  void operator()(const std::string& name, std::vector<double>& numbers) {
    numbers = file.read<double>(name);
  }
};

/// Tells data apart, in words that a message can show.
inline std::string fingerprint(const Csr& events, std::initializer_list<const Csr*> related = {}) {
  Crc32 crc;
  const auto add = [&](const Csr* rows) {
    crc.add(bytes_of(rows->offsets()));
    crc.add(bytes_of(rows->columns()));
  };
  add(&events);
  std::ranges::for_each(related, add);
  return std::to_string(events.entries()) + " events of " + std::to_string(events.rows()) + " users on " +
         std::to_string(events.cols()) + " items, checksum " + std::to_string(crc.value());
}

}  // namespace detail

struct CheckpointOptions {
  /// Go on from the file, if there is one.
  bool resume = false;
  /// About the most of a fit's time to spend on writing. 1 writes after every epoch.
  double time_share = 0.1;
  /// More, of the caller's, that must be the same to resume.
  std::map<std::string, std::string> settings = {};
  /// Kept in the file: see `notes_in`. Notes and settings are UTF-8, and together at most 64 KiB as JSON.
  std::string notes = {};
};

/// A callback for `fit` that keeps all its state in a file, so that a resumed fit ends with the bits of an
/// unbroken one. Only the number of epochs, the threads and the back end may differ between the two.
class Checkpoint {
 public:
  /// `events` is what the model is trained on. Throws if `path` cannot be written.
  Checkpoint(std::filesystem::path path, const Csr& events, CheckpointOptions options = {})
      : path_(std::move(path)), options_(std::move(options)), data_(detail::fingerprint(events)) {
    detail::require_between("time_share", options_.time_share, 1e-9, 1);
    require_storable({{"settings", options_.settings}, {"notes", options_.notes}});
    require_writable(path_);
  }

  /// The `notes` that a checkpoint was written with.
  static std::string notes_in(const std::filesystem::path& path) {
    return detail::with_tensors(path, kind, [](detail::TensorReader& file) { return file.text("notes"); });
  }

  /// The epoch that the latest fit went on from, or 0.
  [[nodiscard]] Index resumed_at() const { return resumed_at_; }

  // The rest serves `fit`, and is not public API.

  void on_start(const FitOptions& fit) {
    const Holdout* valid = fit.validation;
    settings_ = {
        {"the training data", data_}, {"the validation data", "none"}, {"eval_every", fit.eval_every}};
    if (valid != nullptr) {
      settings_["the validation data"] =
          detail::fingerprint(valid->truth(), {&valid->queries().histories, &valid->queries().excluded});
      settings_["patience"] = fit.patience;
      settings_["the watched figure"] =
          (fit.watch == Watch::ndcg ? "ndcg@" : "recall@") + std::to_string(fit.k);
    }
    for (const auto& [name, value] : options_.settings) settings_[name] = value;
    resumed_at_ = 0;
    wait_seconds_ = 0;
  }

  template <detail::Resumable F>
  void restore(F& fit) {
    settings_.update(detail::options_json(fit.model().options()));
    if (!options_.resume || !std::filesystem::exists(path_)) return;
    detail::with_tensors(path_, kind, [&](detail::TensorReader& file) {
      require_same(detail::with_defaults(nlohmann::json::parse(file.text("settings"), nullptr, false)));
      detail::LoadState<typename F::Engine> load{fit.model().backend(), file};
      fit.visit_state(load);
    });
    resumed_at_ = fit.epochs();
  }

  template <detail::Resumable F>
  void store(F& fit, bool ending) {
    if (!ending && since_written_.seconds() < wait_seconds_) return;
    const detail::Stopwatch writing;
    detail::TensorWriter file(kind);
    file.describe("settings", settings_.dump());
    file.describe("notes", options_.notes);
    detail::SaveState<typename F::Engine> save{fit.model().backend(), file};
    fit.visit_state(save);
    file.write(path_);
    wait_seconds_ = writing.seconds() * (1 / options_.time_share - 1);
    since_written_ = {};
  }

 private:
  static constexpr const char* kind = "checkpoint";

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
      if (value.is_string()) return detail::printable(value.get<std::string>());
      return value.is_primitive() ? value.dump() : "something else";
    };
    std::string differences;
    for (const auto& [name, value] : settings_.items()) {
      if (!stored.contains(name) || stored[name] == value) continue;
      const std::string difference =
          name + " was " + shown(stored[name]) + " and is now " + shown(value) + "; ";
      detail::require(name != "model", "cannot resume: the ", difference, cure);
      differences += difference;
    }
    detail::require(differences.empty(), "cannot resume: ", differences, cure);
    for (const auto& setting : settings_.items()) {
      detail::require(stored.contains(setting.key()), "cannot resume: it has no ", setting.key(), "; ", cure);
    }
  }

  static constexpr const char* cure = "run as before, or start anew with another checkpoint file";

  std::filesystem::path path_;
  CheckpointOptions options_;
  std::string data_;
  nlohmann::json settings_;
  Index resumed_at_ = 0;
  detail::Stopwatch since_written_;
  double wait_seconds_ = 0;
};

}  // namespace drrec
