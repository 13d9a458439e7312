#include "base/string_pool.h"

#include <absl/container/flat_hash_set.h>

#include <cstring>
#include <memory_resource>

#include "base/text_map.h"

namespace opscope {
struct StringPool::Storage {
  // With its hash at hand, the table grows without reading any text again.
  struct Entry {
    uint32_t hash = 0;
    StringId id{};
  };

  struct Sought {
    std::string_view text;
    const std::vector<std::string_view>& views;
    uint32_t hash = hash_of(text);
  };

  struct EntryHash {
    using is_transparent = void;
    size_t operator()(const auto& one) const { return one.hash * uint64_t{0x100000001}; }
  };

  struct IsSame {
    using is_transparent = void;
    bool operator()(Entry a, Entry b) const { return a.id == b.id; }
    bool operator()(Entry a, const Sought& b) const { return a.hash == b.hash && b.views[index_of(a.id)] == b.text; }
  };

  std::pmr::monotonic_buffer_resource arena;
  absl::flat_hash_set<Entry, EntryHash, IsSame> entries;
};

StringPool::StringPool() : storage_(std::make_unique<Storage>()), views_{""} {}
StringPool::StringPool(StringPool&&) noexcept = default;
StringPool& StringPool::operator=(StringPool&&) noexcept = default;
StringPool::~StringPool() = default;

uint32_t StringPool::hash_of(std::string_view text) { return TextHash()(text); }

// Unless it is inlined at once, GCC drops a call that only prefetches.
[[gnu::flatten]] void StringPool::expect(uint32_t hash) const { storage_->entries.prefetch(Storage::Entry{hash}); }

std::optional<StringId> StringPool::find(std::string_view text) const {
  if (text.empty()) return StringId::kEmpty;
  const auto found = storage_->entries.find(Storage::Sought{text, views_});
  return found == storage_->entries.end() ? std::nullopt : std::optional(found->id);
}

StringId StringPool::intern(std::string_view text) {
  if (text.empty()) return StringId::kEmpty;
  const Storage::Sought sought{text, views_};
  const auto add = [&](const auto& construct) {
    auto* copy = static_cast<char*>(storage_->arena.allocate(text.size(), 1));
    std::memcpy(copy, text.data(), text.size());
    const auto id = static_cast<StringId>(views_.size());
    bytes_ += text.size();
    views_.emplace_back(copy, text.size());
    construct(Storage::Entry{sought.hash, id});
  };
  return storage_->entries.lazy_emplace(sought, add)->id;
}

}  // namespace opscope
