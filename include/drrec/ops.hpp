#pragma once

/// The operations from which a model's author builds a model that runs on every back end. They are described
/// in docs/ops.md. Include a back end as well.

#include "drrec/ops/dense.hpp"
#include "drrec/ops/elementwise.hpp"
#include "drrec/ops/gather.hpp"
#include "drrec/ops/math.hpp"
#include "drrec/ops/random.hpp"
#include "drrec/ops/rows.hpp"
#include "drrec/ops/sparse.hpp"
