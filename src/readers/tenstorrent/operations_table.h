#pragma once

#include <optional>
#include <vector>

#include "io/csv_layout.h"
#include "io/input_file.h"
#include "model/operator_calls.h"
#include "model/profile.h"

namespace opscope::ttnn {

bool is_operations_header(const CsvHeader& header);
// Of those, cpp_device_perf_report.csv: the device's times alone, from which ops_perf_results is made.
bool is_device_report_header(const CsvHeader& header);

// ops_perf_results*.csv
struct OperationsTable {
  OperatorCalls log;
  std::vector<std::optional<int64_t>> end_cycles;  // Of each dispatch's firmware, on its device's own clock.
  std::optional<double> clock_mhz;                 // As its cycles and times tell.
};

// Adds the file's rows to `table`, with `first_device` added to their device ids.
void read_operations(const InputFile& file, Progress* progress, int64_t first_device, Profile& profile,
                     OperationsTable& table);

}  // namespace opscope::ttnn
