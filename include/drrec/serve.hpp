#pragma once

/// Loads a model file and answers queries, with no code for training or for reading logs. Link `drrec::io`,
/// or link `drrec::serve` to have the kernels and the file reader compiled once, outside your own files.

#include "drrec/io/store/load_model.hpp"
#include "drrec/serve/recommender.hpp"
