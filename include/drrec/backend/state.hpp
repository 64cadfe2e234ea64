#pragma once

#include <string>
#include <vector>

#include "drrec/backend/concept.hpp"

namespace drrec {

/// What `visit_state` calls, with a name, for each piece of state that later steps depend on. The visitor may
/// read or overwrite it, so the same call both saves and restores. A piece is an array of fixed size in the
/// back end's memory, a counter, or a list of numbers on the host whose length may change.
template <class V, class B>
concept StateVisitor = requires(V& visit, const std::string& name, SpanOn<float, B> floats,
                                SpanOn<double, B> doubles, SpanOn<Index, B> indices, Size& counter,
                                std::vector<double>& numbers) {
  visit(name, floats);
  visit(name, doubles);
  visit(name, indices);
  visit(name, counter);
  visit(name, numbers);
};

}  // namespace drrec
