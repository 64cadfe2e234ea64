#include <charconv>

#include "objects.hpp"

namespace drrec::python {
namespace {

/// Nothing unless each ID is an integer of this type, written as Python writes it.
template <std::integral T>
std::optional<nb::object> integers_of(const IdMap& ids) {
  std::vector<T> integers(ids.size());
  for (Index n = 0; n < ids.size(); ++n) {
    const std::string_view id = ids.id(n);
    std::from_chars(id.data(), id.data() + id.size(), integers[n]);
    if (std::to_string(integers[n]) != id) return std::nullopt;
  }
  return array_of(std::move(integers));
}

/// `filters` has the items to allow and to deny, the tests of the table, and the categories. Each may be
/// None.
Request request_of(const nb::dict& keywords, const nb::tuple& filters) {
  const NamedValues given = values_of(keywords);
  Request request{.k = keyword(given, {"k", Request{}.k, "", {1}}).as<Index>(),
                  .popular_for_unknown = keyword(given, {"popular_for_unknown", false}).as<bool>(),
                  .diversity = keyword(given, {"diversity", 0.0, "", {0, 1e3}}).as<double>(),
                  .threads = threads_in(given)};
  if (given.contains("keep_seen")) request.keep_seen = keyword(given, {"keep_seen", false}).as<bool>();
  if (filters.empty()) return request;
  if (!filters[0].is_none()) request.allow = ids_of(filters[0], "allow");
  if (!filters[1].is_none()) request.deny = ids_of(filters[1], "deny");
  for (const std::string& test : ids_of(filters[2], "only"))
    request.only.push_back(parse_where(test, "only"));
  if (!filters[3].is_none()) request.names = nb::cast<const ItemNames*>(filters[3]);
  return request;
}

Person person_of(nb::handle user, nb::handle history) {
  return {user.is_none() ? std::nullopt : std::optional(id_of(user)),
          history.is_none() ? std::vector<std::string>() : ids_of(history, "history")};
}

/// `kind` says what `owners` holds: "users", "histories", "items", "people" as pairs of the first two, or
/// items that get an "audience". Returns the entries of all lists by number, their scores, where each list
/// ends, which lists are popular ones, and the histories' unknown items.
///
/// Threads that serve wait for each other's GIL, so all else is done without it.
nb::tuple rank(const Model& model, const std::string& kind, nb::handle owners, const nb::dict& keywords,
               const nb::tuple& filters) {
  const Request request = request_of(keywords, filters);
  std::vector<std::vector<std::string>> histories;
  std::vector<std::string> ids, unknown;
  std::vector<Person> people;
  if (kind == "histories") {
    for (const nb::handle history : owners) histories.push_back(ids_of(history, "history"));
  } else if (kind == "people") {
    for (const nb::handle pair : owners) people.push_back(person_of(pair[0], pair[1]));
  } else {
    ids = ids_of(owners, kind.c_str());
  }
  std::vector<Size> numbers, ends;
  std::vector<float> scores;
  std::vector<bool> popular;
  {
    const nb::gil_scoped_release released;
    const Recommender& recommender = model.recommender;
    std::vector<Recommendations> answers;
    if (kind == "items") answers = recommender.similar_to_each(ids, request);
    if (kind == "users") answers = recommender.for_users(ids, request);
    if (kind == "histories") answers = recommender.for_histories(histories, request);
    if (kind == "audience") answers = {recommender.audience(ids.at(0), request)};
    for (const Person& person : people) answers.push_back(recommender.for_person(person, request));
    const IdMap& listed = kind == "audience" ? model.trained().ids.users : model.trained().ids.items;
    for (const Recommendations& answer : answers) {
      for (const ScoredItem& item : answer.items) {
        numbers.push_back(listed.find(item.id));
        scores.push_back(static_cast<float>(item.score));
      }
      ends.push_back(std::ssize(numbers));
      popular.push_back(answer.popular);
      unknown.insert(unknown.end(), answer.unknown_items.begin(), answer.unknown_items.end());
    }
  }
  return nb::make_tuple(array_of(std::move(numbers)), array_of(std::move(scores)), ends, popular,
                        texts_of(unknown));
}

/// The entries of the users' lists by number, their scores, and where each list starts.
nb::tuple rank_users(const Model& model, nb::handle users, const nb::dict& keywords,
                     const nb::tuple& filters) {
  const Request request = request_of(keywords, filters);
  const std::vector<std::string> ids = ids_of(users, "users");
  Rankings lists;
  {
    const nb::gil_scoped_release released;
    lists = model.recommender.rank(model.recommender.queries_of(ids, request), request);
  }
  const auto copy = [](Span<const Index> values) { return array_of<Index>({values.begin(), values.end()}); };
  return nb::make_tuple(copy(lists.items.columns()),
                        array_of<float>({lists.scores.begin(), lists.scores.end()}),
                        copy(lists.items.offsets()));
}

/// With a history, `users` is one user or None. Returns the scores, and the history's unknown items.
nb::tuple score(const Model& model, nb::handle users, nb::handle history, nb::handle items,
                const nb::dict& keywords) {
  const Request request = request_of(keywords, nb::tuple());
  const std::vector<std::string> wanted = ids_of(items, "items"), owners = history.is_none()
                                                                               ? ids_of(users, "users")
                                                                               : std::vector<std::string>();
  const std::optional<Person> person =
      history.is_none() ? std::nullopt : std::optional(person_of(users, history));
  std::vector<float> scores;
  Recommendations answer;
  {
    const nb::gil_scoped_release released;
    if (person) answer = model.recommender.score(*person, wanted, request);
    if (!person) scores = model.recommender.score_pairs(owners, wanted, request);
    for (const ScoredItem& item : answer.items) scores.push_back(static_cast<float>(item.score));
  }
  return nb::make_tuple(array_of(std::move(scores)), texts_of(answer.unknown_items));
}

/// Returns the members of the package's `Explanation`, and then the history's unknown items.
nb::tuple explain(Model& model, nb::handle user, nb::handle history, nb::handle item) {
  if (!model.explainer) model.explainer.emplace(model.trained(), compiled::encoders());
  const Explanation explanation = model.explainer->for_person(person_of(user, history), id_of(item));
  nb::list because;
  for (const Reason& reason : explanation.because)
    because.append(nb::make_tuple(model.trained().ids.items.find(reason.item), reason.contribution,
                                  reason.attention, texts_of(reason.shared)));

  return nb::make_tuple(explanation.score, because, explanation.remainder, explanation.interest,
                        explanation.left_out, explanation.popular, texts_of(explanation.unknown_items));
}

/// A view that keeps the model alive, or None.
nb::object tensor(nb::handle self, const std::string& name) {
  const TrainedModel& model = nb::cast<const Model&>(self).trained();
  const Tensors tensors = detail::part_with_own_vectors(model.settings(), model.form()).form->tensors;
  if (!tensors.contains(name)) return nb::none();
  const MatrixView<const float> matrix = tensors.matrix(name);
  const auto rows = static_cast<std::size_t>(matrix.rows()), cols = static_cast<std::size_t>(matrix.cols());
  return nb::ndarray<nb::numpy, const float>(matrix.data(), {rows, cols}, self).cast();
}

}  // namespace

nb::object ids_object(const IdMap& ids, bool is_text) {
  for (const auto as_integers : {integers_of<std::int64_t>, integers_of<std::uint64_t>}) {
    if (const auto integers = is_text ? std::nullopt : as_integers(ids)) return *integers;
  }
  nb::list texts;
  for (Index n = 0; n < ids.size(); ++n) texts.append(text_of(ids.id(n)));
  return texts;
}

void bind_model(nb::module_& module) {
  using namespace nb::literals;
  using Released = nb::call_guard<nb::gil_scoped_release>;
  nb::class_<ItemNames>(module, "Categories")
      .def("__init__", [](ItemNames* self, const nb::dict& categories) {
        ItemNames all;
        for (const auto [item, category] : categories) all.add(id_of(item), "", id_of(category));
        new (self) ItemNames(std::move(all));
      });
  nb::class_<Model>(module, "Model")

      .def("user_ids",
           [](const Model& model) {
             return ids_object(model.trained().ids.users, model.trained().notes.contains("text_users"));
           })
      .def("item_ids",
           [](const Model& model) {
             return ids_object(model.trained().ids.items, model.trained().notes.contains("text_items"));
           })
      .def("item_names",
           [](const Model& model) {
             const TrainedModel& own = model.trained();
             std::vector<std::string> names(own.items());
             for (Index item = 0; own.table && item < own.items(); ++item)
               names[item] = own.table->name(own.ids.items.id(item));
             return texts_of(names);
           })
      .def("rank", rank)
      .def("rank_users", rank_users)
      .def("notes", [](const Model& model) { return object_of(json_of(model.trained().notes)); })
      .def("score", score, "users"_a.none(), "history"_a.none(), "items"_a, "keywords"_a)
      .def("explain", explain, "user"_a.none(), "history"_a.none(), "item"_a.none())
      .def("tensor", tensor)
      .def("describe",
           [](const Model& model) {
             return object_of(workflow::summary_of(model.trained(), compiled::models()));
           })
      .def(
          "save",
          [](const Model& model, const std::filesystem::path& path) { save_model(path, model.trained()); },
          Released());
  module.def(
      "load", [](const std::filesystem::path& path) { return model_of(load_model(path)); }, Released());
}

}  // namespace drrec::python
