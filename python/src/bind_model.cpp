#include "cpu_encoders.hpp"
#include "doubts.hpp"
#include "drrec/io/store/model_file.hpp"
#include "drrec/report/drift_report.hpp"
#include "long_call.hpp"
#include "objects.hpp"
#include "result_values.hpp"

namespace drrec::python {
namespace {

Request request_of(const Keywords& given, Request filters) {
  filters.k = given.count("k").value_or(filters.k);
  filters.keep_seen = given.flag("keep_seen");
  filters.popular_for_unknown = given.flag("popular_for_unknown").value_or(false);
  filters.diversity = given.number("diversity", {0, 1e3}).value_or(0);
  filters.threads = given.threads();
  return filters;
}

/// `kind` says what `owners` holds: "users", "histories" or "items". Returns the items of all lists by
/// number, their scores, where each list ends, which lists are popular ones, and the histories' unknown
/// items.
///
/// Threads that serve wait for each other's GIL, so all else is done without it.
nb::tuple rank(const Model& model, const std::string& kind, nb::handle owners, const nb::dict& keywords,
               nb::handle allow, nb::handle deny, const ItemNames* names) {
  const Keywords given(keywords);
  Request request{.names = names};
  if (!allow.is_none()) request.allow = ids_of(allow, "allow");
  if (!deny.is_none()) request.deny = ids_of(deny, "deny");
  std::vector<std::vector<std::string>> histories;
  std::vector<std::string> ids, unknown;
  if (kind == "histories") {
    for (const nb::handle history : owners) histories.push_back(ids_of(history, "history"));
  } else {
    ids = ids_of(owners, kind.c_str());
  }
  std::vector<Size> numbers, ends;
  std::vector<float> scores;
  std::vector<bool> popular;
  {
    const nb::gil_scoped_release released;
    request = request_of(given, std::move(request));
    std::vector<Recommendations> answers;
    if (kind == "items") {
      for (const std::string& item : ids) answers.push_back({model.recommender.similar_to(item, request)});
    } else {
      answers = kind == "users" ? model.recommender.for_users(ids, request)
                                : model.recommender.for_histories(histories, request);
    }
    for (const Recommendations& answer : answers) {
      for (const ScoredItem& item : answer.items) {
        numbers.push_back(model.trained().ids.items.find(item.id));
        scores.push_back(static_cast<float>(item.score));
      }
      ends.push_back(std::ssize(numbers));
      popular.push_back(answer.popular);
      append(unknown, answer.unknown_items);
    }
  }
  return nb::make_tuple(array_of(std::move(numbers)), array_of(std::move(scores)), ends, popular,
                        texts_of(unknown));
}

nb::dict explain(Model& model, nb::handle user, nb::handle history, nb::handle item) {
  if (!model.explainer) model.explainer.emplace(model.trained(), compiled::encoders());
  const Explanation explanation = history.is_none()
                                      ? model.explainer->for_user(id_of(user), id_of(item))
                                      : model.explainer->for_history(ids_of(history, "history"), id_of(item));
  nb::dict result = dict_of(compiled::values_of(explanation));
  nb::list because;
  for (const Reason& reason : explanation.because)
    because.append(
        nb::make_tuple(model.trained().ids.items.find(reason.item), reason.contribution, reason.attention));

  result["because"] = because;
  result["unknown"] = texts_of(explanation.unknown_items);
  return result;
}

/// A view that keeps the model alive, or None.
nb::object tensor(nb::handle self, const std::string& name) {
  const Form form = nb::cast<const Model&>(self).trained().form();
  const Tensors& tensors = form.with_vectors().tensors;
  if (!tensors.contains(name)) return nb::none();
  const MatrixView<const float> matrix = tensors.matrix(name);
  const auto rows = static_cast<std::size_t>(matrix.rows()), cols = static_cast<std::size_t>(matrix.cols());
  return nb::ndarray<nb::numpy, const float>(matrix.data(), {rows, cols}, self).cast();
}

nb::dict describe(const Model& model) {
  const TrainedModel& trained = model.trained();
  nb::dict facts = dict_of(compiled::values_of(trained));
  facts["options"] = dict_of(trained.settings());
  facts["valid"] = dict_of(trained.validation);
  return facts;
}

nb::tuple evaluate_model(const Model& model, const Events& test, const std::vector<Index>& ks,
                         const nb::dict& keywords, nb::handle show) {
  const Keywords given(keywords);
  const TrainedModel& trained = model.trained();
  LongCall call(show);
  compiled::Doubts doubts;
  const Evaluation scores = call.run([&] {
    const Holdout holdout(
        trained.histories, histories(test.log),
        {given.flag("keep_seen").value_or(trained.keep_seen), &trained.also_seen,
         given.count("eval_users").value_or(std::numeric_limits<Index>::max()), given.seed(), true,
         &trained.disliked, given.flag("valid_in_history").value_or(false)});
    doubts = compiled::doubts_of(holdout, facts_of(trained, compiled::models()).family);
    const compiled::Session session = compiled::open_cpu({.threads = given.threads()});
    return evaluate_at(session.trainer.serve(trained), holdout, ks, 0, call.hook("ranking"));
  });
  return nb::make_tuple(dict_of(scores.summary), messages_of(doubts));
}

nb::dict drift(const Model& model, const Events& events, const ItemNames* names, const nb::dict& keywords,
               nb::handle show) {
  const Keywords given(keywords);
  LongCall call(show);
  const DriftOptions usual,
      options{given.number("least_shift", {0, 1}).value_or(usual.least_shift), true,
              given.count("eval_users").value_or(usual.eval_users), given.seed(), call.hook("measuring")};
  const Drift found = call.run([&] {
    const compiled::Session session = compiled::open_cpu({.threads = given.threads()});
    return measure_drift(session.trainer.serve(model.trained()), model.trained(), events.log, options);
  });
  nb::dict result = dict_of(compiled::values_of(found));
  for (const auto& [key, changes] : {std::pair("risen", &found.risen), {"fallen", &found.fallen}}) {
    nb::list list;
    for (const ItemChange& change : *changes)
      list.append(nb::make_tuple(change.item, change.before, change.after));
    result[key] = list;
  }
  result["item_ids"] = ids_object(events.ids.items, model.trained().notes.contains("text_items"));
  result["warnings"] = messages_of(compiled::doubts_of(found, model.trained(), events.log));
  result["report"] = text_of(drift_html(found, events.ids.items, names));
  return result;
}

}  // namespace

void bind_model(nb::module_& module) {
  using namespace nb::literals;
  using Released = nb::call_guard<nb::gil_scoped_release>;
  nb::class_<Model>(module, "Model")
      .def_prop_ro("ids", [](const Model& model) -> const Ids& { return model.trained().ids; })
      .def("user_ids",
           [](const Model& model) {
             return ids_object(model.trained().ids.users, model.trained().notes.contains("text_users"));
           })
      .def("item_ids",
           [](const Model& model) {
             return ids_object(model.trained().ids.items, model.trained().notes.contains("text_items"));
           })
      .def("rank", rank, "kind"_a, "owners"_a, "keywords"_a, "allow"_a.none(), "deny"_a.none(),
           "names"_a.none())
      .def("explain", explain, "user"_a.none(), "history"_a.none(), "item"_a.none())
      .def("tensor", tensor)
      .def("describe", describe)
      .def("evaluate", evaluate_model)
      .def("drift", drift, "events"_a, "names"_a.none(), "keywords"_a, "show"_a)
      .def(
          "save",
          [](const Model& model, const std::filesystem::path& path) { save_model(path, model.trained()); },
          Released());
  module.def(
      "load", [](const std::filesystem::path& path) { return model_of(load_model(path)); }, Released());
}

}  // namespace drrec::python
