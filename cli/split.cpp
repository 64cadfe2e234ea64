#include <array>
#include <filesystem>
#include <iomanip>
#include <iostream>
#include <new>

#include "drrec/data/shift_size.hpp"
#include "drrec/io/file_set.hpp"
#include "drrec/io/log/write_log.hpp"
#include "heartbeat.hpp"
#include "outputs.hpp"
#include "reading.hpp"
#include "shifts.hpp"

namespace drrec::cli {
namespace {

constexpr std::array<std::pair<Part, const char*>, 3> named_parts{
    {{Part::train, "train"}, {Part::valid, "valid"}, {Part::test, "test"}}};

std::filesystem::path path_of(const SplitArguments& arguments, const std::string& part) {
  return std::filesystem::path(arguments.out) / (part + ".tsv");
}

Json to_json(const ShiftSize& size) {
  return {{"total_variation", size.total_variation}, {"kl_divergence", size.kl_divergence}};
}

void print(std::ostream& out, const SplitArguments& arguments, const Json& report) {
  for (const auto& [part, name] : named_parts) {
    out << printable(path_of(arguments, name).string()) << ": " << describe_counts(report[name]) << '\n';
  }
  const auto row = [&](const std::string& label, const Json& size) {
    out << std::left << std::setw(24) << label << std::right << std::setw(16)
        << size["total_variation"].get<double>() << std::setw(16) << size["kl_divergence"].get<double>()
        << '\n';
  };
  out << "\nitems in test and train " << std::setw(16) << "total variation" << std::setw(16)
      << "KL divergence" << '\n'
      << std::fixed << std::setprecision(3);
  row("this split", report);
  row("random, equal sizes", report["random"]);
}

}  // namespace

int split(const CommonArguments& common, const SplitArguments& arguments) try {
  outlive_pipes();
  const std::string shift = arguments.shift.value_or(arguments.at ? "timeline" : "random");
  const std::optional<Time> at = time_of("--at", arguments.at, arguments.reading);
  require<OptionError>(!at || shift == "timeline",
                       "--at is the cut of --shift timeline, and has no meaning for ", shift);
  const bool sequence = arguments.family == Family::sequence;
  Reader reader(common, arguments.reading, sequence);
  const OutputFolder folder(
      arguments.out, {{"train.tsv", a_split_part}, {"valid.tsv", a_split_part}, {"test.tsv", a_split_part}},
      inputs_of(common, {{"its input", arguments.log}}));
  Ids ids;
  const Log log = reader.training(arguments.log, ids).log;
  const SplitOptions options{shift_for(shift, log), sequence, common.seed, at,
                             progress_of(common, "splitting")};
  const std::vector<Part> parts = split_log(log, options);
  for (const std::string& doubt : compiled::check_split(log_name(arguments.log), log, parts, options.shift))
    warn(with_flags(doubt));

  Json report{{"shift", shift}, {"seed", common.seed}};
  FileSet files(arguments.out);
  const auto writing = progress_of(common, "writing the parts");
  double written = 0;
  for (const auto& [part, name] : named_parts) {
    const Log events = events_of(log, parts, part);
    write_log(files.add(sentence(name, ".tsv")), events, ids);
    report[name] = counts_of(events);
    writing((written += events.size()) / log.size());
  }
  files.commit();
  folder.tell_replaced(common);
  report.update(to_json(shift_size(log, parts)));
  report["random"] = to_json(chance_shift_size(log, parts, options));
  report["read"] = reader.to_json();
  if (common.json) {
    std::cout << report.dump() << '\n';
  } else {
    print(std::cout, arguments, report);
  }
  if (options.shift == Shift::leave_one_out)
    note(common, "to test on the very next item, as papers do, give --valid-in-history beside --test");
  return 0;
} catch (const std::bad_alloc&) {
  throw Error(
      sentence(log_name(arguments.log),
               ": out of memory; a split needs about 60 MB for a million events; keep fewer with --where or "
               "--min-rating"));
}

}  // namespace drrec::cli
