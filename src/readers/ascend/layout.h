#pragma once

#include "readers/ascend/files.h"

namespace opscope::ascend {

// The folder of the capture that the file belongs to; or the file itself, if neither its place nor its name is the
// profiler's.
std::string capture_of(const InputFile& file);

bool is_in_raw_folder(const InputFile& file);
bool is_in_msprof_folder(const InputFile& file);
// N of a folder device_N above it.
std::optional<int64_t> device_in_path(const InputFile& file);
// N of profiler_info_N.json, ascend_pytorch_profiler_N.db or msmonitor_*_N.db.
std::optional<int64_t> rank_in_name(const InputFile& file);

struct KnownFile {
  FileKind kind;
  InputFile file;
};
using KnownFiles = std::vector<KnownFile>;

// The files of each capture, in the order in which to read them. Of several exports, only the newest is kept.
std::vector<KnownFiles> sort_into_captures(const std::vector<InputFile>& files);

}  // namespace opscope::ascend
