#pragma once

#include "readers/ascend/capture.h"

namespace opscope::ascend {

// What a task on a stream is, for want of a table that lists the kernels.
SpanKind task_kind(std::string_view type, std::string_view name);

// Joins the rows of a kernel table to the tasks of a trace by start time. The table has the last word on what is a
// kernel and how long it ran; the trace adds the stream and the launch.
void join_kernel_rows(std::vector<Task> rows, Capture& capture);

// Gives every task a span, after all files are read.
void place_tasks(Capture& capture);

// Once the timeline is finished.
void finish_metrics(Capture& capture);

}  // namespace opscope::ascend
