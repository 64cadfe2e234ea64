#pragma once

#include <cmath>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "drrec/io/detail/json_fields.hpp"
#include "drrec/io/log/parse_where.hpp"
#include "drrec/serve/explainer.hpp"
#include "drrec/serve/recommender.hpp"

namespace drrec {

/// A query names an item that the model does not have, or there is no query of its name.
class NotFound : public Error {
 public:
  using Error::Error;
};

namespace detail {

/// An object with the item's ID and, if there are names, its name or null.
inline nlohmann::ordered_json item_json(std::string_view id, const ItemNames* names) {
  nlohmann::ordered_json object{{"item", json_text(id)}};
  if (names != nullptr)
    object["name"] = names->name(id).empty() ? nlohmann::ordered_json()
                                             : nlohmann::ordered_json(json_text(names->name(id)));
  return object;
}

DRREC_COLD inline nlohmann::ordered_json json_of_why(const Explanation& why, std::string_view item,
                                                     const ItemNames* names) {
  using Json = nlohmann::ordered_json;
  Json json = item_json(item, names);
  json.update({{"score", why.score},
               {"remainder", why.remainder},
               {"interest", why.interest ? Json(*why.interest) : Json()},
               {"left_out", why.left_out},
               {"popular", why.popular},
               {"because", Json::array()},
               {"unknown_items", Json::array()}});
  for (const std::string& id : why.unknown_items) json["unknown_items"].push_back(json_text(id));
  for (const Reason& reason : why.because) {
    Json& entry = json["because"].emplace_back(item_json(reason.item, names));
    entry["contribution"] = reason.contribution;
    if (reason.attention) entry["attention"] = *reason.attention;
    for (const std::string& word : reason.shared) entry["shared"].push_back(json_text(word));
  }
  return json;
}

}  // namespace detail

/// Answers queries that come as JSON, for the server and for the C interface. docs/server.md has the requests
/// and their limits. Any number of threads may call it at once, if they may call the `Recommender`.
class JsonQueries {
 public:
  /// Adds what else is known of a person, such as their latest events.
  using Completer = std::function<void(Person&)>;

  /// `encoders` are those that serve the model. With no `names`, it shows those of the model's table.
  DRREC_COLD JsonQueries(Recommender recommender, Encoders<Cpu> encoders,
                         std::shared_ptr<const ItemNames> names = {})
      : recommender_(std::move(recommender)), encoders_(std::move(encoders)), names_(std::move(names)) {
    if (!names_ && model().table && model().table->has_names()) names_ = model().table;
    for (Index item = 0; item < model().items(); ++item)
      starts_.push_back(start_of(model().ids.items.id(item)));
  }

  [[nodiscard]] const Recommender& recommender() const { return recommender_; }  ///< As it was given.

  /// `query` is recommend, similar, score, explain or audience. It throws `OptionError` for a request that
  /// is malformed or past a limit, and `NotFound` for an unknown item. An unknown user is no error.
  [[nodiscard]] std::string answer(std::string_view query, std::string_view request,
                                   const Completer& complete = {}) const {
    const nlohmann::json json = Fields::parse(request);
    if (query == "recommend") {
      const Fields fields(
          json, {"user", "history", "types", "k", "allow", "deny", "only", "diversity", "keep_seen"});
      return text_of(recommender_.for_person(person_in(fields, complete), request_in(fields)));
    }
    if (query == "similar") {
      const Fields fields(json, {"item", "k", "allow", "deny", "only", "diversity"});
      const Request options = request_in(fields);
      return text_of({recommender_.similar_to(item_in(fields), options)});
    }
    if (query == "score") {
      const Fields fields(json, {"user", "history", "types", "items", "keep_seen"});
      const auto items = fields.texts("items", most_scored);
      if (!items) detail::fail<OptionError>("`items` is missing");
      return text_of(recommender_.score(person_in(fields, complete), *items, request_in(fields)));
    }
    if (query == "explain") return explained({json, {"user", "history", "types", "item"}}, complete);
    if (query == "audience") return audience({json, {"item", "k", "keep_seen"}});
    detail::fail<NotFound>("there is no query ", strings::shown(query),
                           "; there are recommend, similar, score, explain and audience");
  }

 private:
  using Fields = detail::JsonFields;
  static constexpr Size longest = 1000, most_scored = 10'000, most_filtered = 100'000, most_tests = 20;

  [[nodiscard]] const TrainedModel& model() const { return recommender_.model(); }

  static Person person_in(const Fields& fields, const Completer& complete) {
    auto history = fields.texts("history", longest);
    Person person{fields.text("user")};
    detail::require<OptionError>(person.user || history, "give `user`, `history` or both");
    if (history) person.history = std::move(*history);
    if (auto types = fields.texts("types", longest)) person.types = std::move(*types);
    detail::require_a_type_each(person);
    if (complete) complete(person);
    return person;
  }

  [[nodiscard]] std::string item_in(const Fields& fields) const {
    std::string item = fields.needed("item");
    if (model().ids.items.match(item) == no_index)
      detail::fail<NotFound>("the model has no item ", strings::shown(item));
    return item;
  }

  [[nodiscard]] Request request_in(const Fields& fields) const {
    const double k = fields.number("k", Request{}.k, 1, longest);
    detail::require<OptionError>(k == std::floor(k), "`k` must be a whole number");
    Request request{.k = static_cast<Index>(k),
                    .allow = fields.texts("allow", most_filtered),
                    .deny = fields.texts("deny", most_filtered).value_or(std::vector<std::string>()),
                    .keep_seen = fields.flag("keep_seen"),
                    .popular_for_unknown = true,
                    .diversity = fields.number("diversity", 0, 0, 1e3),
                    .names = names_.get()};
    const nlohmann::json* only = fields.find("only");
    if (only == nullptr) return request;
    const auto tests = only->is_string()
                           ? std::vector{fields.needed("only")}
                           : fields.texts("only", most_tests).value_or(std::vector<std::string>());
    for (const std::string& test : tests) request.only.push_back(parse_where(test, "only"));
    return request;
  }

  /// An entry of a list, up to its score.
  [[nodiscard]] std::string start_of(std::string_view id) const {
    std::string text = detail::item_json(id, names_.get()).dump();
    text.pop_back();
    return text += ",\"score\":";
  }

  [[nodiscard]] std::string text_of(const Recommendations& list) const {
    std::string text = "{\"items\":[";
    text.reserve(64 * list.items.size() + 64);
    for (const ScoredItem& entry : list.items) {
      const Index item = model().ids.items.find(entry.id);
      if (&entry != list.items.data()) text += ',';
      item != no_index ? text += starts_[item] : text += start_of(entry.id);
      text += std::isfinite(entry.score) ? strings::shortest(static_cast<float>(entry.score)) : "null";
      text += '}';
    }
    text += list.popular ? R"(],"popular":true,"unknown_items":[)" : R"(],"popular":false,"unknown_items":[)";
    for (const std::string& id : list.unknown_items)
      text.append(&id != list.unknown_items.data() ? "," : "")
          .append(nlohmann::json(strings::json_text(id)).dump());
    return text += "]}";
  }

  [[nodiscard]] DRREC_COLD std::string explained(const Fields& fields, const Completer& complete) const {
    const Person person = person_in(fields, complete);
    const std::string item = item_in(fields);
    std::unique_lock lock(explainer_mutex_);
    if (!explainer_) explainer_ = std::make_unique<Explainer>(model(), encoders_);
    lock.unlock();
    return detail::json_of_why(explainer_->for_person(person, item, true), item, names_.get()).dump();
  }

  [[nodiscard]] DRREC_COLD std::string audience(const Fields& fields) const {
    const Request request = request_in(fields);
    nlohmann::ordered_json users = nlohmann::ordered_json::array();
    for (const ScoredItem& user : recommender_.audience(item_in(fields), request).items)
      users.push_back({{"user", strings::json_text(user.id)}, {"score", user.score}});
    return "{\"users\":" + users.dump() + '}';
  }

  Recommender recommender_;
  Encoders<Cpu> encoders_;
  std::shared_ptr<const ItemNames> names_;
  std::vector<std::string> starts_;  ///< For each item, since writing JSON would take longer than ranking.
  mutable std::mutex explainer_mutex_;
  mutable std::unique_ptr<const Explainer> explainer_;  ///< Made on first use.
};

}  // namespace drrec
