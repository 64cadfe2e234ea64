#include <array>
#include <filesystem>
#include <iomanip>
#include <iostream>
#include <new>

#include "drrec/data/shift_size.hpp"
#include "drrec/io/log/write_log.hpp"
#include "reading.hpp"
#include "shifts.hpp"

namespace drrec::cli {
namespace {

constexpr std::array<std::pair<Part, const char*>, 3> named_parts{
    {{Part::train, "train"}, {Part::valid, "valid"}, {Part::test, "test"}}};

std::filesystem::path path_of(const SplitArguments& arguments, const std::string& part) {
  return std::filesystem::path(arguments.out) / (part + ".tsv");
}

void require_log_survives(const SplitArguments& arguments) {
  for (const auto& [part, name] : named_parts) {
    std::error_code missing;
    const bool same = std::filesystem::equivalent(arguments.file == "-" ? "/dev/stdin" : arguments.file,
                                                  path_of(arguments, name), missing);
    require<OptionError>(!same, "the split would overwrite its input, ", path_of(arguments, name).string(),
                         "; choose another --out");
  }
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
  require_log_survives(arguments);
  const bool sequence = arguments.family == Family::sequence;
  Reader reader(common, arguments.reading, sequence);
  Ids ids;
  const Log log = reader.training(arguments.file, ids).log;
  const SplitOptions options{shift_for(arguments.shift, log), sequence, common.seed};
  const std::vector<Part> parts = split_log(log, options);
  for (const auto& [part, name] : named_parts) {
    require(std::ranges::find(parts, part) != parts.end(), arguments.file, ": the ", arguments.shift,
            " shift leaves no event for ", name,
            ".tsv; use a log with more events for each user and item, or another --shift");
  }

  make_folder(arguments.out);
  Json report{{"shift", arguments.shift}, {"seed", common.seed}};
  for (const auto& [part, name] : named_parts) {
    const Log events = events_of(log, parts, part);
    write_log(path_of(arguments, name), events, ids);
    report[name] = counts_of(events);
  }
  report.update(to_json(shift_size(log, parts)));
  report["random"] = to_json(chance_shift_size(log, parts, options));
  report["read"] = reader.to_json();
  if (common.json) {
    std::cout << report.dump() << '\n';
  } else {
    print(std::cout, arguments, report);
  }
  return 0;
} catch (const std::bad_alloc&) {
  throw Error(
      sentence(arguments.file,
               ": out of memory; a split needs about 60 MB for a million events; keep fewer with --where or "
               "--min-rating"));
}

}  // namespace drrec::cli
