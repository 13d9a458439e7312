#pragma once

#include "io/csv_layout.h"
#include "io/input_file.h"
#include "readers/qnn/recording.h"

namespace opscope::qnn {

bool is_viewer_header(const CsvHeader& header);

// What qnn-profile-viewer writes or prints, and ONNX Runtime's CSV of the same events.
void read_viewer_csv(const InputFile& file, Progress* progress, Profile& profile, Recording& recording);
void read_viewer_text(const InputFile& file, Progress* progress, Profile& profile, Recording& recording);

}  // namespace opscope::qnn
