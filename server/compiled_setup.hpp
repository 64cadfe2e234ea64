#pragma once

#include "commands.hpp"
#include "serve.hpp"

namespace drrec::server {

/// The program's models and kernels, with the session's names of items and of options.
inline Setup compiled_setup(const workflow::Session& session) {
  return {{compiled::chosen_build().recommender, compiled::encoders(), {}, session.names},
          [](const TrainedModel& model) { return workflow::summary_of(model, compiled::models()).dump(); },
          [spell = session.spell](const std::string& line) { return workflow::respelled(line, spell); }};
}

}  // namespace drrec::server
