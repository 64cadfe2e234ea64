#pragma once

#include "cpu_build.hpp"
#include "drrec/io/read_items.hpp"
#include "drrec/workflow.hpp"

/// The commands are compiled once, by commands.cpp, which defines this macro as nothing.
#ifndef DRREC_COMMAND
#define DRREC_COMMAND extern
#endif
namespace drrec::workflow {
DRREC_COMMAND template decltype(inspect<>) inspect<>;
DRREC_COMMAND template decltype(split<>) split<>;
DRREC_COMMAND template decltype(train<>) train<>;
DRREC_COMMAND template decltype(search<>) search<>;
DRREC_COMMAND template decltype(backtest<>) backtest<>;
DRREC_COMMAND template decltype(evaluate<>) evaluate<>;
DRREC_COMMAND template decltype(evaluate_lists<>) evaluate_lists<>;
DRREC_COMMAND template decltype(recommend<>) recommend<>;
DRREC_COMMAND template decltype(similar<>) similar<>;
DRREC_COMMAND template decltype(explain<>) explain<>;
DRREC_COMMAND template decltype(update<>) update<>;
DRREC_COMMAND template decltype(update_file<>) update_file<>;
DRREC_COMMAND template decltype(audience<>) audience<>;
DRREC_COMMAND template decltype(score<>) score<>;
DRREC_COMMAND template decltype(forget<>) forget<>;
DRREC_COMMAND template decltype(forget_file<>) forget_file<>;
DRREC_COMMAND template decltype(drift<>) drift<>;
DRREC_COMMAND template decltype(export_files<>) export_files<>;
}  // namespace drrec::workflow
