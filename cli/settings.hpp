#pragma once

#include "arguments.hpp"

namespace drrec::cli {

bool is_sequence_family(const TrainArguments& arguments);

/// The model and the fit that the arguments ask for, without validation data. Throws `OptionError` for a
/// value out of range, before any file is read, and warns of flags that the model does not use.
Job job_for(const CommonArguments& common, const TrainArguments& arguments);

}  // namespace drrec::cli
