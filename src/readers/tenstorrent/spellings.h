#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// How TT-NN prints its values, in each of the forms that it has had.

namespace opscope::ttnn {

// No chip comes near this many cores a side, so a coordinate beyond it is damage.
inline constexpr uint32_t kMostCoresASide = 64;

// With both corners.
struct CoreRectangle {
  uint32_t x0 = 0;
  uint32_t y0 = 0;
  uint32_t x1 = 0;
  uint32_t y1 = 0;

  bool operator==(const CoreRectangle&) const = default;
};

struct MemoryConfig {
  std::string placement;  // "INTERLEAVED", "HEIGHT_SHARDED"; empty where the text is no memory config.
  std::string space;      // "L1"
  std::vector<CoreRectangle> cores;
  std::string sharding;  // "32 cores (0,0)-(7,3), shards of 32x128, ROW_MAJOR"
};

// "{[(x=0,y=0) - (x=7,y=3)]}", "{[0-0 - 7-3]}" or JSON with "start" and "end".
std::vector<CoreRectangle> parse_cores(std::string_view text);

MemoryConfig parse_memory_config(std::string_view text);

// The logical sizes of "Shape([1, 32])" or "ttnn.Shape([1, 30[32]])".
std::optional<std::vector<int64_t>> parse_shape(std::string_view text);

// "BFLOAT16" of "DataType.BFLOAT16" or "DataType::BFLOAT16".
std::string_view last_word(std::string_view text);

struct Frame {
  std::string_view file;
  int64_t line = 0;
};

// The innermost frame of a Python stack that is not TT-NN's own wrapper.
std::optional<Frame> calling_frame(std::string_view stack);

// The name of a buffer type's number, and the reverse.
std::string space_name(int64_t type);
std::optional<int64_t> space_type(std::string_view name);
inline constexpr int64_t kDram = 0, kL1 = 1, kL1Small = 3, kTrace = 4;

}  // namespace opscope::ttnn
