#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace opscope {

// Binary data that contradicts itself. Readers turn it into a FileError or a warning.
class Malformed : public Error {
 public:
  using Error::Error;
};

// The little-endian number at `offset`. Throws Malformed.
template <typename Number>
Number number_at(std::string_view bytes, size_t offset) {
  if (offset > bytes.size() || bytes.size() - offset < sizeof(Number)) throw Malformed("it ends early");
  Number number;
  std::memcpy(&number, bytes.data() + offset, sizeof(Number));
  return number;
}

// A FlatBuffers table read by field id, without its schema. Each access is checked, and throws Malformed. A missing
// table is one whose fields are all missing.
class FlatTable {
 public:
  FlatTable() = default;
  static FlatTable root_of(std::string_view buffer);

  bool has(int field) const { return position_of(field, 1) != 0; }
  FlatTable table(int field) const;
  std::vector<FlatTable> tables(int field) const;
  // A string or a vector of bytes.
  std::string_view bytes(int field) const { return elements(field, 1); }

  template <typename Number>
  Number number(int field) const {
    const size_t position = position_of(field, sizeof(Number));
    return position == 0 ? Number() : number_at<Number>(buffer_, position);
  }

  template <typename Stored>
  std::vector<int64_t> integers(int field) const {
    const std::string_view stored = elements(field, sizeof(Stored));
    std::vector<int64_t> values;
    for (size_t at = 0; at < stored.size(); at += sizeof(Stored)) values.push_back(number_at<Stored>(stored, at));
    return values;
  }

 private:
  // The table that the offset stored at `reference` leads to.
  FlatTable(std::string_view buffer, size_t reference);
  // 0 if the field is missing.
  size_t position_of(int field, size_t size) const;
  std::string_view elements(int field, size_t element_size) const;

  std::string_view buffer_;
  size_t position_ = 0;
};

}  // namespace opscope
