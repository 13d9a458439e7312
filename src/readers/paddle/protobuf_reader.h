#pragma once

#include "readers/common/format.h"

namespace opscope::paddle {

bool is_protobuf_trace(const Sample& sample);
std::optional<Identity> identify_protobuf_trace(const std::vector<InputFile>& files);
void read_protobuf_trace(const InputFile& file, const ReadOptions& options, Profile& profile);

}  // namespace opscope::paddle
