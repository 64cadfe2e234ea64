#include "saved_model.hpp"

#include "commands.hpp"
#include "drrec/io/log/read_lists.hpp"
#include "drrec/io/log/similar_ids.hpp"
#include "drrec/io/store/model_file.hpp"
#include "drrec/serve/model_facts.hpp"

namespace drrec::cli {
namespace {

/// A row of a CSV file must not pass for an unknown ID, or a deny list would deny nothing.
void require_one_column(const std::string& path, const std::string& unknown, const IdMap& items) {
  const std::string_view first = std::string_view(unknown).substr(0, unknown.find_first_of(",;"));
  const bool quoted = first.size() > 2 && first.starts_with('"') && first.ends_with('"');
  require(items.find(quoted ? first.substr(1, first.size() - 2) : first) == no_index, path, ": ",
          shown(unknown), " is an item and more columns; keep one item on each line");
}

std::vector<Index> read_items(const std::string& path, const TrainedModel& model) {
  const std::vector<std::string> ids = read_ids(path);
  std::vector<Index> items;
  const std::string* first_unknown = nullptr;
  for (const std::string& id : ids) {
    const Index item = model.ids.items.find(id);
    if (item != no_index) {
      items.push_back(item);
    } else {
      require_one_column(path, id, model.ids.items);
      if (first_unknown == nullptr) first_unknown = &id;
    }
  }
  if (first_unknown != nullptr) {
    warn(printable(path), ": the model does not know ", ids.size() - items.size(), " of its ", ids.size(),
         " IDs, such as ", shown(*first_unknown), "; the file should have one item on each line",
         near_miss(model.ids.items, ids, "item"));
  }
  return items;
}

}  // namespace

HoldoutOptions test_options(const TrainedModel& model, bool valid_in_history) {
  if (valid_in_history && model.also_seen.entries() == 0)
    warn("--valid-in-history has no effect, because the model holds no validation events");
  return {.keep_seen = model.keep_seen,
          .validation = &model.also_seen,
          .disliked = &model.disliked,
          .validation_in_history = valid_in_history};
}

std::string near_miss(const IdMap& known, const std::vector<std::string>& unknown, const char* noun) {
  IdMap all = known;
  for (const std::string& id : unknown) all.add(id);
  const std::optional<std::string> warning = similar_ids(all, known.size(), noun);
  return warning ? "; " + *warning : "";
}

TrainedModel load(const ModelArguments& arguments) {
  TrainedModel model = load_model(arguments.file);
  model.keep_seen = arguments.keep_seen.value_or(model.keep_seen);
  if (arguments.popularity_penalty) {
    Settings settings = model.settings();
    if (settings.contains("popularity_penalty")) {
      settings.set("popularity_penalty", *arguments.popularity_penalty);
      model.set_settings(settings);
    } else if (auto* part = std::get_if<DrGnnOptions>(&model.options)) {
      part->popularity_penalty = *arguments.popularity_penalty;
      if (const Form form = model.form(); form.parts.at(form.vector_part()).weight == 0)
        warn(
            "--popularity-penalty changes only the vectors for export, which play no part in this model's "
            "lists");
    } else {
      warn("--popularity-penalty has no effect on ", printable(settings["model"].text()));
    }
  }
  return model;
}

bool is_sequence_model(const TrainedModel& model) {
  return facts_of(model, compiled::models()).family == Family::sequence;
}

Index user_number(const TrainedModel& model, const std::string& id) {
  if (const Index user = model.ids.users.find(id); user != no_index) return user;
  throw Error(sentence("the model has no user ", shown(id),
                       "; for someone who was not in training, pass their items with --history",
                       near_miss(model.ids.users, {id}, "user")));
}

Index item_number(const TrainedModel& model, const std::string& id) {
  if (const Index item = model.ids.items.find(id); item != no_index) return item;
  throw Error(sentence("the model has no item ", shown(id), "; it knows only those of its training data",
                       near_miss(model.ids.items, {id}, "item")));
}

ItemFilter filter_for(const ListArguments& arguments, const TrainedModel& model) {
  require<OptionError>(arguments.allow != "-" || arguments.deny != "-",
                       "standard input can be read only once; name a file for --allow or --deny");
  ItemFilter filter;
  if (arguments.allow) {
    filter.allow = read_items(*arguments.allow, model);
    require(!filter.allow->empty(), *arguments.allow,
            ": it names no item of the model, so every list would be empty; check --allow");
  }
  if (arguments.deny) filter.deny = read_items(*arguments.deny, model);
  return filter;
}

}  // namespace drrec::cli
