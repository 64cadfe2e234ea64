#pragma once

/// Reads a log, trains a model of your own by name, and saves and serves it, with none of the library's
/// models. Link `drrec::io`, or link `drrec::train` to have all but your model compiled once, outside your
/// own files.

#include "drrec/backend/cpu/cpu.hpp"
#include "drrec/io/log/read_log.hpp"
#include "drrec/io/store/model_file.hpp"
#include "drrec/train/train_model.hpp"

// The target `drrec::train` defines this as `extern`, and its own source as nothing.
#ifdef DRREC_COMPILED_TRAINING
namespace drrec {
namespace detail {
DRREC_COMPILED_TRAINING template decltype(read_files<void>) read_files<void>;
DRREC_COMPILED_TRAINING template decltype(split_parts<void>) split_parts<void>;
DRREC_COMPILED_TRAINING template decltype(run_training<void>) run_training<void>;
DRREC_COMPILED_TRAINING template decltype(contents_of<void>) contents_of<void>;
DRREC_COMPILED_TRAINING template decltype(write_tensors<void>) write_tensors<void>;
DRREC_COMPILED_TRAINING template decltype(load_file<void>) load_file<void>;
DRREC_COMPILED_TRAINING template decltype(new_scorer<Cpu>) new_scorer<Cpu>;
}  // namespace detail
DRREC_COMPILED_TRAINING template auto Trainer::bind(Cpu&, Registry<Cpu>&&) -> std::shared_ptr<const Bound>;
DRREC_COMPILED_TRAINING template void Registry<Cpu>::add<Popularity>();
DRREC_COMPILED_TRAINING template void Registry<Cpu>::add<Blend>();
}  // namespace drrec
#endif
