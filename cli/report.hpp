#pragma once

#include <array>
#include <charconv>
#include <nlohmann/json.hpp>
#include <ostream>
#include <string>
#include <vector>

#include "arguments.hpp"

/// Results as JSON and as text.
namespace drrec::cli {

using Json = nlohmann::ordered_json;

using Recommend = std::function<Rankings(const Queries&, Index)>;

/// The figures of one model on one holdout.
struct Scores {
  std::vector<Metrics> at_each_k;
  std::vector<std::vector<UserMetrics>> each_user;  ///< For each k.
  double seconds = 0;                               ///< For the ranking and its figures at one k.
};

Scores score(const Recommend& recommend, const Holdout& holdout, const std::vector<Index>& ks);

/// Says how many users are ranked, and what no model could find.
void describe(const CommonArguments& common, const std::string& path, const Holdout& holdout);

Json to_json(const Scores& scores, const Holdout& holdout);

/// The fewest digits that read back as the same number.
template <std::floating_point T>
std::string shortest(T value) {
  std::array<char, 32> text{};
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), value).ptr};
}

/// Adds the curve, the times and the sample weights of a fit.
void add_fit(Json& report, const Trained& model);

/// `rows` maps names to what `to_json` gave. Prints a row for each name and k.
void print_table(std::ostream& out, const Json& rows);

/// The table of those of "valid" and "test" that `report` has.
void print_valid_and_test(std::ostream& out, const Json& report);

/// The dependence between interests over the fit, and where the sample weights ended.
void print_sample_weights(std::ostream& out, const Trained& model);

}  // namespace drrec::cli
