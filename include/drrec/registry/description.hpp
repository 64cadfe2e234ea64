#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "drrec/registry/training_data.hpp"

namespace drrec {

/// Another name for a model, with some of its options fixed: LightGCN is DR-GNN without its robust parts.
struct Preset {
  std::string name, title, help;
  Settings fixed;
};

/// A value of one option that sets others.
struct Implication {
  const char* option;
  Value value;
  Settings defaults = {};  ///< The caller may still set these.
  Settings fixed = {};     ///< The caller may not.
  bool keep_seen = false;  ///< Whether lists then keep seen items, by default.
};

/// A bar chart for the report.
struct Histogram {
  std::string title, note, x_label, y_label;
  std::vector<std::string> bins;
  std::vector<Index> counts;
};

/// How an update trains a model that has epochs.
struct WarmTraining {
  /// For 1% of new events; it grows with their square root. An encoder trains on the new events and about as
  /// many others, for this many epochs.
  Index epochs = 6;
  double lr_share = 0.12;  ///< Of the model's option `lr`, if it has one.
};

/// One of the models that another combines. What is empty is to be chosen on validation data.
struct PartRecipe {
  Settings settings;                  ///< Complete.
  std::optional<Index> epochs = {};   ///< For a model that has any.
  std::optional<double> weight = {};  ///< As in `FormPart`.
  double floor = FormPart{}.floor;    ///< The same.
};

class Descriptions;

/// All that the library knows of a model, other than its code.
struct Description {
  std::string name;   ///< In lower case, as commands and files name it.
  std::string title;  ///< As prose names it.
  std::string help = {};
  std::optional<Family> family = Family::graph;  ///< None: it serves both.

  std::vector<Option> options = {};    ///< The search tries them in this order.
  std::vector<Option> shortcuts = {};  ///< Options that only imply others, and are not stored.
  std::vector<Implication> implications = {};

  /// The first preset is the model without its robust parts, which reports compare it with. Where settings
  /// fit several presets, the last names them.
  std::vector<Preset> presets = {};

  /// Where the search starts, as changes to the defaults. It is initialised without braces, which would crash
  /// g++ 12 wherever a template returns a description.
  std::vector<Settings> starting_points = std::vector<Settings>(1);

  /// Changes to the defaults that only save time. Every trial of the search has them, the baseline too.
  Settings for_speed = {};

  /// Throws `OptionError` for settings that are each in range but do not go together.
  void (*check)(const Settings&) = nullptr;

  /// The least number of bytes that training needs.
  double (*memory)(const Settings&, const Csr& events) = nullptr;

  /// What the report should show of a trained model.
  std::vector<Histogram> (*histograms)(const Settings&, const Form&, const Csr& events) = nullptr;

  /// Whether the model recommends what a user has already picked. Its lists then keep seen items by default,
  /// and the search tries it only if they are kept.
  bool keep_seen = false;

  std::string robust_parts = "robust parts";  ///< What the first preset leaves out, in the plural.

  /// False if the model is fitted in one pass, by its constructor. The registry fills this in.
  bool has_epochs = true;

  WarmTraining warm = {};
  bool can_start_warm = false;  ///< Whether the model has `start_from`. The registry fills this in.
  bool divides = false;  ///< Whether it trains on several ranks, by `own_values`. The registry fills this in.

  /// Throws `OptionError` for settings that several ranks cannot train with.
  void (*check_divided)(const Settings&) = nullptr;

  /// For a model that combines others: those that its settings name. Training fits them first, and passes
  /// them in `TrainingData::parts`.
  std::vector<PartRecipe> (*parts)(const Descriptions&, const Settings&) = nullptr;
  /// The inverse of `parts`, which gives complete settings.
  Settings (*of_parts)(const Descriptions&, const std::vector<PartRecipe>&, Family) = nullptr;

  /// The family that the model is trained as. Throws `OptionError` if it is not the one that was asked for.
  [[nodiscard]] Family family_for(std::optional<Family> asked) const {
    const Family own = family.value_or(asked.value_or(Family::graph));
    detail::require<OptionError>(asked.value_or(own) == own, name, " is a ", name_of(own),
                                 " model; correct the `family`");
    return own;
  }

  /// The shortcuts, then the options.
  [[nodiscard]] std::vector<Option> all_options() const {
    std::vector<Option> all = shortcuts;
    all.insert(all.end(), options.begin(), options.end());
    return all;
  }

  /// The row of an option or a shortcut, or null.
  [[nodiscard]] DRREC_COLD const Option* option(std::string_view wanted) const {
    for (const auto* rows : {&options, &shortcuts}) {
      for (const Option& row : *rows) {
        if (row.name == wanted) return &row;
      }
    }
    return nullptr;
  }
};

/// What a model's name and some of its options come to.
struct Resolution {
  Settings settings;                ///< Complete.
  std::vector<std::string> unused;  ///< The options that were given and have no effect.
  bool keep_seen = false;
};

/// A model as a user would ask for it.
struct Label {
  std::string name, title;  ///< Those of the preset that fits, or else the model's.
  Settings options;         ///< Those that the search varies, and any others that are not at their defaults.

  /// The options as "loss bpr, l2 0.01".
  [[nodiscard]] DRREC_COLD std::string text() const {
    std::string all;
    for (const auto& [option, value] : options) {
      all += strings::sentence(all.empty() ? "" : ", ", option, ' ', value.text());
    }
    return all;
  }
};

}  // namespace drrec
