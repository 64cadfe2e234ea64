#pragma once

#include <algorithm>
#include <istream>
#include <string>
#include <utility>
#include <vector>

#include "drrec/core/error.hpp"
#include "drrec/core/strings.hpp"
#include "drrec/io/json.hpp"

namespace drrec {

/// One flag of a configuration.
struct ConfigEntry {
  std::string name;                 ///< With dashes between its words, and none in front.
  std::vector<std::string> values;  ///< As they would be typed. A null gives none.
};

/// Reads a JSON object whose keys are flags, and whose values are plain or lists. It may have comments.
/// Throws `OptionError`, with a message that starts with `source`.
DRREC_COLD inline std::vector<ConfigEntry> read_config(std::istream& input, const std::string& source) {
  std::string text(1 << 20, '\0');
  text.resize(input.read(text.data(), std::ssize(text)).gcount());
  detail::require<OptionError>(
      input.eof(), source,
      text.empty() ? ": the file cannot be read" : ": the file is past the limit of 1 MiB");
  nlohmann::json settings;
  try {
    settings = nlohmann::json::parse(text, nullptr, true, true);
  } catch (const nlohmann::json::exception& error) {
    detail::fail<OptionError>(source,
                              ": the file must be JSON in UTF-8: ", std::string(error.what()).substr(0, 200));
  }
  detail::require<OptionError>(settings.is_object(), source,
                               R"(: the file must hold one JSON object, such as {"dim": 64})");
  std::vector<ConfigEntry> entries;
  for (const auto& setting : settings.items()) {
    ConfigEntry entry{setting.key().substr(setting.key().starts_with("--") ? 2 : 0), {}};
    std::ranges::replace(entry.name, '_', '-');
    for (const nlohmann::json& value : setting.value()) {  // A plain value is a list of itself.
      detail::require<OptionError>(!value.is_structured() && !setting.value().is_object(), source, ": ",
                                   entry.name, " must be a value, or a list of values");
      if (!value.is_null())
        entry.values.push_back(value.is_string() ? strings::bytes_of_json_text(value.get<std::string>())
                                                 : value.dump());
    }
    entries.push_back(std::move(entry));
  }
  return entries;
}

}  // namespace drrec
