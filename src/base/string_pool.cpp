#include "base/string_pool.h"

#include <cstring>
#include <memory_resource>

#include "base/text_map.h"

namespace opscope {

struct StringPool::Storage {
  std::pmr::monotonic_buffer_resource arena;
  TextMap<StringId> ids;
};

StringPool::StringPool() : storage_(std::make_unique<Storage>()), views_{""} {
  storage_->ids.emplace("", StringId::kEmpty);
}
StringPool::StringPool(StringPool&&) noexcept = default;
StringPool& StringPool::operator=(StringPool&&) noexcept = default;
StringPool::~StringPool() = default;

std::optional<StringId> StringPool::find(std::string_view text) const {
  const auto found = storage_->ids.find(text);
  return found == storage_->ids.end() ? std::nullopt : std::optional(found->second);
}

StringId StringPool::intern(std::string_view text) {
  if (text.empty()) return StringId::kEmpty;
  const auto add = [&](const auto& construct) {
    auto* copy = static_cast<char*>(storage_->arena.allocate(text.size(), 1));
    std::memcpy(copy, text.data(), text.size());
    const auto id = static_cast<StringId>(views_.size());
    bytes_ += text.size();
    construct(views_.emplace_back(copy, text.size()), id);
  };
  return storage_->ids.lazy_emplace(text, add)->second;
}

}  // namespace opscope
