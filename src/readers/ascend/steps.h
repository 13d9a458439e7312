#pragma once

#include <functional>

#include "io/sqlite.h"
#include "readers/ascend/capture.h"
#include "readers/common/format.h"

namespace opscope::ascend {

// Gets each row of a table of step figures. The rank is known only in the table of a whole cluster.
using StepSink = std::function<void(std::optional<int64_t> rank, const ReportedStep& step)>;

// step_trace_time.csv or cluster_step_trace_time.csv; and the same in a database.
void read_step_table(const InputFile& file, Progress* progress, WarningLog& warnings, const StepSink& sink);
void read_step_table(const SqliteFile& database, std::string_view table, WarningLog& warnings, const StepSink& sink);

// Where the host recorded no steps, makes them of what the device's side says. Before the timeline is finished.
void add_device_steps(Capture& capture);

}  // namespace opscope::ascend
