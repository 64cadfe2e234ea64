#pragma once

/// Reading and writing files. Link `drrec::io`.

#include "drrec/io/file_set.hpp"
#include "drrec/io/journal/journal.hpp"
#include "drrec/io/log/read_lists.hpp"
#include "drrec/io/log/read_log.hpp"
#include "drrec/io/log/write_log.hpp"
#include "drrec/io/read_items.hpp"
#include "drrec/io/schema.hpp"
#include "drrec/io/store/checkpoint.hpp"
#include "drrec/io/store/checkpoint_file.hpp"
#include "drrec/io/store/export.hpp"
#include "drrec/io/store/model_file.hpp"
#include "drrec/report/write_report.hpp"
