#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/text_map.h"

namespace opscope::xplane {

// Stands in a frame of which only the file and the line are recorded.
inline constexpr std::string_view kUnnamedFunction = "<unknown>";

// Where an instruction of a compiled program comes from.
struct InstructionOrigin {
  std::string scope;  // "jit(step)/layer_0/dot_general"
  std::string stack;  // As Details::call_stack.
};

// The compiled programs that a capture holds. Each is decoded when it is first asked about.
class Programs {
 public:
  // `name` is like "jit_step(17)".
  void add(std::string name, std::string_view hlo_proto) { programs_[std::move(name)].bytes = hlo_proto; }
  // Empty where that is not known.
  InstructionOrigin origin_of(const std::string& program, std::string_view instruction);

 private:
  // All views are of `bytes`.
  struct Compiled {
    std::string bytes;
    bool is_decoded = false;
    TextMap<std::string_view> metadata;  // By instruction.
    std::vector<std::string_view> files, functions, locations, frames;

    void decode();
    std::string stack_from(int64_t frame) const;
  };

  std::map<std::string, Compiled> programs_;
};

}  // namespace opscope::xplane
