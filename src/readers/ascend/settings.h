#pragma once

#include "io/json.h"
#include "readers/ascend/capture.h"
#include "readers/common/format.h"

namespace opscope::ascend {

// The whole file. Throws FileError unless it is a JSON object.
Json read_json_object(const InputFile& file, Progress* progress = nullptr);

// profiler_info_N.json and device_N/info.json.N.
void apply_profiler_info(const Json& info, Capture& capture);
void apply_device_info(const Json& info, Capture& capture);
// One key of profiler_metadata.json, or one row of a database's META_DATA.
void apply_metadata(std::string_view key, const Json& value, Capture& capture);

// The first value for a label stands.
void add_property(std::string_view label, std::string_view text, Profile& profile);
Device& device_with_id(int64_t id, Profile& profile);
std::optional<int64_t> valid_rank(std::optional<int64_t> rank);

// The number that HCCL makes of a group's id, and by which text files know the group.
std::string group_hash(std::string_view id);

}  // namespace opscope::ascend
