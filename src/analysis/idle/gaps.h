#pragma once

#include <array>

#include "analysis/common/scope.h"

namespace opscope {

// Why a device had nothing to run. docs/idle.md defines each.
enum class IdleCause : uint8_t { kHostLate, kDataLoading, kSync, kLaunchLatency, kBetweenKernels, kHeld, kNoLaunch };
inline constexpr size_t kIdleCauseCount = 7;

// "host_late", as in column names; and "Host late", for people.
std::string_view cause_name(IdleCause cause);
std::string_view cause_label(IdleCause cause);

struct IdleTime {
  std::array<Nanos, kIdleCauseCount> by_cause{};

  Nanos& operator[](IdleCause cause) { return by_cause[static_cast<size_t>(cause)]; }
  Nanos operator[](IdleCause cause) const { return by_cause[static_cast<size_t>(cause)]; }
  IdleTime& operator+=(const IdleTime& other);
  Nanos total() const;
  IdleCause main_cause() const;
};

struct IdlePiece {
  Interval window;
  IdleCause cause = IdleCause::kHostLate;
};

// A time in which no stream of a device ran anything.
struct Gap {
  int64_t device = 0;
  Interval window;
  SpanId next = kNoSpan;          // The work that ends it.
  std::vector<IdlePiece> pieces;  // In order. They are the whole window, so they can be clipped to any other.

  IdleTime time() const;
};

// The gaps between a device's first and last work in scope, by device and then by start. Their lengths add up to the
// idle time of device_time(). A profile that lacks its kernels has none.
std::vector<Gap> find_gaps(const Scope& scope);

// Whether a runtime call of this name always waits for the device.
bool is_blocking_call(std::string_view name);

}  // namespace opscope
