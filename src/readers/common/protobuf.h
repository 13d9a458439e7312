#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <algorithm>
#include "io/byte_source.h"

namespace opscope {

// Bytes that are not the protobuf message that they should be.
struct BadMessage {};

// One small protobuf message, by field number. Every field may be absent, and unknown ones are passed over.
class Message {
 public:
  // Throws BadMessage.
  explicit Message(std::string_view bytes);

  // A varint, whose 64 bits are taken as signed: a size of -1 is written as 2^64 - 1.
  std::optional<int64_t> integer(uint32_t field) const;
  std::optional<double> real(uint32_t field) const;
  std::string_view bytes(uint32_t field) const { return bytes_[field]; }
  bool has_bytes(uint32_t field) const { return bytes_[field].data() != nullptr; }
  // Repeated fields. Integers may be packed or not.
  std::vector<std::string_view> all_bytes(uint32_t field) const;
  std::vector<int64_t> all_integers(uint32_t field) const;

 private:
  static constexpr uint32_t kFields = 18;
  std::string_view whole_;
  std::array<std::string_view, kFields> bytes_{};
  std::array<int64_t, kFields> numbers_{};
  uint32_t has_integer_ = 0;
  uint32_t has_real_ = 0;
};

// The fields of a message too large to hold. The content of a field may be taken whole or read as further fields.
class FieldStream {
 public:
  struct Field {
    uint32_t number = 0;
    bool has_content = false;
    uint64_t value = 0;  // An integer, or the length of the content.
  };

  explicit FieldStream(ByteSource& source) : source_(source) {}

  bool at_end() { return !fill(1); }
  int64_t offset() const { return dropped_ + static_cast<int64_t>(used_); }
  // These throw BadMessage, also where the bytes run out. The view lasts until the next call.
  Field next() {
    // Most are small messages, whose key and length take a byte each.
    constexpr uint8_t kWithContent = 2;
    if (buffer_.size() - used_ < 2) return any_field();
    const auto key = static_cast<uint8_t>(buffer_[used_]), size = static_cast<uint8_t>(buffer_[used_ + 1]);
    if ((key | size) >= 0x80 || (key & 7) != kWithContent || key >> 3 == 0) return any_field();
    used_ += 2;
    return {static_cast<uint32_t>(key >> 3), true, size};
  }
  std::string_view take(uint64_t size) {
    ran_out_ = buffer_.size() - used_ < size && !fill(size);
    if (ran_out_) throw BadMessage();
    used_ += size;
    return {buffer_.data() + used_ - size, size};
  }
  void skip(uint64_t size) {
    constexpr uint64_t kMostAtOnce = 64 << 10;
    while (size > 0) size -= take(std::min(size, kMostAtOnce)).size();
  }
  bool ran_out() const { return ran_out_; }

 private:
  bool fill(uint64_t size);
  uint64_t varint();
  Field any_field();

  ByteSource& source_;
  std::string buffer_;
  size_t used_ = 0;
  int64_t dropped_ = 0;
  bool ran_out_ = false;
};

}  // namespace opscope
