#include "readers/gpu/ranges.h"

#include <algorithm>

#include "base/numbers.h"
#include "base/text.h"

namespace opscope::gpu {
namespace {

// "MmBackward0", and the engine's span around it.
bool is_backward_name(std::string_view name) {
  if (name.starts_with("autograd::engine::") || name.starts_with("torch::autograd::")) return true;
  const std::string_view word = name.substr(0, name.find_last_not_of("0123456789") + 1);
  return word.ends_with("Backward") && word.size() > std::string_view("Backward").size() && !contains(word, " ");
}

// "flash_attn::_flash_attn_forward", but not "FSDP::pre_forward".
bool has_operator_namespace(std::string_view name) {
  const std::string_view space = name.substr(0, name.find("::"));
  return space.size() < name.size() && !contains(name, " ") && (space == lower(space) || space.starts_with("_C"));
}

}  // namespace

RangeText split_range_text(std::string_view text) {
  RangeText parts{text};
  for (size_t comma = text.find(", "); comma != text.npos; comma = text.find(", ", comma + 1)) {
    const std::string_view rest = text.substr(comma + 2);
    const auto value = [&] { return rest.substr(rest.find('=') + 2); };
    if (rest.starts_with("seq = ") || rest.starts_with("stashed seq = ")) {
      parts.sequence = parse_integer(value().substr(0, value().find(',')));
    } else if (rest.starts_with("sizes = ")) {
      const std::string_view list = value().substr(0, value().find('='));
      parts.shapes = list.substr(0, list.rfind(']') + 1);
    } else if (!rest.starts_with("op_id = ")) {
      continue;
    }
    if (!parts.is_from_pytorch) parts.name = text.substr(0, comma);
    parts.is_from_pytorch = true;
    if (!parts.shapes.empty()) break;
  }
  return parts;
}

RangeMeaning meaning_of_range(const RangeText& text) {
  const std::string_view name = text.name;
  pytorch::Meaning meaning = pytorch::meaning_of("user_annotation", name, "");
  if (meaning.role != SpanRole::kUserRange) return {meaning};
  const bool is_backward = is_backward_name(name);
  const bool is_known = name.starts_with("aten::") || name.starts_with("c10d::") || name == "record_param_comms";
  const bool is_custom = text.is_from_pytorch && (has_operator_namespace(name) || name.starts_with("triton_"));
  if (is_backward || is_known || is_custom || text.sequence >= 0) return {{.kind = SpanKind::kOperator}, is_backward};
  meaning.is_pytorch = text.is_from_pytorch;
  return {meaning};
}

void RangeTable::add(int64_t id, std::string_view text) {
  const RangeText parts = split_range_text(text);
  const auto shapes = static_cast<uint32_t>(parts.shapes.empty() ? StringId::kEmpty : texts_.intern(parts.shapes));
  rows_.add(id, {parts.sequence.value_or(kUnknown), texts_.intern(parts.name), shapes, parts.is_from_pytorch});
}

RangeText RangeTable::operator[](int64_t id) {
  const Row row = rows_.find_or(id, {});
  return {texts_[row.name], texts_[StringId{row.shapes}],
          row.sequence == kUnknown ? std::nullopt : std::optional(row.sequence), row.is_from_pytorch != 0};
}

}  // namespace opscope::gpu
