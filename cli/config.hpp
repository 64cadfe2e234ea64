#pragma once

#include <CLI/CLI.hpp>
#include <algorithm>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "drrec/core/strings.hpp"

namespace drrec::cli {

/// --config: a JSON object whose keys are the flags of the command that is run. The command line overrides
/// it.
class JsonConfig : public CLI::Config {
 public:
  explicit JsonConfig(const CLI::App& app) : app_(app) {}

  std::string to_config(const CLI::App* /*app*/, bool /*defaults*/, bool /*descriptions*/,
                        std::string /*prefix*/) const override {
    return {};
  }

  std::vector<CLI::ConfigItem> from_config(std::istream& input) const override {
    const std::vector<CLI::App*> commands = app_.get_subcommands();
    std::vector<CLI::ConfigItem> found;
    if (commands.empty()) return found;
    const nlohmann::json settings = parsed(input);
    for (const auto& setting : settings.items()) {
      std::string name = setting.key().substr(setting.key().starts_with("--") ? 2 : 0);
      std::ranges::replace(name, '_', '-');
      if (commands[0]->get_option_no_throw(std::string("--") + name) == nullptr &&
          commands[0]->get_option_no_throw(name) == nullptr) {
        refuse(commands[0]->get_name() + " has no flag \"" + setting.key() + '"');
      }
      CLI::ConfigItem item{{commands[0]->get_name()}, name, {}};
      const auto add = [&](const nlohmann::json& value) {
        if (value.is_structured()) refuse(name + " must be a value, or a list of values");
        if (!value.is_null())
          item.inputs.push_back(value.is_string() ? strings::bytes_of_json_text(value.get<std::string>())
                                                  : value.dump());
      };
      if (setting.value().is_object()) add(setting.value());
      for (const nlohmann::json& value : setting.value()) add(value);  // A plain value is a list of itself.
      if (!item.inputs.empty()) found.push_back(item);
    }
    return found;
  }

 private:
  [[noreturn]] static void refuse(const std::string& why) {
    throw CLI::ConfigError(std::string("--config: ") + why);
  }

  static nlohmann::json parsed(std::istream& input) {
    std::string text(1 << 20, '\0');
    text.resize(input.read(text.data(), std::ssize(text)).gcount());
    if (!input.eof()) refuse("the file is past the limit of 1 MiB");
    try {
      nlohmann::json settings = nlohmann::json::parse(text, nullptr, true, true);
      if (!settings.is_object()) refuse(R"(the file must hold one JSON object, such as {"dim": 64})");
      return settings;
    } catch (const nlohmann::json::exception& error) {
      refuse(std::string("the file must be JSON in UTF-8: ") + std::string(error.what()).substr(0, 200));
    }
  }

  const CLI::App& app_;
};

/// Call it before the commands are added.
inline void add_config(CLI::App& app) {
  app.set_config("--config", "", "A JSON object of a command's flags, such as auto writes")
      ->type_name("FILE");
  app.config_formatter(std::make_shared<JsonConfig>(app));
  app.fallthrough();
  app.footer("Any command takes --config FILE, a JSON object of its flags.");
}

}  // namespace drrec::cli
