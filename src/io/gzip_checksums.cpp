#include "io/gzip_checksums.h"

#include <isa-l/crc.h>
#include <zlib.h>

#include <boost/endian/conversion.hpp>

namespace opscope {

std::function<void()> GzipChecksums::add(std::string_view text) {
  return [text, &stretch = stretches_.emplace_back(Stretch{text.size()})] {
    stretch.crc = crc32_gzip_refl(0, reinterpret_cast<const uint8_t*>(text.data()), text.size());
  };
}

void GzipChecksums::end_member(std::string_view trailer) {
  stretches_.push_back({.trailer = boost::endian::load_little_u64(reinterpret_cast<const uint8_t*>(trailer.data()))});
}

bool GzipChecksums::all_match() const {
  uint64_t crc = 0, size = 0;
  for (const Stretch& stretch : stretches_) {
    crc = crc32_combine(crc, stretch.crc, static_cast<z_off_t>(stretch.size));
    size += stretch.size;
    if (!stretch.trailer) continue;
    if (*stretch.trailer != (size << 32 | crc)) return false;
    crc = size = 0;
  }
  return true;
}

}  // namespace opscope
