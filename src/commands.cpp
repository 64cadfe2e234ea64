#include "commands.hpp"

#include "drrec/io/log/read_names.hpp"
#include "drrec/workflow.hpp"

constinit const drrec::compiled::Commands drrec::compiled::commands{
    workflow::inspect,   workflow::split,    workflow::train,
    workflow::search,    workflow::evaluate, workflow::evaluate_lists,
    workflow::recommend, workflow::similar,  workflow::explain,
    workflow::update,    workflow::drift,    workflow::export_files,
    read_logs,           read_names,         load_model,
    save_model};
