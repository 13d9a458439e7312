#pragma once

#include <cstdint>

#include "io/byte_source.h"

namespace opscope {

// Whether `unpacked` bytes from `packed` ones is past the limit on expansion. Traces shrink 10 to 100 times.
constexpr bool expands_too_far(int64_t packed, int64_t unpacked) {
  return unpacked > (int64_t{1} << 28) && unpacked / 1000 > packed;
}
inline constexpr std::string_view kExpansionRefusal = "it expands to over 1,000 times its size, which no profile does";

// Undoes gzip and zstd, told by their magic bytes; anything else passes through. `name` is for errors.
std::unique_ptr<ByteSource> decompressed(std::unique_ptr<ByteSource> source, const std::string& name);

}  // namespace opscope
