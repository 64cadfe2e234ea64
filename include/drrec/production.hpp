#pragma once

/// Updating a model, making it forget, watching it for drift and explaining it, with the library's models.
/// Link `drrec::io`.

#include "drrec/io/read_items.hpp"
#include "drrec/models/built_in.hpp"
#include "drrec/report/drift_report.hpp"
#include "drrec/serve/explainer.hpp"
#include "drrec/train/update.hpp"
