#pragma once

#include "readers/common/format.h"

namespace opscope::paddle {

bool is_json_trace(const Sample& sample);
std::optional<Identity> identify_json_trace(const std::vector<InputFile>& files);
void read_json_trace(const InputFile& file, const ReadOptions& options, Profile& profile);

}  // namespace opscope::paddle
