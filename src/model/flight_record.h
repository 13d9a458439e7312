#pragma once

#include <cstdint>
#include <vector>

#include "base/string_pool.h"
#include "model/columns.h"

// The latest collectives of one rank, as it dumped them when the job hung.

namespace opscope {

enum class CallState : uint8_t {
  kUnfinished,
  kRetired,  // The backend stopped watching it. It may have failed.
  kCompleted,
};

struct FlightCall {
  int64_t sequence = 0;  // Counts the group's collectives; for a send or a receive, those.
  StringId group{};      // The same on all members.
  StringId operation{};  // "all_reduce", "send"
  StringId sizes{};      // Of the inputs, as "[[1024]]".
  StringId types{};      // As "Float,Float".
  StringId stack{};      // As Details::call_stack.
  int32_t peer = -1;     // Of a send or a receive, where it is known: a position among the group's members.
  CallState state = CallState::kUnfinished;
  bool is_between_pair = false;
};
template <>
inline constexpr auto kColumns<FlightCall> = std::tuple{
    ColumnOf<&FlightCall::group>{"group_name"},
    ColumnOf<&FlightCall::sequence, Measure::kId>{"sequence"},
    ColumnOf<&FlightCall::operation>{"operation"},
    ColumnOf<&FlightCall::is_between_pair>{"is_p2p"},
    ColumnOf<&FlightCall::state>{"state"},
    ColumnOf<&FlightCall::sizes>{"input_sizes"},
    ColumnOf<&FlightCall::types>{"input_types"},
    ColumnOf<&FlightCall::stack>{"stack"},
    ColumnOf<&FlightCall::peer>{},
};

struct FlightGroup {
  StringId name{};
  StringId description{};
  StringId members{};  // Their ranks, as "[0, 4, 8]". Large groups repeat in every dump, so they stay text.
  bool has_all_ranks = false;
};

struct FlightRecord {
  std::vector<FlightCall> calls;  // Oldest first.
  std::vector<FlightGroup> groups;
  bool lacks_older_calls = false;  // The buffer has wrapped, or only unfinished calls were dumped.
  bool lacks_newer_calls = false;  // The file is cut off.
};

}  // namespace opscope
