#pragma once

#include <cstdint>
#include <string_view>

namespace opscope {

// The collective operation that the name of a kernel, an operator or a range speaks of: "allreduce", "allgather",
// "sendrecv". Empty if it names none. The functions below take these words.
std::string_view collective_operation_in(std::string_view name);

bool is_between_pair(std::string_view operation);

// Whether its size is that of its output, which holds every rank's input.
bool is_sized_by_output(std::string_view operation);

// What each link must carry for each byte of the operation, as nccl-tests has it.
double bus_factor(std::string_view operation, double members);

// The kind of parallelism that a process group serves, by its role: "pp", "PIPELINE_MODEL_PARALLEL_GROUP", "cp".
enum class GroupPurpose : uint8_t { kOther, kPipeline, kContext };
GroupPurpose group_purpose(std::string_view role);

}  // namespace opscope
