#pragma once

#include <string>
#include <vector>

#include "base/nanos.h"

// Writes a synthetic recording as Paddle's two writers would: same order, same suffixes, same rounding.

namespace opscope::test {

inline constexpr Nanos kPaddleEpoch = 1'716'280'000'000'000'000;

struct PaddleMemory {
  Nanos time = 0;
  int64_t address = 0;
  int64_t bytes = 0;
  int64_t allocated = 0;
  bool reserves = false;
  std::string place = "Place(gpu:0)";
};

// Times count from kPaddleEpoch. The children of a CudaRuntime node are its device events.
struct PaddleNode {
  std::string category;
  std::string name;
  Nanos start = 0;
  Nanos duration = 0;
  std::vector<PaddleNode> children;
  std::vector<PaddleMemory> memory;
  std::vector<std::pair<std::string, std::vector<int64_t>>> inputs;
};

struct PaddleRecording {
  std::vector<PaddleNode> events;
  std::vector<PaddleMemory> memory;  // Outside every event.
  std::string version = "1.0.2";
  int span = 0;
  bool has_device = true;
};

std::string paddle_json(const PaddleRecording& recording);
std::string paddle_protobuf(const PaddleRecording& recording);

}  // namespace opscope::test
