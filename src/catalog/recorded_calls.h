#pragma once

#include <string_view>

namespace opscope {

// What is known of an operation by the name that PyTorch's flight recorder gives it, such as "_all_gather_base".
struct RecordedCall {
  bool has_equal_inputs = false;   // Every member must pass the same sizes and types.
  bool needs_all_members = false;  // No member can finish before all have entered.
  bool closes_batch = false;       // It only marks the end of calls that were coalesced.
};

RecordedCall recorded_call(std::string_view operation);

}  // namespace opscope
