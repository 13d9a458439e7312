#include "readers/graph/flat_table.h"

#include <flatbuffers/flatbuffers.h>

namespace opscope {
namespace {

const uint8_t* flat_address(std::string_view buffer, size_t position) {
  return reinterpret_cast<const uint8_t*>(buffer.data()) + position;
}

// Buffers lie at any offset inside other files, so alignment is not asked for.
flatbuffers::Verifier verifier_of(std::string_view buffer) {
  flatbuffers::Verifier::Options options;
  options.check_alignment = false;
  return flatbuffers::Verifier(flat_address(buffer, 0), buffer.size(), options);
}

void require_sound(bool verified) {
  if (!verified) throw Malformed("an offset in it leads outside the data");
}

size_t followed(std::string_view buffer, size_t reference) {
  const size_t target = reference + number_at<uint32_t>(buffer, reference);
  require_sound(target > reference && target < buffer.size());
  return target;
}

}  // namespace

FlatTable FlatTable::root_of(std::string_view buffer) { return {buffer.substr(0, FLATBUFFERS_MAX_BUFFER_SIZE - 1), 0}; }

FlatTable::FlatTable(std::string_view buffer, size_t reference)
    : buffer_(buffer), position_(followed(buffer, reference)) {
  require_sound(verifier_of(buffer).VerifyTableStart(flat_address(buffer, position_)));
}

size_t FlatTable::position_of(int field, size_t size) const {
  if (position_ == 0) return 0;
  const auto* table = reinterpret_cast<const flatbuffers::Table*>(flat_address(buffer_, position_));
  const size_t offset = table->GetOptionalFieldOffset(flatbuffers::FieldIndexToOffset(field));
  if (offset == 0) return 0;
  require_sound(position_ + offset + size <= buffer_.size());
  return position_ + offset;
}

FlatTable FlatTable::table(int field) const {
  const size_t reference = position_of(field, sizeof(uint32_t));
  return reference == 0 ? FlatTable() : FlatTable(buffer_, reference);
}

std::vector<FlatTable> FlatTable::tables(int field) const {
  const std::string_view references = elements(field, sizeof(uint32_t));
  std::vector<FlatTable> found;
  for (size_t at = 0; at < references.size(); at += sizeof(uint32_t)) {
    found.push_back(FlatTable(buffer_, references.data() - buffer_.data() + at));
  }
  return found;
}

std::string_view FlatTable::elements(int field, size_t element_size) const {
  const size_t reference = position_of(field, sizeof(uint32_t));
  if (reference == 0) return {};
  const size_t vector = followed(buffer_, reference);
  require_sound(verifier_of(buffer_).VerifyVectorOrString(flat_address(buffer_, vector), element_size));
  return buffer_.substr(vector + sizeof(uint32_t), number_at<uint32_t>(buffer_, vector) * element_size);
}

}  // namespace opscope
