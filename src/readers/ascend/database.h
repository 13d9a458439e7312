#pragma once

#include "readers/ascend/database_strings.h"

namespace opscope::ascend {

// The main database of torch_npu, MindSpore, msprof or msmonitor. Any table may be absent.
void read_database(const SqliteFile& database, Capture& capture);

// Its parts. The first returns the connections that the framework's operators launched.
absl::flat_hash_set<int64_t> read_host_tables(const SqliteFile& database, const DatabaseStrings& names,
                                              Capture& capture);
void read_device_tables(const SqliteFile& database, const DatabaseStrings& names, Capture& capture);

// The row's times, or nothing and a warning.
std::optional<Interval> row_window(const SqliteRows& rows, size_t start, Capture& capture);

}  // namespace opscope::ascend
