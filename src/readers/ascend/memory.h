#pragma once

#include "io/sqlite.h"
#include "readers/ascend/database_strings.h"
#include "readers/common/format.h"

namespace opscope::ascend {

// memory_record.csv and npu_module_mem.csv.
void read_memory_records(const InputFile& file, Progress* progress, Capture& capture);
void read_module_memory(const InputFile& file, Progress* progress, Capture& capture);
// operator_memory.csv.
void read_operator_memory(const InputFile& file, Progress* progress, Capture& capture);
// The same from a database.
void read_memory_tables(const SqliteFile& database, const DatabaseStrings& names, Capture& capture);

// Once the timeline is finished.
void finish_memory(Capture& capture);

}  // namespace opscope::ascend
