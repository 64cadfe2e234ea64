#pragma once

#include <CLI/CLI.hpp>
#include <string>
#include <utility>
#include <vector>

#include "compiled.hpp"
#include "drrec/workflow/detail/option_tables.hpp"
#include "drrec/workflow/summaries.hpp"

/// Flags, made from the option tables of the requests and of the models.
namespace drrec::cli {

using namespace strings;

/// The flag of an option: --min-rating for min_rating.
inline std::string flag_of(const std::string& option) {
  return "--" + detail::dashed(option);
}

/// An option and any value, as they are typed.
inline std::string flag_with(const std::string& option, const std::string& value) {
  if (option == "header" && !value.empty()) return value == "true" ? "--header" : "--no-header";
  return flag_of(option) + (value.empty() ? "" : (value.starts_with('-') ? '=' : ' ') + value);
}

/// Whatever is given goes into `given` unchecked, since the option's table checks it.
inline CLI::Option* add_flag(CLI::App& command, const Option& option, Settings& given, std::string help) {
  const std::string name = option.name, flag = flag_of(name);
  help = workflow::respelled(help, flag_with);
  if (option.value.type() == Value::Type::boolean) {
    const auto set = [&given, name, is_optional = !option.has_default](std::int64_t count) {
      if (count > 0 || is_optional) given.set(name, count > 0);
    };
    return command.add_flag_function(option.has_default ? flag : flag + ",!--no-" + flag.substr(2), set,
                                     help);
  }
  std::string type = option.is_duration ? "TIME" : (option.value.is_number() ? "NUMBER" : option.placeholder);
  for (const char* choice : option.choices) type += sentence(type.empty() ? "" : "|", detail::dashed(choice));
  if (type.empty()) type = "TEXT";
  const auto set = [&given, name, is_number = option.value.is_number()](const std::string& text) {
    given.set(name, is_number ? detail::value_in(text) : text);
  };
  if (!option.is_list) return command.add_option_function<std::string>(flag, set, help)->type_name(type);
  const auto set_all = [set, flag](const std::vector<std::string>& texts) {
    detail::require<OptionError>(std::ranges::count(texts, "") == 0, flag,
                                 " needs a value, and this one is empty");
    set(CLI::detail::join(texts, std::string(1, list_mark)));
  };
  return command.add_option_function<std::vector<std::string>>(flag, set_all, help)
      ->type_name(type.substr(0, type.find(",...")))
      ->allow_extra_args(false);
}

/// A flag for each row. Its help ends with its default, unless that says so itself.
inline void add_flags(CLI::App& command, const std::vector<Option>& rows, Settings& given) {
  const Description reading{.name = "", .title = "", .options = detail::table_of(ReadOptions{}).rows()};
  for (const Option& row : rows) {
    const bool shows_default = row.has_default && row.value.type() != Value::Type::boolean &&
                               row.value != "" && !std::string_view(row.help).ends_with(']');
    CLI::Option* added =
        add_flag(command, row, given, row.help + (shows_default ? " [" + row.value.text() + ']' : ""));
    if (reading.option(row.name) != nullptr)
      added->group("Reading [found from the file], and filters in their order");
  }
}

/// The default of an option in one model, and the values that other options give it.
inline std::string defaults_text(const Description& model, const Option& option) {
  std::string text = model.usual(option).text();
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
  add_flag(command, option, given, help)
      ->group(owners.size() > 1 ? "Options of several models" : "Options of " + owners.front()->name);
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

inline constexpr const char* log_type = "LOG ...";

/// A flag or an operand that names a log: files, folders, or - for standard input.
inline CLI::Option* add_log(CLI::App& command, const char* name, workflow::LogSource& log, const char* help) {
  return command.add_option(name, log.paths, help)
      ->type_name(log_type)
      ->expected(1, 1 << 20)
      ->allow_extra_args(name[0] != '-');
}

/// In `--train a.csv drgnn`, the last word is the command's operand and not a second file. So a flag takes
/// several files at once only if the operand has come before it.
inline void limit_logs_to_one_word(CLI::App& command) {
  for (CLI::Option* option : command.get_options()) {
    if (option->get_type_name() == log_type && option->nonpositional())
      option->expected(1)->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  }
  for (CLI::App* inner : command.get_subcommands({})) limit_logs_to_one_word(*inner);
}

/// CLI11 would read "[7]" as a list that holds 7, in an option that takes any number of values.
inline CLI::Option* add_ids(CLI::App& group, const char* name, std::vector<std::string>& ids,
                            const char* help) {
  return group.add_option(name, ids, help)
      ->type_name("ID ...")
      ->expected(1, 1 << 20)
      ->allow_extra_args(false);
}

}  // namespace drrec::cli
