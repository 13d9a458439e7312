#include "readers/dumps/stacks.h"

#include <algorithm>

#include "base/utf8.h"
#include "catalog/frames.h"

namespace opscope::dumps {

StringId intern_line(std::string_view text, StringPool& strings) {
  std::string line = valid_utf8(text);
  std::ranges::replace(line, '\n', ' ');
  return strings.intern(line);
}

StackId StackReader::read(Datum frames) {
  const auto known = by_identity_.try_emplace(data_.identity(frames));
  if (!known.second) return known.first->second;
  std::vector<uint32_t> ids;
  for (const Datum frame : data_.elements(frames)) ids.push_back(read_frame(frame));
  const auto found = by_frames_.try_emplace(ids, stacks_.size());
  if (found.second) stacks_.push_back(joined(ids));
  return known.first->second = found.first->second;
}

uint32_t StackReader::read_frame(Datum frame) {
  const std::span<const Datum> members = data_.members(frame);
  const Datum file = PlainData::find(members, file_key_), name = PlainData::find(members, name_key_);
  const int64_t line = data_.integer(PlainData::find(members, line_key_)).value_or(0);
  const auto found = frame_ids_.try_emplace({file, line, name}, frames_.size());
  if (!found.second) return found.first->second;
  const PythonFrame read{data_.text(file), line, data_.text(name)};
  if (read.file.ends_with(".py") || (read.file.starts_with('<') && read.file.ends_with('>') && line > 0)) {
    const std::string text = read.text();
    frames_.push_back({intern_line(text, strings_), intern_line(read.function, strings_), role_of_frame(text)});
  } else {
    frames_.push_back(
        {.owner = intern_line(operator_of_symbol(read.function), strings_), .role = role_of_frame(read.function)});
  }
  return found.first->second;
}

Stack StackReader::joined(const std::vector<uint32_t>& frames) {
  Stack stack;
  std::string text;
  StringId function{};
  for (const uint32_t id : frames) {
    const Frame& frame = frames_[id];
    stack.role = role_within(frame.role, stack.role);
    if (frame.text == StringId::kEmpty) {
      // An operator further out than a Python frame only called back into Python.
      const bool may_own = frame.owner != StringId::kEmpty && (text.empty() || stack.owner == StringId::kEmpty);
      if (may_own && strings_[stack.owner] != kWorkspaceOwner) stack.owner = frame.owner;
      continue;
    }
    if (text.empty()) function = frame.owner;
    data_.count_expansion(strings_[frame.text].size());
    text.append(text.empty() ? "" : "\n").append(strings_[frame.text]);
  }
  stack.is_of_main_thread = text.ends_with("<module>") || text.ends_with("_run_module_as_main");
  stack.text = strings_.intern(text);
  if (stack.owner == StringId::kEmpty) stack.owner = function;
  return stack;
}

}  // namespace opscope::dumps
