#include "io/byte_source.h"

#include <algorithm>

namespace opscope {

size_t ByteSource::fill(char* buffer, size_t size) {
  size_t filled = 0;
  while (filled < size) {
    const size_t count = read(buffer + filled, size - filled);
    if (count == 0) break;
    filled += count;
  }
  return filled;
}

std::string ByteSource::take(size_t size) {
  std::string bytes;
  while (bytes.size() < size) {
    const size_t before = bytes.size(), wanted = std::min(size - before, std::max<size_t>(before, 1 << 16));
    bytes.resize(before + wanted);
    const size_t count = fill(bytes.data() + before, wanted);
    bytes.resize(before + count);
    if (count < wanted) break;
  }
  return bytes;
}

size_t PeekedSource::read(char* buffer, size_t size) {
  if (used_ == head_.size()) return inner_->read(buffer, size);
  const size_t count = head_.copy(buffer, size, used_);
  used_ += count;
  return count;
}

}  // namespace opscope
