#include "readers/xplane/programs.h"

#include "catalog/frames.h"
#include "readers/common/protobuf.h"

namespace opscope::xplane {
namespace {

// Field numbers of XLA's HloProto and the messages in it.
constexpr uint32_t kModule = 1, kComputations = 3, kFrameIndex = 17, kInstructions = 2, kInstructionName = 1,
                   kOpMetadata = 7, kOpName = 2, kSourceFile = 3, kSourceLine = 4, kStackFrame = 15;

// These lists count from 1.
std::string_view entry(const std::vector<std::string_view>& list, std::optional<int64_t> number) {
  const int64_t index = number.value_or(0);
  return index >= 1 && index <= std::ssize(list) ? list[index - 1] : "";
}

}  // namespace

void Programs::Compiled::decode() {
  is_decoded = true;
  const Message module(Message(bytes).bytes(kModule));
  for (const std::string_view computation : module.all_bytes(kComputations)) {
    for (const std::string_view one : Message(computation).all_bytes(kInstructions)) {
      const Message instruction(one);
      metadata[instruction.bytes(kInstructionName)] = instruction.bytes(kOpMetadata);
    }
  }
  const Message index(module.bytes(kFrameIndex));
  files = index.all_bytes(1);
  functions = index.all_bytes(2);
  locations = index.all_bytes(3);
  frames = index.all_bytes(4);
}

// A frame is a location and its caller; a location is a file, a function and a line.
std::string Programs::Compiled::stack_from(int64_t frame) const {
  constexpr int kMostFrames = 64;
  std::string stack;
  for (int depth = 0; depth < kMostFrames && !entry(frames, frame).empty(); ++depth) {
    const Message own(entry(frames, frame)), location(entry(locations, own.integer(1)));
    if (depth > 0) stack += '\n';
    stack += PythonFrame{entry(files, location.integer(1)), location.integer(3).value_or(0),
                         entry(functions, location.integer(2))}
                 .text();
    frame = own.integer(2).value_or(0);
  }
  return stack;
}

InstructionOrigin Programs::origin_of(const std::string& program, std::string_view instruction) try {
  const auto found = programs_.find(program);
  if (found == programs_.end()) return {};
  Compiled& compiled = found->second;
  if (!compiled.is_decoded) compiled.decode();
  const auto known = compiled.metadata.find(instruction);
  if (known == compiled.metadata.end()) return {};
  const Message metadata(known->second);
  InstructionOrigin origin{std::string(metadata.bytes(kOpName)),
                           compiled.stack_from(metadata.integer(kStackFrame).value_or(0))};
  if (origin.stack.empty() && !metadata.bytes(kSourceFile).empty())
    origin.stack =
        PythonFrame{metadata.bytes(kSourceFile), metadata.integer(kSourceLine).value_or(0), kUnnamedFunction}.text();
  return origin;
} catch (const BadMessage&) {
  return {};  // Times do not depend on it.
}

}  // namespace opscope::xplane
