#include "io/plain_data.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "base/error.h"
#include "io/json_scan.h"

namespace opscope {
namespace {

constexpr int64_t kMostExpansion = 32;
constexpr size_t kLongestSharedList = 999;  // Python adds to a longer list in batches of 1,000.

std::string_view bytes_of(std::span<const Datum> items) {
  return {reinterpret_cast<const char*>(items.data()), items.size_bytes()};
}

}  // namespace

void PlainData::append(Datum container, std::span<const Datum> added) {
  if (added.empty()) return;
  Container& to = containers_[payload(container)];
  const size_t size = to.size + added.size();
  if (size >= kMostValues) refuse_size();
  const bool is_shared = type_of(container) == Type::kList && to.size == 0 && size <= kLongestSharedList;
  if (is_shared) {
    if (const auto known = known_lists_.find(bytes_of(added)); known != known_lists_.end())
      return void(to = known->second);
  }
  if (!to.has_room || size > std::bit_ceil(to.size)) {
    to.has_room = to.size > 0;
    Datum* const larger = allocate(to.has_room ? std::bit_ceil(size) : size);
    std::copy_n(to.items, to.size, larger);
    to.items = larger;
  }
  std::ranges::copy(added, to.items + to.size);
  to.size = size;
  to.depth = std::max(to.depth, depth_around(added));
  if (is_shared) known_lists_.emplace(bytes_of({to.items, size}), to);
}

Datum PlainData::add_json(const Json& json) {
  if (json.type == Json::Type::kString) return add_text(json.text);
  if (json.type == Json::Type::kBoolean) return add_integer(json.text == "true" ? 1 : 0);
  if (json.type != Json::Type::kArray && json.type != Json::Type::kObject) {
    const std::optional<int64_t> whole = json.integer();
    return whole ? add_integer(*whole) : Datum::kNull;
  }
  std::vector<Datum> items;
  for (const Json& item : json.items) {
    if (json.type == Json::Type::kObject) items.push_back(add_text(item.key));
    items.push_back(add_json(item));
  }
  const Datum container = add_container(json.type == Json::Type::kObject ? Type::kDict : Type::kList);
  append(container, items);
  return container;
}

void PlainData::reserve_for(int64_t file_bytes) {
  constexpr int64_t kBytesPerValue = 48, kMostReserved = 16 << 20;
  integers_.reserve(std::min(file_bytes / kBytesPerValue, kMostReserved));
  containers_.reserve(std::min(file_bytes / kBytesPerValue, kMostReserved));
}

void PlainData::allow_for(int64_t file_bytes) { allowance_ += kMostExpansion * file_bytes; }

Datum* PlainData::allocate(size_t count) {
  return static_cast<Datum*>(arena_->allocate(count * sizeof(Datum), alignof(Datum)));
}

uint16_t PlainData::depth_around(std::span<const Datum> items) const {
  uint16_t deepest = 0;
  for (const Datum item : items) {
    if (type_of(item) >= Type::kList) deepest = std::max(deepest, containers_[payload(item)].depth);
  }
  if (deepest >= kDeepestJson) throw FileError(file_, fmt::format("it is nested over {} deep", kDeepestJson));
  return deepest + 1;
}

void PlainData::refuse_size() const {
  throw FileError(file_, fmt::format("it is over the limit of {} values of one kind", kMostValues));
}

void PlainData::refuse_expansion() const {
  throw FileError(file_, fmt::format("its shared values expand to over {} times its size", kMostExpansion));
}

}  // namespace opscope
