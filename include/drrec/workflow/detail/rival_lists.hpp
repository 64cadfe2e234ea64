#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "drrec/eval/evaluation.hpp"
#include "drrec/io/log/read_lists.hpp"
#include "drrec/serve/trained_model.hpp"

namespace drrec::detail {

/// The same test as `holdout_for` makes, in a catalogue of all of `ids`. Another recommender may know items
/// that the model does not.
DRREC_COLD inline Holdout holdout_of_all_items(const TrainedModel& model, const TimedEvents& later,
                                               const Ids& ids) {
  return {Csr(ids.items.size(), model.histories.offsets(), model.histories.columns()),
          later.items,
          {.keep_seen = model.keep_seen,
           .disliked = &model.disliked,
           .trained = &model.events,
           .types = &later.types}};
}

/// Another recommender's file of lists, over the periods of a backtest.
class RivalLists {
 public:
  /// Reads the file once, so that an error in it shows before any training. `ids` are those of the whole log.
  DRREC_COLD RivalLists(std::string path, Ids ids, Time first_start, std::optional<DateOrder> order)
      : path_(std::move(path)), as_of_{first_start, order} {
    const Index users = ids.users.size(), items = ids.items.size();
    const Csr lists = read_lists(path_, ids, &as_of_);
    require(lists.entries() > 0, printable(path_),
            ": it has no list from before the first period, which starts at ", format_time(first_start),
            "; lower `periods`");
    require(lists.offsets()[users] > 0, printable(path_),
            ": the log has none of its users; the two files must name users alike");
    require(std::ranges::min(lists.columns()) < items, printable(path_),
            ": the log has none of its items, such as ", shown(ids.items.id(lists.columns()[0])),
            "; the two files must name items alike");
  }

  /// Nobody could have made a list in advance for someone who is new in the period. So that such a user
  /// counts for neither side, they get their row of `ours`, which are the lists of `model`.
  DRREC_COLD Evaluation scores(const TrainedModel& model, const Csr& ours, const TimedEvents& later, Ids ids,
                               Time start, const std::vector<Index>& ks) {
    as_of_.time = start;
    const Csr all = read_lists(path_, ids, &as_of_);
    const Holdout test = holdout_of_all_items(model, later, ids);
    const Csr theirs = rankable(all, test);
    Csr lists(theirs.cols());
    for (Index q = 0; q < theirs.rows(); ++q) {
      const Size given = all.row(test.users()[q]).size();
      const bool is_new = test.queries().users[q] == no_index;
      ++(given > 0 ? listed_ : (is_new ? unlisted_new : unlisted));
      seen_ += given - theirs.row(q).size();
      short_ += given > 0 && theirs.row(q).size() < ks[0] ? 1 : 0;
      lists.push_row((is_new && given == 0 ? ours : theirs).row(q));
    }
    return evaluate_at(GivenLists{lists}, test, ks);
  }

  /// What may make the comparison unfair, after all periods. Throws if no user had a list.
  [[nodiscard]] DRREC_COLD std::vector<std::string> cautions(const std::string& name,
                                                             const std::string& ours) const {
    require(listed_ > 0, printable(path_),
            ": no user of the periods has a list here; give the lists of all users");
    std::vector<std::string> all;
    const auto add = [&](bool holds, const Printable auto&... parts) {
      if (holds) all.push_back(sentence(parts...));
    };
    add(unlisted > 0, name, " lacks ", counted(unlisted, "list"), " for known users, who score 0.");
    add(unlisted_new > 0, name, " lacks ", counted(unlisted_new, "list"), " for new users, who get that of ",
        ours, '.');
    add(2 * short_ > listed_, "Most lists of ", name, " are shorter than `k`, which favours the others.");
    add(seen_ > listed_, "The lists of ", name, " hold ", seen_,
        " items that their users had seen, which count only with `keep_seen`.");
    add(!as_of_.has_times, "The lists of ", name,
        " have no times, so all periods use the same. They must be from before the first.");
    return all;
  }

  Size unlisted = 0, unlisted_new = 0;  ///< The lists that the file has lacked, for known and for new users.

 private:
  std::string path_;
  ListsAsOf as_of_;
  Size listed_ = 0, seen_ = 0, short_ = 0;
};

}  // namespace drrec::detail
