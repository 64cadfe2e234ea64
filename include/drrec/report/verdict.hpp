#pragma once

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <string>

#include "drrec/models/descriptions.hpp"
#include "drrec/report/detail/plot.hpp"
#include "drrec/report/findings.hpp"

namespace drrec {

/// The outcome in plain words.
struct Verdict {
  std::string headline, reasons;
};

namespace detail {

/// A trial that a caller has filled in may have typed options alone.
inline Label label_of(const Trial& trial, const Descriptions& models) {
  return models.label(trial.settings.empty() ? settings_of(trial.options) : trial.settings);
}

inline std::string metric_name(const Findings& findings) {
  return std::string(findings.watch == Watch::ndcg ? "NDCG@" : "Recall@") +
         std::to_string(findings.contenders.at(0).metrics.k);
}

/// "DR-GNN beats LightGCN by 52%".
inline std::string standing(const Contender& ours, const Contender& theirs, const Gain& gain, Watch watch) {
  if (gain.low <= 0 && gain.high >= 0) return ours.name + " shows no clear gain over " + theirs.name;
  const double base = monitored(theirs.metrics, watch), share = base > 0 ? std::abs(gain.mean) / base : 0;
  auto text = plain_stream();
  text << ours.name << (gain.mean > 0 ? " beats " : " falls short of ") << theirs.name;
  if (base > 0) text << " by " << std::fixed << std::setprecision(share < 0.1 ? 1 : 0) << 100 * share << '%';
  return text.str();
}

/// A gain over a baseline's defaults may be that of tuning, and not of robustness.
inline void add_best_plain_trial(std::ostream& text, const std::vector<Trial>& trials,
                                 const Descriptions& models) {
  if (std::ssize(trials) <= AutoResult::baseline) return;
  const Label plain = label_of(trials[AutoResult::baseline], models);
  double best = 0, best_plain = 0;
  for (const Trial& trial : trials) {
    best = std::max(best, trial.figure.value_or(0));
    if (label_of(trial, models).name == plain.name)
      best_plain = std::max(best_plain, trial.figure.value_or(0));
  }
  if (best_plain == best) return;
  text << " On validation, the winner has " << best << " and the best " << plain.title << " that was tried "
       << best_plain << '.';
}

}  // namespace detail

/// `models` describes the models of the trials.
DRREC_COLD inline Verdict verdict_of(const Findings& findings, const Descriptions& models) {
  constexpr std::size_t fewest_users = 20;  // With fewer, a bootstrap would be sure of anything.
  const Contender& ours = findings.contenders.at(0);
  const bool judged = ours.each_user.size() >= fewest_users;
  std::string headline = std::string("No verdict on ") + ours.name;
  auto text = detail::plain_stream();
  if (ours.each_user.empty()) {
    text << "This run scored it on no validation or test data.";
  } else {
    text << std::fixed << ours.name << " has a " << (findings.on_test ? "test " : "validation ")
         << detail::metric_name(findings) << " of " << monitored(ours.metrics, findings.watch) << ", over "
         << ours.each_user.size() << (judged ? " users." : " users, who are too few to judge by.");
  }
  bool leads = false;
  for (std::size_t n = 1; judged && n < findings.contenders.size(); ++n) {
    const Contender& theirs = findings.contenders[n];
    const Gain gain = gain_over(ours, theirs, findings.watch);
    if (n == 1) headline = detail::standing(ours, theirs, gain, findings.watch);
    if (leads && gain.low <= 0) headline.append(", but not ").append(theirs.name);
    leads = gain.low > 0 && (leads || n == 1);
    text << ' ' << theirs.name << " has " << monitored(theirs.metrics, findings.watch) << ": a difference of "
         << std::showpos << gain.mean << ", with a 95% interval from " << gain.low << " to " << gain.high
         << std::noshowpos << '.';
  }
  if (judged) detail::add_best_plain_trial(text, findings.trials, models);
  if (judged && !findings.on_test) text << " The same data chose the model, so its metric is a little high.";
  for (const std::string& caution : findings.cautions) text << ' ' << caution;
  return {headline, text.str()};
}

}  // namespace drrec
