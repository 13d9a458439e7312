#pragma once

#include <optional>
#include <string>
#include <vector>

#include "catalog/collectives.h"
#include "model/timeline.h"

namespace opscope {

// The packets of one size that a collective sent.
struct Packets {
  int64_t bytes = 0;  // Of each.
  int64_t count = 0;
  Nanos time = 0;  // Of all.
};

// What a collective moved over one kind of link.
struct LinkUse {
  StringId link{};  // "HCCS", "RDMA", "PCIE".
  int64_t bytes = 0;
  Nanos time = 0;
  std::vector<Packets> packets;
};
template <>
inline constexpr auto kColumns<LinkUse> = std::tuple{
    ColumnOf<&LinkUse::link>{"link"},
    ColumnOf<&LinkUse::bytes, Measure::kBytes>{"bytes"},
    ColumnOf<&LinkUse::time, Measure::kDuration>{"time_ns"},
    ColumnOf<&LinkUse::packets>{"packets"},
};

// One rank's part in a collective or in a transfer between two ranks.
struct Collective {
  SpanId span = kNoSpan;  // The device work that carries it, or the host span where the host does.
  StringId operation{};   // Lower case, without separators: "allreduce", "allgather", "sendrecv". Empty if unknown.
  StringId group{};
  StringId members{};  // The group's ranks, as "[0, 1]".
  std::optional<int64_t> group_size;
  std::optional<int64_t> sequence;
  std::optional<int64_t> bytes;
  // As the profiler divides its time, where it does. Much of it may be neither transit nor waiting.
  std::optional<Nanos> transit_time;
  std::optional<Nanos> wait_time;
  std::optional<Nanos> synchronization_time;  // The part of the wait before the first transit.
  std::vector<LinkUse> links;
  std::vector<Packets> copies;  // Between the chips of one host, where its single copies and reductions are recorded.
  std::optional<int64_t> peer;  // The rank at the other end of a send or a receive.
};
template <>
inline constexpr auto kColumns<Collective> = std::tuple{
    ColumnOf<&Collective::span, Measure::kSpan>{"span_id"},
    ColumnOf<&Collective::operation>{"operation"},
    ColumnOf<&Collective::group>{"group_name"},
    ColumnOf<&Collective::members>{"members"},
    ColumnOf<&Collective::group_size>{"group_size"},
    ColumnOf<&Collective::sequence, Measure::kId>{"sequence", "Counts the calls of its group"},
    ColumnOf<&Collective::bytes, Measure::kBytes>{"bytes"},
    ColumnOf<&Collective::transit_time, Measure::kDuration>{"transit_ns"},
    ColumnOf<&Collective::wait_time, Measure::kDuration>{"wait_ns"},
    ColumnOf<&Collective::synchronization_time, Measure::kDuration>{"synchronization_ns"},
    ColumnOf<&Collective::links>{},
    ColumnOf<&Collective::peer, Measure::kId>{"peer", "The other side of a send or a receive"},
    ColumnOf<&Collective::copies>{"copies"},
};

// What went from one member of a group to another, added up over the calls of one operation in one step.
struct Transfer {
  std::optional<int64_t> step;
  StringId operation{};
  StringId group{};
  StringId link{};
  int64_t source_index = 0;  // Positions within the group.
  int64_t destination_index = 0;
  std::optional<int64_t> source_rank;  // The same as ranks of the job, where this profile tells.
  std::optional<int64_t> destination_rank;
  int64_t bytes = 0;
  std::optional<Nanos> time;
};
template <>
inline constexpr auto kColumns<Transfer> = std::tuple{
    ColumnOf<&Transfer::step, Measure::kId>{"step"},
    ColumnOf<&Transfer::operation>{"operation"},
    ColumnOf<&Transfer::group>{"group_name"},
    ColumnOf<&Transfer::link>{"link"},
    ColumnOf<&Transfer::source_index, Measure::kId>{"source_index", "A place in the group, not a rank"},
    ColumnOf<&Transfer::destination_index, Measure::kId>{"destination_index"},
    ColumnOf<&Transfer::source_rank, Measure::kId>{"source_rank"},
    ColumnOf<&Transfer::destination_rank, Measure::kId>{"destination_rank"},
    ColumnOf<&Transfer::bytes, Measure::kBytes>{"bytes"},
    ColumnOf<&Transfer::time, Measure::kDuration>{"time_ns"},
};

// Ranks that communicate with each other.
struct ProcessGroup {
  StringId name{};             // As in Collective::group.
  StringId id{};               // The framework's own name for it, where that is another.
  StringId role{};             // "dp", "tp", "pp", "exp"; empty if unknown.
  std::vector<int64_t> ranks;  // Ascending; empty if unknown.
  std::optional<int64_t> own_index;
};
template <>
inline constexpr auto kColumns<ProcessGroup> = std::tuple{
    ColumnOf<&ProcessGroup::name>{"group_name"},
    ColumnOf<&ProcessGroup::id>{"framework_name"},
    ColumnOf<&ProcessGroup::role>{"role", "The kind of parallelism that it serves"},
    ColumnOf<&ProcessGroup::ranks>{"members"},
    ColumnOf<&ProcessGroup::own_index, Measure::kId>{"own_index", "This rank's place in the group"},
};

// How the job is divided among its ranks.
struct Parallelism {
  std::vector<std::pair<std::string, int64_t>> sizes;  // Of "data", "tensor", "pipeline", "context" and "expert".
  std::vector<ProcessGroup> groups;                    // Those that this rank is in.
};

}  // namespace opscope
