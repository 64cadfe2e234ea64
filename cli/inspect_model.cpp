#include "commands.hpp"
#include "drrec/io/log/times.hpp"
#include "drrec/serve/model_facts.hpp"
#include "result_values.hpp"
#include "saved_model.hpp"

namespace drrec::cli {

int inspect_model(const CommonArguments& common, const std::string& path) {
  const TrainedModel model = load({path, {}, {}});
  const ModelFacts facts = facts_of(model, compiled::models());
  const Label label = compiled::models().label(model.settings());
  if (common.json) {
    Json json = json_of(compiled::values_of(model));
    json["options"] = json_of(model.settings());
    json["valid"] = json_of(model.validation);
    std::cout << json.dump() << '\n';
    return 0;
  }
  labelled(std::cout, "model") << printable(label.title) << ", of the " << name_of(facts.family)
                               << " family\n";
  if (!label.options.empty()) labelled(std::cout, "settings") << printable(label.text()) << '\n';
  labelled(std::cout, "trained on") << counted(facts.users, "user") << ", " << counted(facts.items, "item")
                                    << ", "
                                    << counted(facts.events,
                                               facts.has_event_weights ? "weighted event" : "event")
                                    << '\n';
  labelled(std::cout, "time span") << (facts.first_time ? format_time(*facts.first_time) + " to " +
                                                              format_time(facts.last_time.value_or(0))
                                                        : "the file holds no times")
                                   << '\n';
  labelled(std::cout, "vectors") << (facts.dim > 0 ? sentence("width ", facts.dim) : "none") << '\n';
  labelled(std::cout, "seen items") << (model.keep_seen ? "kept in lists" : "left out of lists") << '\n';
  std::string metrics;
  for (const auto& [name, value] : model.validation) {
    if (name.starts_with("ndcg@") || name.starts_with("recall@"))
      metrics += sentence(metrics.empty() ? "" : ", ", printable(name), ' ', fixed(value.as<double>(), 4));
  }
  labelled(std::cout, "validation") << (metrics.empty() ? "none" : metrics) << '\n';
  return 0;
}

}  // namespace drrec::cli
