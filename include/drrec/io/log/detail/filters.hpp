#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "drrec/core/ranks.hpp"
#include "drrec/data/id_map.hpp"
#include "drrec/io/log/detail/layout.hpp"
#include "drrec/io/log/detail/odd_ids.hpp"

/// Tests of a row by one of its values.
namespace drrec::detail {

/// A column of numbers. A mark as in 1,234 is read as a decimal one, with a warning if that may be wrong.
class NumberColumn {
 public:
  /// `option` is the option that chose the column, for messages. With a `bound`, a value such as 1,234 gets
  /// the warning only if its two readings compare differently with that bound.
  NumberColumn(const char* noun, const char* option, std::optional<double> bound = {})
      : noun_(noun), option_(option), bound_(bound) {}

  double read(const NamedFile& input, std::string_view text, Size line) {
    const std::optional<double> x = parse_number(text);
    if (!x)
      input.fail_line(line, "the ", noun_, ' ', shown(text), " is not a number; correct it, or check ",
                      option_);
    const bool doubtful = may_mark_thousands(text, ',') || may_mark_thousands(text, '.');
    if (doubtful && (!bound_ || (*x <=> *bound_) != (*x * 1000 <=> *bound_))) doubtful_.add(line);
    has_decimals_ = has_decimals_ || (!doubtful && text.find_first_of(".,") != std::string_view::npos);
    return *x;
  }

  void end_file(ReadReport& report) {
    if (!has_decimals_)
      mention(report.warnings, doubtful_, noun_,
              "like 1,234 or 1.234 had the mark read as decimal, not as thousands");
    doubtful_ = {};
  }

 private:
  const char *noun_, *option_;
  std::optional<double> bound_;
  Tally doubtful_;
  bool has_decimals_ = false;  // Another value has shown that its mark is a decimal one.
};

/// One `Where`, over all the files of a log.
class RowFilter {
 public:
  explicit RowFilter(const Where& where)
      : test_(where.test),
        column_(shown(where.column)),
        bound_(bound_of(where)),
        inherited_(where.inherited),
        numbers_("value", "`where`", bound_) {
    for (const std::string& value : where.values) values_.add(without_point_zero(value));
    seen_.resize(values_.size());
  }

  bool passes(const NamedFile& input, std::string_view text, Size line) {
    if (by_text()) {
      const Index value = values_.find(without_point_zero(text));
      if (value != no_index) seen_[value] = true;
      if (value == no_index && other_.empty()) other_ = shown(text);
      return (value != no_index) == (test_ == Test::equal);
    }
    if (text.empty() || is_word_for_none(text)) {
      missing_.add(line);
      return false;
    }
    const double x = numbers_.read(input, text, line);
    if (x == bound_) return test_ == Test::at_most || test_ == Test::at_least;
    return (x < bound_) == (test_ == Test::less || test_ == Test::at_most);
  }

  void end_file(ReadReport& report) {
    mention(report.warnings, std::exchange(missing_, {}), "row",
            "with no value in column " + column_ + " did not pass `where`");
    numbers_.end_file(report);
  }

  /// Merges what all ranks have seen of the column, so that `finish` reports the same on each.
  DRREC_COLD void agree(const Ranks& ranks) {
    for (auto&& seen : seen_) seen = ranks.any(seen);
    const int first = -ranks.largest(other_.empty() ? 1 - ranks.size() : -ranks.rank());
    const std::vector<char> example = ranks.broadcast<char>(other_, first);
    other_.assign(example.begin(), example.end());
  }

  void finish(const NamedFile& log, ReadReport& report, bool may_be_empty) const {
    if (!by_text() || other_.empty() || (inherited_ && may_be_empty)) return;
    if (test_ == Test::equal && std::ranges::count(seen_, true) == 0) {
      log.fail_file("`where` matches no row; column ", column_, " has values such as ", other_,
                    "; write them exactly");
    }
    for (Index value = 0; value < values_.size(); ++value) {
      if (seen_[value]) continue;
      report.warnings.push_back(sentence("`where`: no row has ", shown(values_.id(value)), " in column ",
                                         column_, ", which has values such as ", other_));
    }
  }

 private:
  using Test = Where::Test;

  [[nodiscard]] bool by_text() const { return test_ == Test::equal || test_ == Test::not_equal; }

  [[nodiscard]] double bound_of(const Where& where) const {
    if (by_text()) return 0;
    const std::optional<double> bound =
        where.values.size() == 1 ? parse_number(where.values[0]) : std::nullopt;
    require<OptionError>(
        bound.has_value(), "`where` compares column ", column_,
        " by size, and needs one number with a decimal point; for times, pass `since` or `until`");
    return bound.value_or(0);
  }

  Test test_;
  std::string column_;
  double bound_;
  bool inherited_;
  NumberColumn numbers_;
  IdMap values_;
  std::vector<bool> seen_;
  std::string other_;  // The first value seen that is not in `values_`, for a message.
  Tally missing_;
};

}  // namespace drrec::detail
