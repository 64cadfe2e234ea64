#pragma once

#include "arguments.hpp"
#include "drrec/eval/holdout.hpp"
#include "drrec/serve/scorer.hpp"

/// What the commands that start from a model file share.
namespace drrec::cli {

/// The model, with what the flags change of it.
TrainedModel load(const ModelArguments& arguments);

/// Whether the model reads logs as sequences.
bool is_sequence_model(const TrainedModel& model);

/// How the model is tested. It refers to `model`.
HoldoutOptions test_options(const TrainedModel& model, bool valid_in_history);

/// For a message about an unknown ID: says which known one is spelled nearly alike, if any. `noun` is "user"
/// or "item".
std::string near_miss(const IdMap& known, const std::vector<std::string>& unknown, const char* noun);

/// Throws for an ID that the model does not have.
Index user_number(const TrainedModel& model, const std::string& id);
Index item_number(const TrainedModel& model, const std::string& id);

/// Reads the files of --allow and --deny.
ItemFilter filter_for(const ListArguments& arguments, const TrainedModel& model);

}  // namespace drrec::cli
