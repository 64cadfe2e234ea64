#pragma once

/// Loads a model file and answers queries, with no code for training or for reading logs. Link `drrec::io`.

#include "drrec/io/store/load_model.hpp"
#include "drrec/serve/recommender.hpp"
