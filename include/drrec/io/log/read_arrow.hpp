#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <numeric>
#include <string>
#include <vector>

#include "drrec/io/log/detail/arrow_column.hpp"
#include "drrec/io/log/detail/event_rows.hpp"
#include "drrec/io/log/detail/sniff/sniff.hpp"

namespace drrec {

/// What `read_arrow` returns. IDs are always kept as text, so this also tells how they were typed.
struct ArrowLog : LogFile {
  /// Whether the user column has a text type in Arrow.
  bool text_users = false, text_items = false;  ///< `text_items` is the same for the item column.
};

/// Gives a stream of all rows of a table, with only the columns of these numbers, in this order.
using ArrowColumns = std::function<ArrowArrayStream&(const std::vector<Index>&)>;

namespace detail {

/// An Arrow structure that is released with this object.
template <class T>
requires requires(T value) {
  value.release(&value);
}
struct ArrowOwner : T {
  ArrowOwner() : T{} {}
  ArrowOwner(const ArrowOwner&) = delete;
  ArrowOwner& operator=(const ArrowOwner&) = delete;
  ~ArrowOwner() {
    if (this->release != nullptr) this->release(this);
  }
};

class ArrowReader {
 public:
  ArrowReader(ArrowArrayStream& stream, const ReadOptions& options, const std::string& name,
              const ArrowColumns& whole)
      : options_(options), name_(name), whole_(whole) {
    open(stream);
    for (Size c = 0; c < schema_->n_children; ++c) {
      places_.push_back(c);
      columns_.emplace_back(*schema_->children[c]);
      names_.emplace_back(schema_->children[c]->name != nullptr ? schema_->children[c]->name : "");
    }
    // pandas adds the index of a frame that was filtered or shuffled. It is no data.
    for (; !names_.empty() && names_.back().starts_with("__index_level_"); names_.pop_back())
      columns_.pop_back();
  }

  DRREC_COLD ArrowLog read(Ids& ids) {
    const auto is_own = [](const std::string& name) {
      return is_among(name, {"user", "item", "timestamp", "weight", "event"});
    };
    const bool own_names = std::ranges::all_of(names_, is_own);
    options_ =
        completed(options_, own_names ? std::accumulate(names_.begin(), names_.end(), std::string()) : "");
    ArrowLog result;
    const Sample sample = first_rows();
    if (sample.empty() && !options_.may_be_empty)
      name_.fail_file("it has no rows; it needs a row for each event");
    if (sample.empty()) {
      result.log = {ids.users.size(), ids.items.size()};
      result.report.file = name_.name();
      result.report.warnings.emplace_back("it has no rows");
      return result;
    }
    const Layout layout = sniffed(sample, own_names);
    ReadReport& report = result.report = layout.report;
    report.schema = schema_of(layout);
    report.schema.format = {};

    LogBuilder log(name_, options_, report);
    EventRows events({name_, options_, layout, report, log});
    const std::vector<Index> needed = needed_columns(events, layout);
    if (whole_) narrow_to(needed, events);
    if (report.time_column != no_index && report.time_of_day_column == no_index &&
        std::ranges::count(layout.where_columns, report.time_column) == 0)
      columns_[report.time_column].count_seconds();
    for (; !batches_.empty() || fetch(); batches_.pop_front()) add_rows(batches_.front(), needed, events);
    for (const Index c : {report.user_column, report.item_column}) {
      if (columns_[c].gave_coarse_float())
        name_.fail_file("column ", shown(names_[c]),
                        " holds IDs as floats, and they are so large that they were rounded, which merges "
                        "IDs; load it as integers or as text");
    }
    events.finish();
    warn_of_skipped_rows(report, "row");
    result.log = std::move(log).finish(ids);
    result.text_users = columns_[report.user_column].is_text();
    result.text_items = columns_[report.item_column].is_text();
    return result;
  }

 private:
  void open(ArrowArrayStream& stream) {
    if (stream.release == nullptr) name_.fail_file("its stream has been read already; pass a new one");
    batches_.clear();
    ended_ = false;
    stream_ = &stream;
    schema_ = std::make_unique<ArrowOwner<ArrowSchema>>();
    check(stream.get_schema(&stream, schema_.get()));
    if (std::string_view(schema_->format) != "+s")
      name_.fail_file("this is one column; pass a table with a column of users and one of items");
  }

  DRREC_COLD void narrow_to(const std::vector<Index>& needed, const EventRows& events) {
    open(whole_(needed));
    if (schema_->n_children != std::ssize(needed))
      name_.fail_file("it gave other columns than were asked for");
    for (Size place = 0; place < schema_->n_children; ++place) {
      places_[needed[place]] = place;
      columns_[needed[place]] = ArrowColumn(*schema_->children[place]);
      if (events.needs(needed[place])) require_readable(needed[place]);
    }
  }

  void require_readable(Index c) const {
    if (columns_[c].is_readable()) return;
    name_.fail_file("column ", shown(names_[c]), " has the Arrow type ",
                    shown(schema_->children[places_[c]]->format),
                    "; cast it to integers, floats, text or times, or explode its lists into rows");
  }

  void check(int status) const {
    if (status == 0) return;
    const char* cause = stream_->get_last_error(stream_);
    name_.fail_file("it could not be read: ", printable(cause != nullptr ? cause : "no cause was given"));
  }

  /// False at the end of the stream.
  bool fetch() {
    if (ended_) return false;
    check(stream_->get_next(stream_, &batches_.emplace_back()));
    ended_ = batches_.back().release == nullptr;
    if (ended_) batches_.pop_back();
    if (!ended_ && batches_.back().n_children != schema_->n_children)
      name_.fail_file("its batches have other columns than its schema");
    return !ended_;
  }

  std::string_view text(const ArrowArray& batch, Index column, Size row) {
    const Size at = batch.offset + row;
    return arrow_is_null(batch, at) ? std::string_view()
                                    : columns_[column].text(*batch.children[places_[column]], at);
  }

  DRREC_COLD Sample first_rows() {
    Sample sample;
    while (sample.size() < sampled_rows && fetch()) {
      for (Size row = 0; row < batches_.back().length && sample.size() < sampled_rows; ++row) {
        std::vector<std::string>& fields = sample.emplace_back().fields;
        for (Index c = 0; c < std::min<Size>(std::ssize(columns_), most_columns); ++c)
          fields.emplace_back(text(batches_.back(), c, row));
      }
    }
    return sample;
  }

  /// A table whose columns are only numbered, as pandas numbers them, is like a file with no header.
  DRREC_COLD Layout sniffed(const Sample& sample, bool is_own) {
    if (names_.size() < 2) name_.fail_file("it needs a column of users and one of items");
    if (names_[0] == "0" && names_[1] == "1") {
      if (!(options_.user_column + options_.item_column + options_.time_column + options_.rating_column +
            options_.weight_column)
               .empty())
        name_.fail_file(
            "its columns are labelled from 0, and options count them from 1; give the columns names");
      names_.assign(names_.size(), "");
    }
    Layout layout;
    layout.report.is_own = is_own;
    layout.report.file = name_.name();
    sniff_columns(Columns(name_, names_, sample), options_, layout);
    if (const Index time = layout.report.time_column; time != no_index && columns_[time].holds_times())
      layout.time_formats = {iso_format};
    return layout;
  }

  [[nodiscard]] DRREC_COLD std::vector<Index> needed_columns(const EventRows& events,
                                                             const Layout& layout) const {
    std::vector<Index> needed;
    for (Index c = 0; c < std::ssize(columns_); ++c) {
      const bool is_history = options_.history_column.empty() && name_rank(names_[c], Role::history) > 0;
      const bool is_time = options_.time_column.empty() && layout.report.time_column == no_index &&
                           name_rank(names_[c], Role::time) > 1;
      const bool is_read = events.needs(c) || c == layout.report.history_column;
      if (is_read || is_history || is_time) require_readable(c);
      if (is_read || c == layout.person_column || c == layout.rival_column ||
          std::ranges::count(layout.signs, c, &std::pair<SignKind, Index>::second) > 0)
        needed.push_back(c);
    }
    return needed;
  }

  void add_rows(const ArrowArray& batch, const std::vector<Index>& needed, EventRows& events) {
    Fields fields(columns_.size());
    for (Size row = 0; row < batch.length; ++row) {
      if (++rows_ % (1 << 16) == 0 && options_.on_progress) options_.on_progress(0);
      for (const Index c : needed) fields[c] = text(batch, c, row);
      events.add(fields, rows_);
    }
  }

  ArrowArrayStream* stream_ = nullptr;
  ReadOptions options_;
  NamedFile name_;
  const ArrowColumns& whole_;
  std::unique_ptr<ArrowOwner<ArrowSchema>> schema_;
  std::vector<Size> places_;  ///< Of each column in the stream.
  std::vector<ArrowColumn> columns_;
  std::vector<std::string> names_;
  std::deque<ArrowOwner<ArrowArray>> batches_;  ///< Fetched, and not yet read.
  bool ended_ = false;
  Size rows_ = 0;
};

}  // namespace detail

/// Reads a table through Arrow's C stream interface, with the columns, filters and checks of `read_log`. It
/// needs no Arrow library. Messages call the table `name`, and count its rows from 1. The caller still
/// releases the stream. With `whole`, the stream needs only the table's first 1,000 rows, by which the
/// columns are found, and the events come from that function. So a caller converts no column that is not
/// read.
inline ArrowLog read_arrow(ArrowArrayStream& stream, Ids& ids, const ReadOptions& options = {},
                           const std::string& name = "the table", const ArrowColumns& whole = {}) {
  detail::check(options);
  return detail::ArrowReader(stream, options, name, whole).read(ids);
}

}  // namespace drrec
