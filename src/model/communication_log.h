#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/timeline.h"

namespace opscope {

// A profiler's own analysis of one rank's communication, entry for entry and digit for digit. It has fractions of
// nanoseconds and entries that repeat each other, so analyses use Profile::collectives and Profile::transfers. This is
// for writing the vendor's own files. Times are milliseconds, and sizes are millions of bytes.
struct CommunicationLog {
  struct PacketSize {
    double size = 0;
    int64_t count = 0;
    double time = 0;
  };
  struct Link {
    StringId kind{};
    double size = 0;
    double time = 0;
    double large_packet_share = 0;  // From 0 to 1.
    std::vector<PacketSize> packets;
  };
  struct Call {
    StringId name{};
    StringId group{};
    std::optional<int64_t> step;
    double start_micros = 0;
    double elapsed = 0;
    double transit = 0;
    double wait = 0;
    double synchronization = 0;
    double idle = 0;
    std::vector<Link> links;
  };
  // What went between two members of a group, or within one.
  struct Path {
    StringId name{};  // The operation, and which of its calls: "allreduce-total", "allreduce-top1".
    StringId group{};
    std::optional<int64_t> step;
    int64_t source_index = 0;
    int64_t destination_index = 0;
    StringId link{};
    StringId call{};  // Empty for a total.
    double size = 0;
    double time = 0;
  };

  std::vector<Call> calls;
  std::vector<Path> paths;
  // By the span of a send or a receive, the position in its group of the other end, even if the members are unknown.
  std::map<SpanId, int64_t> peer_indices;

  // What else the profiler says of the job. Each may be empty.
  std::string host_id;
  std::string parallel_arguments;  // A JSON object.
  std::string pipeline_schedule;   // In lower case: "dualpipev".
  std::optional<int64_t> micro_batches;
  std::string database;       // The file that holds the events, where that is a database.
  bool has_database = false;  // That, or the analysis, came from one.
};
template <>
inline constexpr auto kColumns<CommunicationLog::Call> = std::tuple{
    ColumnOf<&CommunicationLog::Call::name>{"name"},
    ColumnOf<&CommunicationLog::Call::group>{"group_name"},
    ColumnOf<&CommunicationLog::Call::step, Measure::kId>{"step"},
    ColumnOf<&CommunicationLog::Call::start_micros>{},
    ColumnOf<&CommunicationLog::Call::elapsed>{"elapsed_ms"},
    ColumnOf<&CommunicationLog::Call::transit>{"transit_ms"},
    ColumnOf<&CommunicationLog::Call::wait>{"wait_ms"},
    ColumnOf<&CommunicationLog::Call::synchronization>{},
    ColumnOf<&CommunicationLog::Call::idle>{"idle_ms"},
    ColumnOf<&CommunicationLog::Call::links>{},
};
template <>
inline constexpr auto kColumns<CommunicationLog::Path> = std::tuple{
    ColumnOf<&CommunicationLog::Path::name>{"name"},
    ColumnOf<&CommunicationLog::Path::group>{"group_name"},
    ColumnOf<&CommunicationLog::Path::step, Measure::kId>{"step"},
    ColumnOf<&CommunicationLog::Path::source_index, Measure::kId>{"source_index"},
    ColumnOf<&CommunicationLog::Path::destination_index, Measure::kId>{"destination_index"},
    ColumnOf<&CommunicationLog::Path::link>{"link"},
    ColumnOf<&CommunicationLog::Path::call>{"call"},
    ColumnOf<&CommunicationLog::Path::size>{"megabytes"},
    ColumnOf<&CommunicationLog::Path::time>{"time_ms"},
};

}  // namespace opscope
