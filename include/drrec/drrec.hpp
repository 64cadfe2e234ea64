#pragma once

/// The components, the models, training and serving, on the CPU. Needs Eigen alone.

#include "drrec/backend/cpu/cpu.hpp"
#include "drrec/data/degrees.hpp"
#include "drrec/data/id_map.hpp"
#include "drrec/data/shift_size.hpp"
#include "drrec/data/split.hpp"
#include "drrec/data/synthetic.hpp"
#include "drrec/models/desmil/desmil.hpp"
#include "drrec/models/dr_gnn/dr_gnn.hpp"
#include "drrec/models/simple/popularity.hpp"
#include "drrec/report/findings.hpp"
#include "drrec/search/auto_fit.hpp"
#include "drrec/sequence/hsic.hpp"
#include "drrec/serve/freeze.hpp"
#include "drrec/serve/recommender.hpp"
#include "drrec/train/fit.hpp"
#include "drrec/train/progress.hpp"
