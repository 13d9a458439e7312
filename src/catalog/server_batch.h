#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace opscope {

enum class ServingPhase : uint8_t { kPrefill, kDecode, kMixed };
std::string_view phase_name(ServingPhase phase);

// What an inference server says of one engine step in the name of its annotation. It suits base/pack.h.
struct ServerBatch {
  ServingPhase phase = ServingPhase::kDecode;
  int64_t requests = 0;
  std::optional<int64_t> tokens;         // New ones, in both phases.
  std::optional<int64_t> context;        // The requests' lengths, added: what attention reads from the cache.
  std::optional<double> attended_pairs;  // Of a new token and one that it may attend to.
  std::optional<int64_t> padded_to;      // The size of the graph that ran.

  // Two annotations may mark one step, each with some of the figures.
  void complete_with(const ServerBatch& other);
};

// Reads vLLM's, SGLang's and ATOM's names. Nothing for any other, or for a step without requests.
std::optional<ServerBatch> batch_named(std::string_view annotation);

// The 32 of "capture_32_DECODE".
std::optional<int64_t> captured_size(std::string_view annotation);

}  // namespace opscope
