#pragma once

#include <algorithm>

#include "drrec/models/desmil/options.hpp"
#include "drrec/registry/description.hpp"

namespace drrec::detail {

/// Counts the large arrays, with room for a batch of full histories as the extractor makes it. It errs low.
inline double desmil_memory(const Settings& settings, const Csr& events) {
  const auto options = options_of<DesmilOptions>(settings);
  const double dim = options.dim, length = options.history_length;
  const bool by_user = options.order == SampleOrder::by_user;
  const double batch =
      std::min<double>(options.batch, by_user ? events.rows() : events.entries() - events.rows());
  const double copies =
      3 + (options.dropout > 0 ? 1 : 0) + (options.positions == Positions::oldest_in_values ? 0 : 1);
  const double scores =
      (options.max_over_interests ? options.interests + 2 : 1) + (options.hard_negatives > 0 ? 1 : 0);
  const double attention = length * dim + options.hidden * (dim + options.interests);
  return sizeof(float) *
         ((uses_rms_prop(options) ? 2 : 3) * dim * events.cols() + 4.0 * events.entries() + 4 * attention +
          batch * length * (copies * dim + 2.0 * (options.hidden + options.interests)) +
          batch * (scores * options.negatives + 2 * dim * options.interests) + 2 * dim * options.negatives);
}

DRREC_COLD inline Description describe_desmil() {
  std::vector<Option> options = table_of(DesmilOptions{}).rows();
  options.insert(options.begin() + 1, half_life_option());
  options.push_back(
      popularity_penalty_option([](const Settings& s) { return s["scoring"] == "cosine" ? 0.02 : 0.2; }));
  options.back().needs = Option::Needs::items;
  options.push_back(trend_option([](const Settings& s) { return s["scoring"] == "cosine" ? 0.1 : 0.8; }));
  options.push_back(storage_option());
  return {
      .name = desmil_name,
      .title = "DESMIL",
      .help = "Multi-interest attention, with sample weights that lessen the dependence between interests",
      .family = Family::sequence,
      .options = std::move(options),
      .shortcuts = {{.name = "recipe",
                     .value = "tuned",
                     .help = "The paper's recipe has other defaults, and keeps seen items in the lists",
                     .choices = {"tuned", "paper"}}},
      .implications = {{"recipe", "paper", changes(DesmilOptions{}, paper_recipe()), {}, true, true}},
      .presets = {{"comirec", "ComiRec-SA", "No sample weights", {{"lambda", 0.0}, {"group_dro", 0.0}}}},
      .starting_points = {{}, {{"lazy_adam", true}}, {{"recipe", "paper"}}},
      .for_speed = {{"item_optimizer", "rmsprop"}},
      .memory = desmil_memory,
      .robust_parts = "HSIC sample weights",
      .warm = {.epochs = 1, .lr_share = 0.1},
      .check_divided =
          [](const Settings& settings) { require_divisible(options_of<DesmilOptions>(settings)); },
      .alternatives = {{.changes = {{"interests", 2}}},
                       {.changes = {{"interests", 1}}},
                       {.changes = {{"interests", 4}, {"variance_penalty", 10.0}}}}};
}

}  // namespace drrec::detail
