#pragma once

#include <algorithm>
#include <istream>
#include <string>

#include "drrec/io/config.hpp"
#include "drrec/workflow/detail/option_tables.hpp"
#include "drrec/workflow/summaries.hpp"

namespace drrec::detail {

/// The request that the program's `train --config` would make of this text, without `valid` and `test`.
/// `source` names the text in messages.
DRREC_COLD inline workflow::TrainRequest train_request_in(std::istream& input, const std::string& source,
                                                          const Descriptions& models) {
  const Settings others{{"valid", {}},  {"test", {}}, {"threads", {}}, {"device", {}}, {"spmm", {}},
                        {"replay", {}}, {"json", {}}, {"quiet", {}},   {"names", {}}};
  const Description own{.name = "", .title = "", .options = table_of(workflow::TrainRequest{}).rows()};
  workflow::TrainRequest request;
  Settings flags;
  for (ConfigEntry& entry : read_config(input, source)) {
    std::ranges::replace(entry.name, '-', '_');
    if (entry.values.empty() || others.contains(entry.name)) continue;
    if (entry.name == "model") request.model = entry.values.back();
    if (entry.name == "train") request.train = entry.values;
    if (entry.name == "model" || entry.name == "train") continue;
    if (entry.name.starts_with("no_") && own.option(entry.name.substr(3)) != nullptr)
      entry = {entry.name.substr(3), {entry.values.back() == "true" ? "false" : "true"}};
    const Option* row =
        own.option(entry.name) != nullptr ? own.option(entry.name) : models.option(entry.name);
    if (row == nullptr)
      fail<OptionError>(source, ": a backtest cannot use the flag ", shown(dashed(entry.name)),
                        "; leave it out");
    require<OptionError>(row->is_list || entry.values.size() == 1, source, ": ", dashed(entry.name),
                         " takes one value");
    std::string text = entry.values[0];
    for (std::size_t n = 1; n < entry.values.size(); ++n) text.append(1, list_mark).append(entry.values[n]);
    (own.option(entry.name) != nullptr ? flags : request.settings)
        .set(entry.name, row->value.type() == Value::Type::text ? Value(text) : value_in(text));
  }
  require<OptionError>(!request.model.empty(), source, R"(: it must name the model, under "model")");
  try {
    return options_of(flags, request);
  } catch (const OptionError& error) {
    fail<OptionError>(source, ": ", error.what());
  }
}

}  // namespace drrec::detail
