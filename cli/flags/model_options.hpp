#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "../console.hpp"
#include "values.hpp"

/// The flags of the models, made from their option tables.
namespace drrec::cli {

/// The default of an option in one model, and the values that other options give it.
inline std::string defaults_text(const Description& model, const Option& option) {
  std::string text = option.value.text();
  for (const Implication& rule : model.implications) {
    if (const Value* value = rule.defaults.find(option.name))
      text += sentence(", or ", value->text(), " with ", flag_of(rule.option), ' ', rule.value.text());
  }
  return text;
}

inline void add_model_option(CLI::App& command, const Option& option, Settings& given) {
  std::vector<const Description*> owners;
  for (const Description& model : compiled::models().all()) {
    if (model.option(option.name) != nullptr) owners.push_back(&model);
  }
  std::string help;
  std::string_view last;
  for (const Description* model : owners) {
    const Option& own = *model->option(option.name);
    if (std::exchange(last, own.help) != own.help) help += sentence(help.empty() ? "" : "\n", own.help);
    if (own.value.type() != Value::Type::boolean && own.value != "")
      help += sentence(" [", owners.size() > 1 ? model->name + ": " : "", defaults_text(*model, own), ']');
  }
  const std::string name = option.name, flag = flag_of(name);
  CLI::Option* added = nullptr;
  if (option.value.type() == Value::Type::boolean) {
    added = command.add_flag_function(
        flag,
        [&given, name](std::int64_t count) {
          if (count > 0) given.set(name, true);
        },
        help);
  } else {
    const auto set = [&given, name](const std::string& text) { given.set(name, value_of(text)); };
    std::string type = option.is_duration ? "TIME" : (option.value.is_number() ? "NUMBER" : "");
    for (const char* choice : option.choices)
      type += sentence(type.empty() ? "" : "|", flag_of(choice).substr(2));
    added =
        command.add_option_function<std::string>(flag, set, help)->type_name(type.empty() ? "TEXT" : type);
  }
  added->group(owners.size() > 1 ? "Options of several models" : "Options of " + owners.front()->name);
}

/// Adds a flag for each option that the command does not have yet.
inline void add_model_options(CLI::App& command, Settings& given) {
  for (const Description& model : compiled::models().all()) {
    for (const Option& option : model.all_options()) {
      if (command.get_option_no_throw(flag_of(option.name)) == nullptr)
        add_model_option(command, option, given);
    }
  }
}

}  // namespace drrec::cli
