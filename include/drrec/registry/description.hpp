#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "drrec/registry/training_data.hpp"

namespace drrec {

/// Another name for a model, with some of its options fixed: LightGCN is DR-GNN without its robust parts.
struct Preset {
  /// In lower case, as commands name it, such as "lightgcn".
  std::string name, title;  ///< `title` is its name in reports, such as "LightGCN".
  std::string help;         ///< One line for the program's help.
  Settings fixed;  ///< The options that it sets. A value that the caller gives for one of them is ignored.
};

/// A value of one option that sets others.
struct Implication {
  const char* option;      ///< The name of an option or a shortcut.
  Value value;             ///< The rule applies if the caller gives the option this value.
  Settings defaults = {};  ///< New defaults for other options. The caller may still set them.
  Settings fixed = {};     ///< Values for other options, which override the caller's.
  bool keep_seen = false;  ///< Whether lists then keep seen items, by default.
  bool is_recipe =
      false;  ///< Whether it stands for all of the model's settings, so that tuning chooses none.
};

/// One trial of `TrainOptions::tune`, after which the options with a `serving_step` are tuned.
struct Alternative {
  /// The options that differ from the defaults. The first one defines the trial, which is left out if the
  /// caller gives that option another value.
  Settings changes = {};
  /// The half-life, as a multiple of the one that suits the best sellers. It is longer, because a model has
  /// more to learn than counts.
  double look_back = 16;
  bool is_reserve = false;  ///< It is tried only in place of one that is left out. List these last.
};

/// A bar chart for the report.
struct Histogram {
  /// The chart's heading.
  std::string title, note;  ///< `note` is a sentence under the heading.
  /// What the bins measure.
  std::string x_label, y_label;   ///< `y_label` names the bars' height, such as "% of edges".
  std::vector<std::string> bins;  ///< The label under each bar. It may be empty.
  std::vector<Index> counts;      ///< One for each bin. They are drawn as percentages of their sum.
};

/// How an update trains a model that has epochs.
struct WarmTraining {
  /// The epochs when 1% of the events are new. They grow with the square root of that share. An encoder
  /// always has exactly this many, on the new events and about as many old ones.
  Index epochs = 6;
  double lr_share = 0.12;  ///< The update's learning rate, as a share of the model's option `lr`.
};

/// One of the models that another combines. Training chooses `epochs` and `weight` on validation data if they
/// are empty.
struct PartRecipe {
  Settings settings;                  ///< The part's model and all of its options.
  std::optional<Index> epochs = {};   ///< For a model that has any.
  std::optional<double> weight = {};  ///< As in `FormPart`.
  double floor = FormPart{}.floor;    ///< As in `FormPart`.
};

/// What a model may go by to fill in its open settings.
struct LogFacts {
  double period = 0;  ///< The days that the last tenth of the events span. It is 0 if there are no times.
  bool ages = false;  ///< Whether held-out events may be later than all the others.
  Index items = 0;    ///< The size of the catalogue.
  Index events = 0;   ///< The size of the log.
  bool has_features = false;   ///< Whether there is a table of items.
  bool lists_history = false;  ///< Whether lists may hold items of the history, as with a target type.
  bool favours_rare = false;   ///< Whether held-out events are of rarer items than the others.
  bool of_one_group = false;   ///< Whether held-out users are a group of similar ones.
};

class Descriptions;

/// All that the library knows of a model, other than its code.
struct Description {
  std::string name;                              ///< In lower case, as commands and files name it.
  std::string title;                             ///< As prose names it.
  std::string help = {};                         ///< One line for the program's help.
  std::optional<Family> family = Family::graph;  ///< None: it serves both.

  std::vector<Option> options = {};            ///< The search tries them in this order.
  std::vector<Option> shortcuts = {};          ///< Options that only imply others, and are not stored.
  std::vector<Implication> implications = {};  ///< Values of options or shortcuts that set other options.

  /// The first preset is the model without its robust parts, which reports compare it with. Where settings
  /// fit several presets, the last names them.
  std::vector<Preset> presets = {};

  /// Where the search starts, as changes to the defaults. One that sets an option which needs a table of
  /// items is left out without one. It is initialised without braces, which would crash g++ 12 wherever a
  /// template returns a description.
  std::vector<Settings> starting_points = std::vector<Settings>(1);

  /// Changes to the defaults that only save time. Every new training has them, unless it is given other
  /// values. Stored settings that lack one of these options have the row's own default, and so train as they
  /// did.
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

  bool needs_items = false;  ///< Whether it cannot be trained without `TrainingData::features`.
  std::string robust_parts = "robust parts";  ///< What the first preset leaves out, in the plural.

  /// False if the model is fitted in one pass, by its constructor. The registry fills this in.
  bool has_epochs = true;

  WarmTraining warm = {};       ///< How `update_model` trains it, if it has `start_from`.
  bool can_start_warm = false;  ///< Whether the model has `start_from`. The registry fills this in.
  bool only_by_name = false;    ///< Whether the search tries it only if `AutoOptions::models` names it.
  bool divides = false;  ///< Whether it trains on several ranks, by `own_values`. The registry fills this in.

  /// Throws `OptionError` for settings that several ranks cannot train with.
  void (*check_divided)(const Settings&) = nullptr;

  /// For a model that combines others: those that its settings name. Training fits them first, and passes
  /// them in `TrainingData::parts`.
  std::vector<PartRecipe> (*parts)(const Descriptions&, const Settings&) = nullptr;
  /// The inverse of `parts`, which gives the options that name them.
  Settings (*of_parts)(const Descriptions&, const std::vector<PartRecipe>&) = nullptr;
  /// The settings with those filled in that depend on the log.
  Settings (*for_log)(Settings, const LogFacts&) = nullptr;
  /// For a combination that learns from held-out windows: the settings that validation chooses among, the
  /// simplest first. It needs the options `windows`, `candidates` and `period`.
  std::vector<Settings> (*variants)(const Settings&) = nullptr;
  /// What `TrainOptions::tune` chooses among. With none, the model is not tuned.
  std::vector<Alternative> alternatives = {};

  /// The family that the model is trained as. Throws `OptionError` if it is not the one that was asked for.
  [[nodiscard]] Family family_for(std::optional<Family> asked) const {
    const Family own = family.value_or(asked.value_or(Family::graph));
    detail::require<OptionError>(asked.value_or(own) == own, name, " is a ", name_of(own),
                                 " model; correct the `family`");
    return own;
  }

  /// The value that a new training gives an option.
  [[nodiscard]] const Value& usual(const Option& row) const {
    return for_speed.contains(row.name) ? for_speed[row.name] : row.value;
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

/// The result of `Descriptions::resolve`: a model's name and the given options, completed with defaults.
struct Resolution {
  Settings settings;                ///< The name of the model, under "model", and all of its options.
  std::vector<std::string> unused;  ///< The options that were given and have no effect.
  bool keep_seen = false;  ///< Whether lists should keep seen items, unless the caller says otherwise.
};

/// A model as a user would ask for it.
struct Label {
  /// The name of the preset that fits the settings, or else of the model, as commands take it.
  std::string name, title;  ///< `title` is the same one's name in reports.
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
