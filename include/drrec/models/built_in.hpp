#pragma once

#include "drrec/models/detail/buy_again_model.hpp"
#include "drrec/models/detail/desmil_model.hpp"
#include "drrec/models/detail/dr_gnn_model.hpp"
#include "drrec/models/detail/ease_model.hpp"
#include "drrec/models/detail/walk_model.hpp"
#include "drrec/models/registry.hpp"

namespace drrec {

/// A registry with the library's models. Add your own to it.
template <Backend B>
Registry<B> built_in_models() {
  Registry<B> models;
  detail::add_dr_gnn(models);
  detail::add_desmil(models);
  detail::add_walk(models);
  detail::add_ease(models);
  models.template add<detail::BuyAgainModel>();
  return models;
}

}  // namespace drrec
