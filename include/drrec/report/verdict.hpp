#pragma once

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <string>
#include <vector>

#include "drrec/registry/descriptions.hpp"
#include "drrec/report/detail/plot.hpp"
#include "drrec/report/findings.hpp"
#include "drrec/search/detail/search_space.hpp"

namespace drrec {

/// The outcome in plain words.
struct Verdict {
  /// One line, such as "DR-GNN beats the best sellers by 52%".
  std::string headline, reasons;  ///< `reasons` has the metrics, their 95% intervals and the cautions.
  std::string robustness = {};    ///< What the robust parts add. Empty without trials.
  /// What the items' features add. It is empty without trials, or without a table of items.
  std::string features = {};
  /// The first contender's gain over each. There is only its own, of 0, if it has too few users.
  std::vector<Gain> gains = {};
};

namespace detail {

inline std::string metric_name(const Findings& findings) {
  return std::string(findings.watch == Watch::ndcg ? "NDCG@" : "Recall@") +
         std::to_string(findings.contenders.at(0).metrics.k);
}

/// The model's title, and a ranker's function.
inline std::string choice_name(const Choice& choice, const Descriptions& models) {
  const Value* function = choice.settings.find("function");
  return models.label(choice.settings).title + (function != nullptr ? ", " + function->text() : "");
}

/// What a sentence calls a contender after its first word.
inline std::string rival_name(const Findings& findings, std::size_t number) {
  return findings.best_sellers == number ? "the best sellers" : findings.contenders.at(number).name;
}

/// A difference as a share of `base`, such as "52%".
inline std::string percent_of(double difference, double base) {
  const double share = std::abs(difference) / base;
  return strings::fixed(100 * share, share < 0.1 ? 1 : 0) + '%';
}

/// "beats LightGCN by 52%", for the first contender's gain over another.
inline std::string standing(const Findings& findings, std::size_t number, const Gain& gain) {
  const std::string name = rival_name(findings, number);
  if (gain.low <= 0 && gain.high >= 0) return "shows no clear gain over " + name;
  const double base = monitored(findings.contenders.at(number).metrics, findings.watch);
  return sentence(gain.mean > 0 ? "beats " : "falls short of ", name,
                  base > 0 ? " by " + percent_of(gain.mean, base) : "");
}

/// Finds the best trial with robust parts, or with features, whose settings were also tried without them, and
/// compares the two. A gain over a baseline's defaults may come from tuning, but this one cannot.
DRREC_COLD inline std::string gain_of_parts(const Findings& findings, const Descriptions& models,
                                            bool of_features) {
  const Trial *robust = nullptr, *plain = nullptr;
  for (const Trial& one : findings.trials) {
    if (one.each_user.empty() || models.find(one.settings["model"].text()) == nullptr) continue;
    const Description& model = models.of(one.settings);
    const Settings without = of_features ? without_features(one.settings) : models.plain(one.settings);
    if (without == simplified(model, one.settings) || (robust != nullptr && one.figure <= robust->figure))
      continue;
    for (const Trial& other : findings.trials) {
      if (other.each_user.empty() || other.end != one.end || !train_alike(model, without, other.settings))
        continue;
      if (robust == &one && other.figure <= plain->figure) continue;
      robust = &one;
      plain = &other;
    }
  }
  if (robust == nullptr)
    return findings.finalists.empty() ? ""
                                      : sentence("No setting was tried both with and without the ",
                                                 of_features ? "items' features." : "robust parts.");
  const Gain gain = paired_gain(robust->each_user, plain->each_user);
  const Description& model = models.of(robust->settings);
  const double base = plain->figure.value_or(0);
  auto text = plain_stream();
  text << model.title << "'s " << (of_features ? "item features" : model.robust_parts) << std::fixed;
  if (base == 0 || (gain.low <= 0 && gain.high >= 0)) {
    text << " add nothing clear";
  } else {
    text << (gain.mean > 0 ? " add " : " lose ") << std::setprecision(1) << 100 * std::abs(gain.mean) / base
         << '%';
  }
  text << std::setprecision(4) << ": a validation " << metric_name(findings) << " of "
       << robust->figure.value_or(0) << " with them and " << base << " without";
  if (const Value* dim = robust->settings.find("dim")) text << ", at width " << dim->text();
  if (!of_features && findings.model != nullptr && findings.model->table &&
      robust->settings.number_or("features", 0) > 0)
    text << " and with the items' features";
  text << " (trials " << robust - findings.trials.data() << " and " << plain - findings.trials.data()
       << ", with otherwise equal settings)";
  const auto [fewer, more] = std::minmax(robust->best_epoch, plain->best_epoch);
  if (2 * fewer < more)
    text << ". They kept epochs " << robust->best_epoch << " and " << plain->best_epoch
         << ", so early stopping may explain a gap";
  return text.str() + '.';
}

/// It starts with the best sellers, or else with the best simple model or the baseline. It goes on to the
/// best simple model, or to a contender that follows the best sellers, or to one that spoils a gain. `gains`
/// has one for each contender.
DRREC_COLD inline std::string headline_of(const Findings& findings, const std::vector<Gain>& gains) {
  const std::size_t first = findings.best_sellers.value_or(findings.simple.value_or(1));
  std::string text = sentence(findings.simple == 0U ? "A simple model is all that you need: " : "",
                              findings.contenders[0].name);
  if (first == 0 || first >= gains.size()) return text;
  text += ' ' + standing(findings, first, gains[first]);
  const auto beats = [&](std::size_t n) { return gains[n].low > 0; };
  std::size_t second =
      findings.simple.value_or(findings.best_sellers && first + 1 < gains.size() ? first + 1 : 0);
  for (std::size_t n = 1; beats(first) && !findings.simple && n < gains.size(); ++n)
    second = !beats(n) && (second == 0 || beats(second)) ? n : second;
  if (second == 0) return text;
  if (second != first)
    text += (beats(first) == beats(second) ? ", and " : ", but ") + standing(findings, second, gains[second]);
  return text + (findings.simple && !beats(second) ? ", which is all that you need" : "");
}

}  // namespace detail

/// Compares the first contender with the others, by a paired bootstrap over the users. With fewer than 20
/// users, the headline gives no verdict. `models` describes the models of the trials.
DRREC_COLD inline Verdict verdict_of(const Findings& findings, const Descriptions& models) {
  const Contender& ours = findings.contenders.at(0);
  const bool judged = can_be_judged(ours);
  auto text = detail::plain_stream();
  if (ours.each_user.empty()) {
    text << "This run scored it on no validation or test data.";
  } else {
    text << std::fixed << ours.name << " has a " << (findings.on_test ? "test " : "validation ")
         << detail::metric_name(findings) << " of " << monitored(ours.metrics, findings.watch) << ", over "
         << ours.each_user.size() << (judged ? " users." : " users, who are too few to judge by.");
  }
  std::vector<Gain> gains(1);
  for (std::size_t n = 1; judged && n < findings.contenders.size(); ++n) {
    const Contender& theirs = findings.contenders[n];
    const Gain gain = gains.emplace_back(gain_over(ours, theirs, findings.watch));
    text << ' ' << theirs.name << " has " << monitored(theirs.metrics, findings.watch) << ": a difference of "
         << std::showpos << gain.mean << ", with a 95% interval from " << gain.low << " to " << gain.high
         << std::noshowpos << '.';
  }
  const bool has_rival = judged && (gains.size() > 1 || findings.simple);
  if (judged && !findings.on_test) text << " The same data chose the model, so its metric is a little high.";
  for (const std::string& caution : findings.cautions) text << ' ' << caution;
  return {has_rival ? detail::headline_of(findings, gains) : "No verdict on " + ours.name, text.str(),
          judged ? detail::gain_of_parts(findings, models, false) : "",
          judged && findings.model != nullptr && findings.model->table
              ? detail::gain_of_parts(findings, models, true)
              : "",
          gains};
}

}  // namespace drrec
