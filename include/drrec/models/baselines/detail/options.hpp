#pragma once

#include <vector>

#include "drrec/registry/description.hpp"

namespace drrec::baselines {

/// Gives a description that has a backbone's options other `defaults` for them, and then the model's `own`.
inline void specialize(Description& model, const std::vector<Option>& own, const Settings& defaults) {
  for (Option& option : model.options) {
    if (defaults.contains(option.name)) option.value = defaults[option.name];
  }
  model.options.insert(model.options.end(), own.begin(), own.end());
}

}  // namespace drrec::baselines
