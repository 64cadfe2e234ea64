#include <charconv>

#include "compiled_reader.hpp"
#include "doubts.hpp"
#include "drrec/io/log/parse_where.hpp"
#include "drrec/io/log/read_arrow.hpp"
#include "long_call.hpp"
#include "numpy_table.hpp"
#include "objects.hpp"
#include "training_plan.hpp"

namespace drrec::python {
namespace {

std::optional<DateOrder> date_order_of(const Keywords& given) {
  const std::optional<std::string> order = given.text("date_order", {"dmy", "mdy"});
  return order ? std::optional(order == "dmy" ? DateOrder::day_first : DateOrder::month_first) : std::nullopt;
}

std::optional<Time> time_of(const Keywords& given, const char* name) try {
  const std::optional<std::string> text = given.text(name);
  return text ? std::optional(parse_time(*text, date_order_of(given))) : std::nullopt;
} catch (const OptionError& error) {
  throw OptionError(sentence(name, ": ", error.what()));
}

ReadOptions read_options(const Keywords& given, const std::vector<std::string>& where) {
  ReadOptions options{.header = given.flag("header"),
                      .date_order = date_order_of(given),
                      .min_rating = given.number("min_rating", {-detail::largest_option}),
                      .since = time_of(given, "since"),
                      .min_count = given.count("min_count").value_or(1),
                      .prefer_lists = given.flag("prefer_lists").value_or(false),
                      .until = time_of(given, "until"),
                      .skip_lines = given.count("skip_lines", 0)};
  for (const auto& [name, member] : {std::pair("user_column", &ReadOptions::user_column),
                                     {"item_column", &ReadOptions::item_column},
                                     {"time_column", &ReadOptions::time_column},
                                     {"rating_column", &ReadOptions::rating_column},
                                     {"weight_column", &ReadOptions::weight_column},
                                     {"time_of_day_column", &ReadOptions::time_of_day_column},
                                     {"history_column", &ReadOptions::history_column},
                                     {"list_separator", &ReadOptions::list_separator},
                                     {"delimiter", &ReadOptions::delimiter},
                                     {"time_format", &ReadOptions::time_format}}) {
    options.*member = given.text(name).value_or("");
  }
  if (const auto format = given.text("format", {"table", "lists", "mtx", "jsonl"}))
    options.format = static_cast<Format>(std::ranges::find(format_names, *format) - format_names.begin());
  for (const std::string& test : where) options.where.push_back(parse_where(test));
  return options;
}

/// `source` is the capsule of an Arrow stream, a list of columns for `NumpyTable`, or a tuple of paths. The
/// events are numbered after `known`, unless that is null.
std::unique_ptr<Events> read_events(nb::handle source, const std::string& name, const Ids* known,
                                    const nb::dict& keywords, const std::vector<std::string>& where,
                                    nb::handle show) {
  LongCall call(show);
  ReadOptions options = read_options(Keywords(keywords), where);
  options.on_progress = call.hook("reading");
  auto events = std::make_unique<Events>();
  if (known != nullptr) events->ids = *known;
  ArrowLog read;
  const auto read_stream = [&](ArrowArrayStream& stream) {
    read = call.run([&] { return read_arrow(stream, events->ids, options, name); });
  };
  if (nb::isinstance<nb::capsule>(source)) {
    read_stream(*static_cast<ArrowArrayStream*>(nb::borrow<nb::capsule>(source).data("arrow_array_stream")));
  } else if (nb::isinstance<nb::list>(source)) {
    NumpyTable table(nb::borrow<nb::list>(source));
    ArrowArrayStream stream = table.stream();
    read_stream(stream);
    read.text_users = read.text_users && !table.holds_integers(read.report.user_column);
    read.text_items = read.text_items && !table.holds_integers(read.report.item_column);
  } else {
    const std::vector<std::string> paths = ids_of(source, "paths");
    static_cast<LogFile&>(read) = call.run([&] { return compiled::read(paths, events->ids, options); });
  }
  events->log = std::move(read.log);
  events->name = read.report.file;
  if (known == nullptr) append(read.report.warnings, compiled::doubts_of(events->log));
  for (const std::string& warning : read.report.warnings)
    events->warnings.push_back(sentence(events->name, ": ", warning));
  if (read.text_users) events->notes.set("text_users", true);
  if (read.text_items) events->notes.set("text_items", true);
  return events;
}

/// The columns of the log, each event's part from 0 to 2, and any warnings.
nb::dict split_events(const Events& events, const nb::dict& keywords, nb::handle show) {
  const Keywords given(keywords);
  LongCall call(show);
  const std::optional<Time> at = time_of(given, "at");
  const Shift shift = compiled::shift_named(given.text("shift").value_or(at ? "timeline" : "random"));
  detail::require<OptionError>(!at || shift == Shift::timeline,
                               "`at` is the cut of the timeline `shift` alone");
  const SplitOptions options{shift, given.family() == Family::sequence, given.seed(), at,
                             call.hook("splitting")};
  const std::vector<Part> parts = call.run([&] { return split_log(events.log, options); });
  std::vector<std::uint8_t> numbers(parts.size());
  std::ranges::transform(parts, numbers.begin(), [](Part part) { return static_cast<std::uint8_t>(part); });
  nb::dict result;
  result["parts"] = array_of(std::move(numbers));
  result["users"] = array_of(events.log.users);
  result["items"] = array_of(events.log.items);
  result["times"] = array_of(events.log.times);
  result["weights"] = array_of(events.log.weights);
  result["user_ids"] = ids_object(events.ids.users, events.notes.contains("text_users"));
  result["item_ids"] = ids_object(events.ids.items, events.notes.contains("text_items"));
  compiled::Doubts doubts = compiled::check_split(events.name, events.log, parts, shift);
  append(doubts, compiled::doubts_of(shift, events.log));
  result["warnings"] = messages_of(doubts);
  return result;
}

ItemNames names_from(const nb::dict& names, const nb::dict& categories) {
  ItemNames all;
  for (const auto [item, name] : names) all.add(id_of(item), id_of(name));
  for (const auto [item, category] : categories) all.add(id_of(item), "", id_of(category));
  return all;
}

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

}  // namespace

nb::object ids_object(const IdMap& ids, bool is_text) {
  for (const auto as_integers : {integers_of<std::int64_t>, integers_of<std::uint64_t>}) {
    if (const auto integers = is_text ? std::nullopt : as_integers(ids)) return *integers;
  }
  nb::list texts;
  for (Index n = 0; n < ids.size(); ++n) texts.append(text_of(ids.id(n)));
  return texts;
}

void bind_events(nb::module_& module) {
  using namespace nb::literals;
  const nb::class_<Ids> ids(module, "Ids");
  nb::class_<ItemNames>(module, "ItemNames").def("name", [](const ItemNames& names, nb::handle item) {
    return text_of(names.name(id_of(item)));
  });
  nb::class_<Events>(module, "Events")
      .def_ro("ids", &Events::ids)
      .def_prop_ro("warnings", [](const Events& events) { return messages_of(events.warnings); })
      .def("__len__", [](const Events& events) { return events.log.size(); });
  module.def("read", read_events, "source"_a, "name"_a, "known"_a.none(), "keywords"_a, "where"_a, "show"_a);
  module.def("split", split_events);
  module.def("names_from", names_from);
  module.def("read_names", [](const std::filesystem::path& path) { return compiled::read_names(path, {}); });
}

}  // namespace drrec::python
