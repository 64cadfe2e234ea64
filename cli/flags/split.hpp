#pragma once

#include "../shifts.hpp"
#include "common.hpp"
#include "reading.hpp"

namespace drrec::cli {

inline CLI::Validator a_shift() {
  return CLI::IsMember(std::vector<std::string>(shift_names.begin(), shift_names.end()));
}

inline void add_split(CLI::App& command, CommonArguments& common, SplitArguments& a) {
  add_log(command, "file", a.log, "A log: files, folders, or - for standard input")->required();
  command.add_option("--out", a.out, "The folder for train.tsv, valid.tsv and test.tsv")
      ->required()
      ->type_name("FOLDER");
  command.add_option("--shift", a.shift, "How the test data should differ from the training data [random]")
      ->check(a_shift());
  command
      .add_option("--at", a.at, "Cut by the timeline shift, with the events from this time on as the test")
      ->type_name("TIME");
  add_family(command, a.family,
             "The random shift draws pairs for graph models, and users for sequence models [graph]");
  add_seed(command, common);
  add_threads(command, common);
  add_output(command, common);
  add_reading(command, a.reading);
}

}  // namespace drrec::cli
