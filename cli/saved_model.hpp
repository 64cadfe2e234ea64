#pragma once

#include "arguments.hpp"
#include "drrec/serve/scorer.hpp"

/// What the commands that start from a model file share.
namespace drrec::cli {

/// The model, with what the flags change of it.
TrainedModel load(const ModelArguments& arguments);

/// Whether the model reads logs as sequences.
bool is_sequence_model(const TrainedModel& model);

/// Reads the files of --allow and --deny.
ItemFilter filter_for(const ListArguments& arguments, const TrainedModel& model);

}  // namespace drrec::cli
