#pragma once

/// A call for each command of the program, with the program's defaults, guards, warnings and summaries. Link
/// `drrec::io`.

#include "drrec/models/built_in.hpp"
#include "drrec/train.hpp"
#include "drrec/workflow/backtest.hpp"
#include "drrec/workflow/evaluate.hpp"
#include "drrec/workflow/live_model.hpp"
#include "drrec/workflow/logs.hpp"
#include "drrec/workflow/production.hpp"
#include "drrec/workflow/queries.hpp"
#include "drrec/workflow/search.hpp"
#include "drrec/workflow/train.hpp"
