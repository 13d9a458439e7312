#pragma once

#include <absl/container/flat_hash_map.h>

#include <vector>

#include "catalog/frame_roles.h"
#include "io/plain_data.h"

namespace opscope::dumps {

struct Stack {
  StringId text{};   // Its Python frames, as Details::call_stack.
  StringId owner{};  // The outermost operator among its C++ frames; else the innermost Python function.
  FrameRole role = FrameRole::kNone;
  bool is_of_main_thread = false;
};

// An index into a StackReader. The first is the stack without frames.
using StackId = uint32_t;

// Decodes lists of frames, each distinct one once.
class StackReader {
 public:
  StackReader(PlainData& data, StringPool& strings) : data_(data), strings_(strings) {}

  StackId read(Datum frames);
  const std::vector<Stack>& stacks() const { return stacks_; }

 private:
  struct Frame {
    StringId text{};  // Empty for C++.
    StringId owner{};
    FrameRole role = FrameRole::kNone;
  };
  uint32_t read_frame(Datum frame);
  Stack joined(const std::vector<uint32_t>& frames);

  PlainData& data_;
  StringPool& strings_;
  Datum file_key_ = data_.key("filename"), line_key_ = data_.key("line"), name_key_ = data_.key("name");
  std::vector<Frame> frames_;
  std::vector<Stack> stacks_ = std::vector<Stack>(1);
  absl::flat_hash_map<std::tuple<Datum, int64_t, Datum>, uint32_t> frame_ids_;
  absl::flat_hash_map<const void*, StackId> by_identity_ = {{nullptr, 0}};
  absl::flat_hash_map<std::vector<uint32_t>, StackId> by_frames_;
};

// Text of a dump, which may be any bytes, as valid UTF-8 on one line.
StringId intern_line(std::string_view text, StringPool& strings);

}  // namespace opscope::dumps
