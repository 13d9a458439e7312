#pragma once

#include <cstdint>
#include <string_view>

namespace opscope {

// What an operation of XLA does. Where two words for one operation disagree, the earlier enumerator holds.
enum class HloWork : uint8_t { kEncloses, kCommunicates, kCopies, kComputes };

// By its opcode or its category: "while", "all-reduce", "loop fusion".
HloWork hlo_work_of(std::string_view word);

}  // namespace opscope
