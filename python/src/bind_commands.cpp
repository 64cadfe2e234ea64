#include <csignal>
#include <sstream>

#include "compiled_setup.hpp"
#include "long_call.hpp"
#include "objects.hpp"

/// Each command takes its logs and then any table of items, the keywords of its request, and what `LongCall`
/// shows progress to.
namespace drrec::python {
namespace {

/// `names` is None, a dict, or the path of a table.
void add_names(workflow::Session& session, nb::handle names) {
  if (names.is_none()) return;
  const bool is_path = !nb::isinstance<nb::dict>(names);
  if (is_path) session.names_file = id_of(names);
  ItemNames all = is_path ? read_names(session.names_file, {}) : ItemNames();
  for (const auto [item, name] : is_path ? nb::dict() : nb::borrow<nb::dict>(names))
    all.add(id_of(item), id_of(name));
  session.names = std::make_shared<ItemNames>(std::move(all));
}

/// `items` is None, a path, or a list of each column's name and cells.
void add_table(workflow::ItemsSource& source, nb::handle items) {
  if (items.is_none()) return;
  if (nb::isinstance<nb::list>(items)) {
    source.table = std::make_shared<TextTable>(text_table_of(items, "items"));
  } else {
    source.path = id_of(items);
  }
}

/// Returns the model, the summary, and any report.
nb::tuple trained_by(LongCall& call, const std::function<workflow::Trained()>& command) {
  std::unique_ptr<Model> model;
  const workflow::Trained result = call.run([&] {
    workflow::Trained trained = command();
    model = model_of(std::move(trained.model), call.notes);
    return trained;
  });
  return nb::make_tuple(std::move(model), object_of(result.summary), text_of(result.report));
}

nb::tuple train(const std::string& model, const nb::dict& settings, const nb::tuple& logs,
                const nb::dict& keywords, nb::handle show) {
  LongCall call(keywords, show);
  auto request = call.filled(workflow::TrainRequest{model, values_of(settings), call.log(logs[0], "data"),
                                                    call.log(logs[1], "valid")});
  add_table(request.items, logs[2]);
  return trained_by(call, [&] { return workflow::train(call.session, request); });
}

nb::tuple search(const nb::tuple& logs, nb::handle names, const nb::dict& keywords, nb::handle show) {
  LongCall call(keywords, show);
  auto request = call.filled(workflow::SearchRequest{call.log(logs[0], "data"), call.log(logs[1], "valid"),
                                                     call.log(logs[2], "test")});
  add_table(request.items, logs[3]);
  add_names(call.session, names);
  call.session.on_training = [&] { call.session.on_progress = {}; };  // The trials' notes say more.
  return trained_by(call, [&] { return workflow::search(call.session, request); });
}

/// `configs` are JSON texts. Returns the summary and the report.
nb::tuple backtest(const nb::tuple& logs, const nb::list& configs, nb::handle names, const nb::dict& keywords,
                   nb::handle show) {
  LongCall call(keywords, show);
  auto request = call.filled(workflow::BacktestRequest{call.log(logs[0], "data")});
  for (const nb::handle text : configs) {
    std::istringstream config(id_of(text));
    request.models.push_back(detail::train_request_in(config, "models", compiled::models()));
  }
  add_table(request.items, logs[1]);
  add_names(call.session, names);
  const workflow::Backtested result = call.run([&] { return workflow::backtest(call.session, request); });
  return nb::make_tuple(object_of(result.summary), text_of(result.report));
}

nb::tuple update(const Model& model, const nb::tuple& logs, const nb::dict& keywords, nb::handle show) {
  LongCall call(keywords, show);
  auto request = call.filled(workflow::UpdateRequest{call.log(logs[0], "events")});
  add_table(request.items, logs[1]);
  return trained_by(call, [&] { return workflow::update(call.session, model.trained(), request); });
}

nb::tuple forget_events(const Model& model, nb::handle users, nb::handle items, const nb::dict& keywords,
                        nb::handle show) {
  LongCall call(keywords, show);
  auto request = call.filled(workflow::ForgetRequest{});
  if (!users.is_none()) request.selection.users = ids_of(users, "users");
  if (!items.is_none()) request.selection.items = ids_of(items, "items");
  return trained_by(call, [&] { return workflow::forget(call.session, model.trained(), request); });
}

/// Returns the summary, and the columns of each user's metrics.
nb::tuple evaluate(const Model& model, nb::handle test, const nb::dict& keywords, nb::handle show) {
  LongCall call(keywords, show);
  const auto request = call.filled(workflow::EvaluateRequest{call.log(test, "test")});
  const workflow::Evaluated result =
      call.run([&] { return workflow::evaluate(call.session, model.trained(), request); });
  nb::dict columns;
  columns["user"] = ids_object(result.users, model.trained().notes.contains("text_users"));
  columns["truth"] = array_of(result.truth);
  for (std::size_t n = 0; n < request.k.size(); ++n) {
    for (const auto& [name, metric] : {std::pair("ndcg@", &UserMetrics::ndcg),
                                       {"recall@", &UserMetrics::recall},
                                       {"precision@", &UserMetrics::precision},
                                       {"hit@", &UserMetrics::hit}}) {
      std::vector<double> values;
      for (const UserMetrics& own : result.each_user[n]) values.push_back(own.*metric);
      columns[sentence(name, request.k[n]).c_str()] = array_of(std::move(values));
    }
  }
  return nb::make_tuple(object_of(result.summary), columns);
}

/// Returns the summary, the report, and whether the items' IDs are text.
nb::tuple drift(const Model& model, nb::handle events, nb::handle names, const nb::dict& keywords,
                nb::handle show) {
  LongCall call(keywords, show);
  const auto request =
      call.filled(workflow::DriftRequest{.events = call.log(events, "events"), .by_week = true});
  add_names(call.session, names);
  const workflow::Drifted result =
      call.run([&] { return workflow::drift(call.session, model.trained(), request); });
  return nb::make_tuple(
      object_of(result.summary), text_of(result.report),
      nb::isinstance<nb::list>(ids_object(result.ids.items, model.trained().notes.contains("text_items"))));
}

/// The columns of the log, and each event's part from 0 to 2.
nb::dict split(nb::handle events, const nb::dict& keywords, nb::handle show) {
  LongCall call(keywords, show);
  const auto request = call.filled(workflow::SplitRequest{call.log(events, "data")});
  workflow::Split found = call.run([&] { return workflow::split(call.session, request); });
  std::vector<std::uint8_t> numbers(found.parts.size());
  std::ranges::transform(found.parts, numbers.begin(),
                         [](Part part) { return static_cast<std::uint8_t>(part); });
  nb::dict result;
  result["parts"] = array_of(std::move(numbers));
  result["users"] = array_of(std::move(found.log.users));
  result["items"] = array_of(std::move(found.log.items));
  result["times"] = array_of(std::move(found.log.times));
  result["weights"] = array_of(std::move(found.log.weights));
  result["types"] = array_of(std::move(found.log.types.of_event));
  nb::list names;
  for (const std::string& name : found.log.types.names) names.append(text_of(name));
  result["type_names"] = names;
  result["user_ids"] = ids_object(found.ids.users, call.notes.contains("text_users"));
  result["item_ids"] = ids_object(found.ids.items, call.notes.contains("text_items"));
  return result;
}

/// The server takes SIGINT and SIGTERM from the process. This gives them back when it ends.
struct KeptSignals {
  PyOS_sighandler_t interrupt = PyOS_getsig(SIGINT), terminate = PyOS_getsig(SIGTERM);
  ~KeptSignals() {
    PyOS_setsig(SIGINT, interrupt);
    PyOS_setsig(SIGTERM, terminate);
  }
};

void serve(const std::filesystem::path& model, nb::handle names, const nb::dict& keywords, nb::handle show) {
  LongCall call(keywords, show);
  auto request = call.filled(server::ServeRequest{});
  request.threads = Cpu({threads_in(values_of(keywords))}).threads();
  add_names(call.session, names);
  const KeptSignals kept;
  const nb::gil_scoped_release released;
  server::serve(model, request, server::compiled_setup(call.session));
}

}  // namespace

void bind_commands(nb::module_& module) {
  using namespace nb::literals;
  module.def("train", train).def("update", update).def("evaluate", evaluate).def("split", split);
  module.def("forget", forget_events, "model"_a, "users"_a.none(), "items"_a.none(), "keywords"_a, "show"_a);
  module.def("paired_gain",
             [](const std::vector<double>& ours, const std::vector<double>& theirs, std::uint64_t seed) {
               const Gain gain = paired_gain(ours, theirs, seed);
               return nb::make_tuple(gain.mean, gain.low, gain.high);
             });
  module.def("time_of", [](const nb::dict& keywords) {
    return detail::options_of<ReadOptions>(values_of(keywords)).since;
  });
  module.def("columns_read", [](nb::handle source, const nb::dict& keywords) {
    return columns_read(source, detail::options_of<ReadOptions>(values_of(keywords)));
  });
  module.def("log_files", [](const nb::tuple& paths) {
    const std::vector<std::string> names = ids_of(paths, "paths");
    return log_files({names.begin(), names.end()});
  });
  module.def("search", search, "logs"_a, "names"_a.none(), "keywords"_a, "show"_a);
  module.def("backtest", backtest, "logs"_a, "configs"_a, "names"_a.none(), "keywords"_a, "show"_a);
  module.def("serve", serve, "model"_a, "names"_a.none(), "keywords"_a, "show"_a);
  module.def("drift", drift, "model"_a, "events"_a, "names"_a.none(), "keywords"_a, "show"_a);
}

}  // namespace drrec::python
