#pragma once

#include <string>

#include "drrec/data/log.hpp"

namespace drrec {

/// An event as a server is told of it.
struct JournalEvent {
  std::string user;       ///< Who picked the item.
  std::string item;       ///< What they picked.
  Time time = 0;          ///< When.
  std::string type = {};  ///< Such as "view". Empty stands for the type that the model predicts.
  double weight = 1;      ///< Only a model that was trained with weights reads it.
};

}  // namespace drrec
