#pragma once

#include <cstdint>
#include <memory>
#include <memory_resource>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/string_pool.h"
#include "base/text_map.h"
#include "io/json.h"

namespace opscope {

// A value of a PlainData: its type in the low bits, and above them a small integer or an index.
enum class Datum : uint32_t { kNull = 0 };

// Python's plain values (None, booleans, numbers, strings, lists and dicts) as a pickle holds them: a value may be
// shared, or even contain itself. Asking for what is not there gives null or nothing, never an error.
class PlainData {
 public:
  enum class Type : uint8_t { kNull, kSmallInteger, kInteger, kText, kList, kDict };

  // `file` is for messages. Every function throws FileError where the data is over one of the limits.
  explicit PlainData(std::string file) : file_(std::move(file)) {}

  // Makes room for what a file of that size usually holds, so that nothing is copied as it grows.
  void reserve_for(int64_t file_bytes);

  static Type type_of(Datum datum) { return static_cast<Type>(static_cast<uint32_t>(datum) & kTypeMask); }

  Datum add_integer(int64_t integer) {
    if (integer >= 0 && integer < kMostValues) return make(Type::kSmallInteger, integer);
    integers_.push_back(integer);
    return make(Type::kInteger, integers_.size() - 1);
  }
  Datum add_text(std::string_view text) { return make(Type::kText, index_of(strings_.intern(text))); }
  Datum add_container(Type type) {
    containers_.emplace_back();
    return make(type, containers_.size() - 1);
  }
  // To a list, its next elements; to a dict, keys and values in turn.
  void append(Datum container, std::span<const Datum> added);
  Datum add_json(const Json& json);

  // Shared values can make a small file stand for a huge one, so all that is read from it is counted. Each byte of the
  // file raises the limit.
  void allow_for(int64_t file_bytes);
  void count_expansion(size_t bytes) {
    if ((allowance_ -= static_cast<int64_t>(bytes)) < 0) refuse_expansion();
  }

  // A boolean is 0 or 1.
  std::optional<int64_t> integer(Datum datum) const {
    if (type_of(datum) == Type::kSmallInteger) return payload(datum);
    return type_of(datum) == Type::kInteger ? std::optional(integers_[payload(datum)]) : std::nullopt;
  }
  std::string_view text(Datum datum) {
    if (type_of(datum) != Type::kText) return {};
    const std::string_view found = strings_[StringId{payload(datum)}];
    count_expansion(found.size());
    return found;
  }
  std::span<const Datum> elements(Datum list) { return counted_items(list, Type::kList); }
  // Keys and values in turn.
  std::span<const Datum> members(Datum dict) { return counted_items(dict, Type::kDict); }
  // Equal strings are equal data, so a key is looked up once and then compared as a number.
  Datum key(std::string_view name) { return add_text(name); }
  static Datum find(std::span<const Datum> members, Datum key) {
    for (size_t index = 0; index + 1 < members.size(); index += 2) {
      if (members[index] == key) return members[index + 1];
    }
    return Datum::kNull;
  }
  Datum member(Datum dict, std::string_view name) { return find(members(dict), key(name)); }
  // Two lists with the same identity have the same elements. Short lists with the same elements have the same identity.
  const void* identity(Datum list) const {
    return type_of(list) == Type::kList ? containers_[payload(list)].items : nullptr;
  }

 private:
  static constexpr uint32_t kTypeBits = 3, kTypeMask = (1 << kTypeBits) - 1, kMostValues = 1 << (32 - kTypeBits);

  struct Container {
    Datum* items = nullptr;
    uint32_t size = 0;
    uint16_t depth = 1;
    bool has_room = false;  // The items are its own, and have room up to the next power of two.
  };

  static uint32_t payload(Datum datum) { return static_cast<uint32_t>(datum) >> kTypeBits; }
  Datum make(Type type, size_t payload) const {
    if (payload >= kMostValues) refuse_size();
    return Datum{static_cast<uint32_t>(payload << kTypeBits | static_cast<uint32_t>(type))};
  }
  std::span<const Datum> counted_items(Datum container, Type type) {
    if (type_of(container) != type) return {};
    const Container& found = containers_[payload(container)];
    count_expansion(found.size * sizeof(Datum));
    return {found.items, found.size};
  }
  Datum* allocate(size_t count);
  uint16_t depth_around(std::span<const Datum> items) const;
  [[noreturn]] void refuse_size() const;
  [[noreturn]] void refuse_expansion() const;

  std::string file_;
  int64_t allowance_ = int64_t{64} << 20;
  StringPool strings_;
  std::vector<int64_t> integers_;
  std::vector<Container> containers_;
  std::unique_ptr<std::pmr::monotonic_buffer_resource> arena_ = std::make_unique<std::pmr::monotonic_buffer_resource>();
  TextMap<Container> known_lists_;  // By the bytes of their items. A history repeats a few stacks a million times.
};

}  // namespace opscope
