#pragma once

#include "io/sqlite.h"
#include "readers/common/format.h"

// A reader for each form. Each gives a profile for each process.

namespace opscope::rocprof {

// In the order in which they must be read.
enum class CsvTable : uint8_t { kAgents, kCounters, kKernels, kCopies, kCalls };
std::optional<CsvTable> csv_table_in(std::string_view text);

std::vector<Profile> read_csv(const std::vector<InputFile>& files, const ReadOptions& options);
std::vector<Profile> read_json(const InputFile& file, const ReadOptions& options);
std::vector<Profile> read_rocpd(const SqliteFile& database, const std::string& file);
std::vector<Profile> read_rpd(const SqliteFile& database, const InputFile& file);

}  // namespace opscope::rocprof
