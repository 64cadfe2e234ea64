#pragma once

#include <CLI/CLI.hpp>
#include <string>
#include <vector>

#include "drrec/io/config.hpp"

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
    for (const ConfigEntry& entry : read_config(input, "--config")) {
      detail::require<OptionError>(commands[0]->get_option_no_throw("--" + entry.name) != nullptr ||
                                       commands[0]->get_option_no_throw(entry.name) != nullptr,
                                   "--config: ", commands[0]->get_name(), " has no flag ",
                                   strings::shown(entry.name));
      if (!entry.values.empty()) found.push_back({{commands[0]->get_name()}, entry.name, entry.values});
    }
    return found;
  }

 private:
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
