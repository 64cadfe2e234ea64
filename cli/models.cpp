#include <iomanip>

#include "commands.hpp"

namespace drrec::cli {
namespace {

Json to_json(const Option& option) {
  Json row{{"name", option.name},          {"flag", flag_of(option.name)}, {"default", json_of(option.value)},
           {"accepts", option.accepted()}, {"help", option.help},          {"searched", Json::array()}};
  for (const double value : option.search) row["searched"].push_back(json_of(option.searched(value)));
  return row;
}

Json to_json(const Description& model) {
  Json entry{{"name", model.name},
             {"title", model.title},
             {"help", model.help},
             {"family", model.family ? Json(name_of(*model.family)) : Json()},
             {"has_epochs", model.has_epochs},
             {"presets", Json::array()},
             {"options", Json::array()}};
  for (const Preset& preset : model.presets) {
    entry["presets"].push_back({{"name", preset.name},
                                {"title", preset.title},
                                {"help", preset.help},
                                {"fixed", json_of(preset.fixed)}});
  }
  for (const Option& option : model.all_options()) entry["options"].push_back(to_json(option));
  return entry;
}

void print(std::ostream& out, const Description& model) {
  out << model.name << ": " << model.title
      << (model.family ? sentence(", a ", name_of(*model.family), " model") : "") << ".\n  " << model.help
      << ".\n";
  for (const Preset& preset : model.presets) {
    out << "  The preset " << preset.name << " is " << preset.title << ", which fixes "
        << Label{"", "", preset.fixed}.text() << ".\n";
  }
  for (const Option& option : model.all_options()) {
    const bool searched = !option.search.empty() || option.serving_step != nullptr;
    out << (searched ? "  * " : "    ") << std::left << std::setw(32)
        << sentence(flag_of(option.name), ' ', option.value.text()) << ' ' << option.help << '\n';
  }
  out << '\n';
}

}  // namespace

int list_models(const CommonArguments& common, const ModelsArguments& arguments) {
  const Descriptions& models = compiled::models();
  Json all = Json::array();
  for (const Description& model : arguments.model ? std::vector{models[*arguments.model]} : models.all()) {
    all.push_back(to_json(model));
    if (!common.json) print(std::cout, model);
  }
  std::cout << (common.json ? Json{{"models", all}}.dump()
                            : "Each option is shown with its default. drrec auto searches those marked *.")
            << '\n';
  return 0;
}

}  // namespace drrec::cli
