#pragma once

#include <algorithm>
#include <array>
#include <utility>

#include "drrec/data/degrees.hpp"
#include "drrec/data/shift_size.hpp"
#include "drrec/io/file_set.hpp"
#include "drrec/io/log/write_log.hpp"
#include "drrec/workflow/detail/command.hpp"

/// The commands on a log alone.
namespace drrec::workflow {

/// Says how a log was read, and what it holds.
DRREC_ONCE DRREC_COLD Result inspect(const Session& session, const InspectRequest& request) {
  constexpr std::array<std::pair<const char*, double>, 7> quantiles{
      {{"min", 0}, {"p25", 0.25}, {"median", 0.5}, {"p75", 0.75}, {"p90", 0.9}, {"p99", 0.99}, {"max", 1}}};
  detail::Command command(session);
  command.read_by(request.reading, Family::graph);
  Ids ids;
  detail::require<OptionError>(request.log || request.items, "inspect needs a log, a model file or `items`");
  const Log log = request.log ? command.read_training(request.log, ids, false) : Log();
  Log with_table{log.user_count, log.item_count};
  command.read_table(request.items, with_table, ids);
  if (!request.log) return command.finish();
  Json read = command.summary["read"][0];
  if (request.items) read["table"] = command.summary["table"];
  Json& summary = command.summary = detail::counts_of(log);
  summary["event_types"] = detail::summary_of(log.types);
  const Degrees users(log.users, log.user_count), items(log.items, log.item_count);
  summary["pairs"] =
      Csr::from_pairs(log.user_count, log.item_count, log.users, log.items).without_repeats().entries();
  summary["first_time"] = log.times.empty() ? Json() : Json(format_time(std::ranges::min(log.times)));
  summary["last_time"] = log.times.empty() ? Json() : Json(format_time(std::ranges::max(log.times)));
  for (const auto& [key, degrees] : {std::pair("user_degrees", &users), {"item_degrees", &items}}) {
    for (const auto& [name, share] : quantiles) summary[key][name] = degrees->quantile(share);
  }
  summary["popularity"] = {{"gini", items.gini()},
                           {"top_1_percent", items.top_share(0.01)},
                           {"top_20_percent", items.top_share(0.2)}};
  summary.update(read);
  return command.finish();
}

/// Splits a log into training, validation and test events, and measures the shift between them.
DRREC_ONCE DRREC_COLD Split split(const Session& session, const SplitRequest& request) {
  using detail::a_split_part, strings::sentence;
  constexpr std::array<std::pair<Part, const char*>, 3> named_parts{
      {{Part::train, "train"}, {Part::valid, "valid"}, {Part::test, "test"}}};
  detail::Command command(session);
  const Shift shift = request.shift.value_or(request.at ? Shift::timeline : Shift::random);
  detail::require<OptionError>(!request.at || shift == Shift::timeline,
                               "`at` is the cut of `shift = timeline`, and has no meaning for ",
                               name_of(shift));
  const std::string replaced =
      !request.out
          ? ""
          : detail::require_output_folder(
                *request.out,
                {{"train.tsv", a_split_part}, {"valid.tsv", a_split_part}, {"test.tsv", a_split_part}},
                command.inputs({{"its input", &request.log}}));
  Json& summary = command.summary;
  summary.update({{"shift", name_of(shift)}, {"seed", request.seed}});
  command.read_by(request.reading, request.family);
  Ids ids;
  Log log = command.read_training(request.log, ids);
  const SplitOptions options{command.checked(shift, log), request.family == Family::sequence, request.seed,
                             request.at, command.progress("splitting")};

  std::vector<Part> all_parts = detail::split_parts(log, options, true),
                    parts(all_parts.begin(), all_parts.begin() + log.size());

  for (const auto& [part, name] : named_parts) {
    detail::require(
        std::ranges::find(parts, part) != parts.end(), command.log_name, ": the ", name_of(shift),
        " shift leaves no event for ", name,
        "; use a log with more events for each user and item and more distinct times, or another `shift`");
  }
  if (log.disliked.entries() > 0)
    command.warn(
        "the parts hold no rows below `min_rating`, so a model of them may recommend what a user rated low; "
        "train on the log itself to leave that out");

  std::optional<FileSet> files;
  if (request.out) files.emplace(*request.out);
  double written = 0;
  for (const auto& [part, name] : named_parts) {
    const Log events = detail::part_of(log, all_parts, part);
    if (files) write_log(files->add(sentence(name, ".tsv")), events, ids);
    summary[name] = detail::counts_of(events);
    command.progress("writing the parts")((written += events.size()) / log.size());
  }
  if (files) files->commit();
  if (!replaced.empty())
    command.note("replaced ", replaced, " in ", strings::printable(request.out.value_or("")));
  const auto json = [](const ShiftSize& size) {
    return Json{{"total_variation", size.total_variation}, {"kl_divergence", size.kl_divergence}};
  };
  summary.update(json(shift_size(log, parts)));
  summary["random"] = json(chance_shift_size(log, parts, options));
  if (shift == Shift::leave_one_out)
    command.note("to test on the very next item, as papers do, give `valid_in_history` beside `test`");
  log = detail::rows_to_write(std::move(log));
  all_parts.resize(log.size());
  return {command.finish(), std::move(ids), std::move(log), std::move(all_parts)};
}

}  // namespace drrec::workflow
