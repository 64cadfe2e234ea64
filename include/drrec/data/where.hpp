#pragma once

#include <string>
#include <vector>

namespace drrec {

/// Keeps the rows of a log, or the items of a table, by their value in `column`. `equal` and `not_equal`
/// compare text with any of `values`, but take 1.0 for 1. The other tests compare numbers, with the one
/// value.
struct Where {
  /// How a row's value is compared: =, !=, <, <=, > and >=, in this order.
  enum class Test { equal, not_equal, less, at_most, greater, at_least };

  std::string column;  ///< A name, or a number from 1.
  /// Any number of them for `equal` and `not_equal`, and otherwise one number.
  std::vector<std::string> values;
  Test test = Test::equal;  ///< A row with no value fails the tests that compare numbers.
  bool inherited = false;   ///< Set for one that comes from `ReadOptions::remembered`.
};

}  // namespace drrec
