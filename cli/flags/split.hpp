#pragma once

#include "../shifts.hpp"
#include "common.hpp"
#include "reading.hpp"

namespace drrec::cli {

inline CLI::Validator a_shift() {
  std::vector<std::string> names(named_shifts.size());
  std::ranges::transform(named_shifts, names.begin(), &NamedShift::name);
  return CLI::IsMember(names);
}

inline void add_split(CLI::App& command, CommonArguments& common, SplitArguments& a) {
  command.add_option("file", a.file, "A log, or - for standard input")->required()->type_name("FILE");
  command.add_option("--out", a.out, "Gets train.tsv, valid.tsv and test.tsv")
      ->required()
      ->type_name("FOLDER");
  command.add_option("--shift", a.shift, "How the test is to differ from training [random]")
      ->check(a_shift());
  command
      .add_option("--family", a.family, "The random shift draws pairs for graph, users for sequence [graph]")
      ->check(CLI::IsMember({"graph", "sequence"}));
  add_seed(command, common);
  add_threads(command, common);
  add_output(command, common);
  add_reading(command, a.reading);
}

}  // namespace drrec::cli
