#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/nanos.h"

namespace opscope::ttnn {

struct CapturedTensor {
  int64_t id = kUnknown;
  std::string shape;
  std::string dtype;
  std::string layout;
  std::string memory_config;
  int64_t device = kUnknown;
  int64_t address = kUnknown;
};

enum class CapturedKind : uint8_t { kCall, kReturn, kAllocate, kFree, kScratch, kView, kFreeScratch };

struct CapturedEvent {
  CapturedKind kind = CapturedKind::kCall;
  std::string text;  // A function's name, a buffer's layout, or a circular buffer's cores.
  std::string arguments;
  std::vector<size_t> tensors;  // A call's inputs, a return's outputs, or what a buffer holds. Into the graph's list.
  Nanos duration = kUnknown;
  int64_t device = kUnknown;
  // Below zero where none was handed out, as in a capture that does not dispatch. It still tells buffers apart.
  int64_t address = kUnknown;
  int64_t type = kUnknown;
  bool type_is_exact = false;  // Otherwise L1 may be L1_SMALL, and DRAM may be TRACE.
  int64_t bytes = 0;           // Of a buffer in all its banks; of a circular buffer on each core.
  int64_t bank_bytes = kUnknown;
  int64_t page_bytes = 0;
  int64_t cores = 0;  // Of a sharded buffer.
};

struct CapturedGraph {
  std::vector<CapturedEvent> events;
  std::vector<CapturedTensor> tensors;
};

// Nothing unless the text is a JSON array of nodes.
std::optional<CapturedGraph> parse_captured_graph(std::string json);

}  // namespace opscope::ttnn
