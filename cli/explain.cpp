#include <iomanip>
#include <sstream>

#include "commands.hpp"
#include "cpu_encoders.hpp"
#include "drrec/serve/explainer.hpp"
#include "labels.hpp"
#include "result_values.hpp"
#include "saved_model.hpp"

namespace drrec::cli {
namespace {

Json explanation_json(const Explanation& explanation, const std::string& item, const Labels& labels) {
  Json json = labels.json("item", item);
  json.update(json_of(compiled::values_of(explanation)));
  json["because"] = Json::array();
  for (const Reason& reason : explanation.because) {
    Json& entry = json["because"].emplace_back(labels.json("item", reason.item));
    entry["contribution"] = reason.contribution;
    if (reason.attention) entry["attention"] = *reason.attention;
  }
  return json;
}

void print_explanation(std::ostream& out, const Explanation& explanation, const ExplainArguments& arguments,
                       const Labels& labels) {
  const auto line = [&](const std::string& amount, const std::string& attention, const std::string& text) {
    out << std::setw(12) << amount << std::setw(explanation.interest ? 11 : 0) << attention << "  " << text
        << '\n';
  };
  const auto amount = [](double value) {
    return (std::ostringstream() << std::setprecision(4) << value).str();
  };
  out << labels.text(arguments.item) << " scores " << amount(explanation.score);
  if (explanation.interest) out << ", by interest " << *explanation.interest;
  out << '\n';
  line("contribution", explanation.interest ? "attention" : "", "from");
  const Size all = std::ssize(explanation.because), shown_items = std::min<Size>(all, arguments.k);
  double others = 0;
  for (Size n = 0; n < all; ++n) {
    const Reason& reason = explanation.because[n];
    others += n < shown_items ? 0 : reason.contribution;
    if (n < shown_items)
      line(amount(reason.contribution), reason.attention ? fixed(*reason.attention, 3) : "",
           labels.text(reason.item));
  }
  if (all > shown_items)
    line(amount(others), "", counted(all - shown_items, "other item") + " of the history");
  if (explanation.remainder != 0 || all == 0)
    line(amount(explanation.remainder), "", "the remainder, which is not due to the history");
}

}  // namespace

int explain(const CommonArguments& common, const ExplainArguments& arguments) {
  const TrainedModel model = load(arguments.model);
  const Labels labels(common, model.ids.items);
  item_number(model, arguments.item);
  if (arguments.user) user_number(model, *arguments.user);
  const Explainer explainer(model, compiled::encoders());
  const Explanation explanation = arguments.user ? explainer.for_user(*arguments.user, arguments.item)
                                                 : explainer.for_history(arguments.history, arguments.item);
  if (const auto& unknown = explanation.unknown_items; !unknown.empty()) {
    warn("left out ", counted(std::ssize(unknown), "item"), " that the model does not know, such as ",
         shown(unknown.front()), near_miss(model.ids.items, unknown, "item"));
  }
  if (explanation.popular) warn("the history has no known item, so the score is the item's number of events");
  if (explanation.left_out)
    note(common, "lists leave this item out, because it was picked before or rated too low");
  if (common.json) {
    std::cout << explanation_json(explanation, arguments.item, labels).dump() << '\n';
  } else {
    print_explanation(std::cout, explanation, arguments, labels);
  }
  return 0;
}

}  // namespace drrec::cli
