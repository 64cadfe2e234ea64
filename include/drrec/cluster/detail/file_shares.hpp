#pragma once

#include <algorithm>
#include <filesystem>
#include <optional>
#include <vector>

#include "drrec/core/ranks.hpp"
#include "drrec/io/log/read_log.hpp"

namespace drrec::detail {

/// Finds which rows of a log's files a rank reads. The files' bytes, end to end, are cut into equal shares,
/// and a row belongs to the share that it starts in. A gzipped or MatrixMarket file, or a JSON array, cannot
/// be entered in the middle, so it goes whole to the rank that has its middle.
class FileShares {
 public:
  FileShares(const Ranks& ranks, const std::vector<std::filesystem::path>& files, const ReadOptions& options)
      : ranks_(ranks), files_(files), options_(options) {
    for (const std::filesystem::path& file : files) {
      std::error_code unknown;  // Reading the file will report it.
      if (file == "-" || std::filesystem::is_other(file, unknown))
        NamedFile(file).fail_file("several ranks cannot share a stream; save it as a file that all can read");
      starts_.push_back(starts_.back() + bytes_in(file));
    }
    sniff_first_file();
    const std::vector<Size> theirs = ranks.broadcast<Size>(starts_, 0);
    require(theirs == starts_,
            "the files differ from those that rank 0 sees; put them on a shared file system");
    for (std::size_t file = 0; file < files.size(); ++file) add_part_of(file);
    agree_on_borders();
  }

  [[nodiscard]] const std::vector<FilePart>& parts() const { return parts_; }

 private:
  static constexpr Size unknown_place = -1;

  /// Where a rank's first row starts, if that is inside a file, and where its last row ends, if another rank
  /// goes on from there.
  struct Border {
    Size begin = unknown_place, end = unknown_place;
    Size lines = 0;         ///< Up to `end`.
    bool from_top = false;  ///< Whether `lines` counts from the top of the file, or else from `begin`.
  };

  [[nodiscard]] Size cut(int rank) const { return starts_.back() * rank / ranks_.size(); }

  [[nodiscard]] int rank_of(Size byte) const {
    int rank = ranks_.size() - 1;
    while (rank > 0 && cut(rank) > byte) --rank;
    return rank;
  }

  void sniff_first_file() {
    for (; first_file_ < files_.size(); ++first_file_) {
      first_ = sniff(Input(files_[first_file_]), options_);
      if (first_.fault_if_alone == nullptr) break;
    }
    require<OptionError>(
        first_.report.history_column == no_index,
        "a column of histories must be read in order, by one rank; write a row for each event, as "
        "drrec split does, or pass `history_column = none`");
  }

  [[nodiscard]] Layout layout_of(const Input& input, std::size_t file) const {
    return sniff(input, options_, file > first_file_ ? &first_ : nullptr);
  }

  void add_part_of(std::size_t file) {
    const Size top = starts_[file], bottom = starts_[file + 1];
    const int own = ranks_.rank(), first = rank_of(top), last = rank_of(std::max(top, bottom - 1));
    FilePart part{file, 0, 0};
    if (own >= first && own <= last) {
      const Input input(files_[file]);
      const Layout layout = layout_of(input, file);
      if (input.is_gzipped() || layout.report.format == Format::mtx || layout.is_json_array ||
          layout.fault_if_alone != nullptr) {
        if (own == rank_of((top + std::max(top, bottom - 1)) / 2)) part = {file};
      } else {
        const auto rows_from = [&](int rank) { return std::max<Size>(cut(rank) - top, layout.bytes_above); };
        part = {file, own > first ? rows_from(own) : 0,
                own < last ? rows_from(own + 1) : FilePart::to_the_end};
        if (own > first) {
          border_.begin = line_start_from(file, part.begin, layout);
          entered_ = parts_.size();
        }
        if (own < last) left_ = parts_.size();
      }
    }
    // The first file decides the columns, so every rank looks at it, if only to find it empty.
    if (part.end > 0 || file == first_file_ || files_.size() == 1) parts_.push_back(part);
  }

  [[nodiscard]] Size line_start_from(std::size_t file, Size byte, const Layout& layout) const try {
    if (byte == static_cast<Size>(layout.bytes_above)) return byte;
    Input input(files_[file]);
    input.keep_to(byte - 1, FilePart::to_the_end, 0);
    input.next_line();
    return input.offset();
  } catch (const Error&) {
    return byte;  // The rank in whose share this line starts reports it.
  }

  /// Passes over the rows of the last part, to learn where they end and how many lines they have.
  void find_end() try {
    border_.end = unknown_place;
    if (!left_) return;
    const FilePart& part = parts_[*left_];
    Input input(files_[part.file]);
    const Layout layout = layout_of(input, part.file);
    border_.from_top = left_ != entered_;
    input.pass(layout.bytes_above, layout.lines_above);
    input.keep_to(border_.from_top ? input.offset() : border_.begin, part.end,
                  border_.from_top ? input.line() : 0);
    if (layout.report.format == Format::jsonl) {
      while (input.next_line()) continue;
    } else {
      for (TextRows rows = rows_of(input, layout); rows.next();) continue;
    }
    border_.end = input.offset();
    border_.lines = input.line();
  } catch (const Error&) {
    // Either the part began in the wrong place, which the next round fixes, or reading will report the error.
  }

  /// A line may start inside quotes. So each rank's guess must be where the rank before it ends.
  void agree_on_borders() {
    std::vector<Border> all;
    for (bool moved = true, any_moved = true; any_moved; any_moved = ranks_.any(moved)) {
      if (moved) find_end();
      all = ranks_.gather<Border>({&border_, 1});
      const Size true_begin = entered_ ? all[ranks_.rank() - 1].end : unknown_place;
      moved = true_begin != unknown_place && std::exchange(border_.begin, true_begin) != true_begin;
    }
    if (!entered_) return;
    FilePart& part = parts_[*entered_];
    part.begin = border_.begin;
    part.line = 0;
    for (int rank = ranks_.rank(); rank-- > 0;) {
      part.line += all[rank].lines;
      if (all[rank].from_top) break;
    }
  }

  const Ranks& ranks_;
  const std::vector<std::filesystem::path>& files_;
  const ReadOptions& options_;
  std::vector<Size> starts_{0};  ///< Of each file, and then the total.
  std::size_t first_file_ = 0;   ///< The first that has rows.
  Layout first_;
  std::vector<FilePart> parts_;
  std::optional<std::size_t> entered_, left_;  ///< The parts that begin and that end inside their files.
  Border border_;
};

}  // namespace drrec::detail
