#pragma once

#include <string>

#include "arguments.hpp"
#include "commands.hpp"
#include "drrec/search/auto_options.hpp"

/// The configuration and the trials of `drrec auto`, as it writes them.
namespace drrec::cli {

/// What `train --config` needs to train the winner on the whole log.
Json config_of(const CommonArguments& common, const AutoArguments& arguments, Family family,
               const AutoResult& result);

Json to_json(const std::vector<Trial>& trials);

/// `trials` is what `to_json` gave.
std::string as_tsv(const Json& trials);

/// Each model's best trial, with what it costs.
Json finalists_json(const AutoResult& result);
void print_finalists(std::ostream& out, const AutoResult& result);

}  // namespace drrec::cli
