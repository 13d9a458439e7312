#pragma once

#include <array>
#include <string_view>

#include "base/nanos.h"

namespace opscope {

// Why a device had nothing to run. docs/reference/idle.md defines each.
enum class IdleCause : uint8_t {
  kHostLate,
  kDataLoading,
  kSync,
  kLaunchLatency,
  kBetweenKernels,
  kHeld,
  kNoLaunch,
  kStartUp,
  kBlockingCall,
  kLostRecords,
};

struct IdleCauseText {
  std::string_view name;   // As in column names.
  std::string_view label;  // For people.
  std::string_view meaning;
};

inline constexpr std::array<IdleCauseText, 10> kIdleCauses = {{
    {"host_late", "Host late", "the next work had not been launched yet"},
    {"data_loading", "Data loading", "the host was waiting for a batch"},
    {"synchronization", "Synchronisation", "the host had waited for the device, and fell behind"},
    {"launch_latency", "Launch latency", "from the start of the launch to the start of the work"},
    {"between_kernels", "Between kernels", "the next work was queued, and started within 30 µs"},
    {"held", "Held back", "the next work was queued, but waited for something else"},
    {"unlinked", "No launch", "the launch of the next work is not in the profile"},
    {"start_up", "Start-up", "the host was loading, compiling or tuning code"},
    {"blocking_call", "Blocking call", "the host was stuck in a copy or another runtime call"},
    {"unknown", "Unknown", "the profiler dropped the records of work that was launched"},
}};
inline constexpr size_t kIdleCauseCount = kIdleCauses.size();

constexpr std::string_view cause_name(IdleCause cause) { return kIdleCauses[static_cast<size_t>(cause)].name; }
constexpr std::string_view cause_label(IdleCause cause) { return kIdleCauses[static_cast<size_t>(cause)].label; }

struct IdleTime {
  std::array<Nanos, kIdleCauseCount> by_cause{};

  Nanos& operator[](IdleCause cause) { return by_cause[static_cast<size_t>(cause)]; }
  Nanos operator[](IdleCause cause) const { return by_cause[static_cast<size_t>(cause)]; }
  IdleTime& operator+=(const IdleTime& other);
  Nanos total() const;
  IdleCause main_cause() const;
};

}  // namespace opscope
