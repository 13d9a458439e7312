#include "readers/common/protobuf.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <protozero/pbf_reader.hpp>

namespace opscope {
namespace {

using Wire = protozero::pbf_wire_type;

// `take` consumes the value of a field and returns true, or returns false to have it passed over.
template <typename Take>
void each_field(std::string_view bytes, Take take) try {
  protozero::pbf_reader reader(bytes.data(), bytes.size());
  while (reader.next()) {
    if (!take(reader)) reader.skip();
  }
} catch (const protozero::exception&) {
  throw BadMessage();
}

std::string_view content_of(protozero::pbf_reader& reader) {
  const protozero::data_view view = reader.get_view();
  return {view.data(), view.size()};
}

}  // namespace

Message::Message(std::string_view bytes) : whole_(bytes) {
  each_field(bytes, [&](protozero::pbf_reader& reader) {
    const uint32_t field = reader.tag();
    if (field >= kFields || reader.wire_type() == Wire::fixed64) return false;
    if (reader.wire_type() == Wire::length_delimited) {
      bytes_[field] = content_of(reader);
    } else if (reader.wire_type() == Wire::varint) {
      numbers_[field] = reader.get_int64();
      has_integer_ |= 1U << field;
    } else {
      numbers_[field] = reader.get_fixed32();
      has_real_ |= 1U << field;
    }
    return true;
  });
}

std::optional<int64_t> Message::integer(uint32_t field) const {
  return (has_integer_ >> field & 1) != 0 ? std::optional(numbers_[field]) : std::nullopt;
}

std::optional<double> Message::real(uint32_t field) const {
  const auto value = std::bit_cast<float>(static_cast<uint32_t>(numbers_[field]));
  return (has_real_ >> field & 1) != 0 && std::isfinite(value) ? std::optional<double>(value) : std::nullopt;
}

std::vector<std::string_view> Message::all_bytes(uint32_t field) const {
  std::vector<std::string_view> all;
  if (!has_bytes(field)) return all;
  each_field(whole_, [&](protozero::pbf_reader& reader) {
    if (reader.tag() != field || reader.wire_type() != Wire::length_delimited) return false;
    all.push_back(content_of(reader));
    return true;
  });
  return all;
}

std::vector<int64_t> Message::all_integers(uint32_t field) const {
  std::vector<int64_t> all;
  each_field(whole_, [&](protozero::pbf_reader& reader) {
    if (reader.tag() != field) return false;
    if (reader.wire_type() == Wire::varint) {
      all.push_back(reader.get_int64());
    } else if (reader.wire_type() == Wire::length_delimited) {
      for (const int64_t value : reader.get_packed_int64()) all.push_back(value);
    } else {
      return false;
    }
    return true;
  });
  return all;
}

// Grows only as bytes arrive, so a damaged length cannot ask for memory that the file does not fill.
bool FieldStream::fill(uint64_t size) {
  constexpr size_t kChunk = 256 << 10;
  while (buffer_.size() - used_ < size) {
    buffer_.erase(0, used_);
    dropped_ += static_cast<int64_t>(used_);
    used_ = 0;
    const size_t kept = buffer_.size();
    buffer_.resize(kept + kChunk);
    buffer_.resize(kept + source_.fill(buffer_.data() + kept, kChunk));
    if (buffer_.size() == kept) return false;
  }
  return true;
}

uint64_t FieldStream::varint() try {
  fill(protozero::max_varint_length);
  const char* at = buffer_.data() + used_;
  const uint64_t value = protozero::decode_varint(&at, buffer_.data() + buffer_.size());
  used_ = at - buffer_.data();
  return value;
} catch (const protozero::end_of_buffer_exception&) {
  ran_out_ = true;
  throw BadMessage();
} catch (const protozero::exception&) {
  throw BadMessage();
}

FieldStream::Field FieldStream::any_field() {
  const uint64_t key = varint();
  const auto wire = static_cast<Wire>(key & 7);
  Field field{static_cast<uint32_t>(key >> 3), wire == Wire::length_delimited};
  if (field.number == 0) throw BadMessage();
  if (wire == Wire::varint || field.has_content) {
    field.value = varint();
  } else if (wire == Wire::fixed32 || wire == Wire::fixed64) {
    take(wire == Wire::fixed32 ? 4 : 8);
  } else {
    throw BadMessage();
  }
  return field;
}

}  // namespace opscope
