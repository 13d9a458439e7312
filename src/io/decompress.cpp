#include "io/decompress.h"

#include <isa-l/igzip_lib.h>
#include <zstd.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/error.h"
#include "io/gzip_checksums.h"

namespace opscope {
namespace {

constexpr int kMostLayers = 3;  // A browser or a bucket may compress a compressed file again.

// The part that codecs share: buffered input, the limit on expansion, and how the stream ended.
class Decompressor : public ByteSource {
 public:
  Decompressor(std::unique_ptr<ByteSource> inner, std::string name)
      : inner_(std::move(inner)), name_(std::move(name)) {}

  size_t read(char* buffer, size_t size) final {
    size_t produced = 0;
    while (produced == 0 && !ended_ && size > 0) {
      if (input_.empty()) {
        input_ = {buffer_.data(), inner_->read(buffer_.data(), buffer_.size())};
        packed_ += static_cast<int64_t>(input_.size());
      }
      const bool drained = input_.empty();
      produced = decode(input_, buffer, size);
      if (drained && produced == 0 && !ended_) end(between_frames() ? "" : "the compressed stream stops early");
    }
    unpacked_ += static_cast<int64_t>(produced);
    if (expands_too_far(packed_, unpacked_)) throw FileError(name_, std::string(kExpansionRefusal));
    return produced;
  }
  std::string_view damage() const override { return damage_.empty() ? inner_->damage() : damage_; }

 protected:
  // Takes bytes off the front of `input` and returns the number written.
  virtual size_t decode(std::string_view& input, char* output, size_t size) = 0;
  virtual bool between_frames() const = 0;
  void end(std::string_view damage) {
    ended_ = true;
    damage_ = damage;
  }

 private:
  std::unique_ptr<ByteSource> inner_;
  std::string name_;
  std::array<char, 1 << 16> buffer_;
  std::string_view input_;
  int64_t packed_ = 0;
  int64_t unpacked_ = 0;
  bool ended_ = false;
  std::string_view damage_;
};

class GzipSource : public Decompressor {
 public:
  GzipSource(std::unique_ptr<ByteSource> inner, std::string name) : Decompressor(std::move(inner), std::move(name)) {
    start_member();
  }

  void defer_checks(Checks* checks) override { checks_ = checks; }
  std::string_view damage() const override {
    return checksums_.all_match() ? Decompressor::damage() : "the gzip checksum does not match";
  }

 private:
  // ISA-L only inflates: its own checksum would take a fifth of the time of the one thread that can.
  void start_member() {
    isal_inflate_init(&state_);
    header_ = {};
    trailer_.clear();
  }
  bool between_frames() const override { return trailer_.size() == GzipChecksums::kTrailerBytes; }

  size_t decode(std::string_view& input, char* output, size_t size) override {
    if (between_frames()) {
      // Tapes and some uploaders pad the last member with zeros.
      input.remove_prefix(std::min(input.find_first_not_of('\0'), input.size()));
      if (input.empty()) return 0;
      start_member();
    }
    const size_t produced = state_.block_state == ISAL_BLOCK_FINISH ? 0 : inflate(input, output, size);
    if (produced > 0) {
      std::function<void()> check = checksums_.add({output, produced});
      checks_ != nullptr ? checks_->push_back(std::move(check)) : check();
    }
    if (state_.block_state == ISAL_BLOCK_FINISH) read_trailer(input);
    return produced;
  }

  size_t inflate(std::string_view& input, char* output, size_t size) {
    size = std::min<size_t>(size, 1 << 30);
    state_.next_in = reinterpret_cast<uint8_t*>(const_cast<char*>(input.data()));
    state_.avail_in = input.size();
    state_.next_out = reinterpret_cast<uint8_t*>(output);
    state_.avail_out = size;
    int status = state_.wrapper_flag != 0 ? ISAL_DECOMP_OK : isal_read_gzip_header(&state_, &header_);
    if (status == ISAL_DECOMP_OK) status = isal_inflate(&state_);
    if (status < 0) end("the gzip data is corrupt");
    input.remove_prefix(input.size() - std::min<size_t>(state_.avail_in, input.size()));
    return size - std::min<size_t>(state_.avail_out, size);
  }

  // ISA-L has read ahead, so the trailer starts with the whole bytes among its bits.
  void read_trailer(std::string_view& input) {
    const int bits = std::exchange(state_.read_in_length, 0);
    for (int bit = bits % 8; bit < bits; bit += 8) trailer_ += static_cast<char>(state_.read_in >> bit);
    const std::string_view rest = input.substr(0, GzipChecksums::kTrailerBytes - trailer_.size());
    trailer_ += rest;
    input.remove_prefix(rest.size());
    if (between_frames()) checksums_.end_member(trailer_);
  }

  inflate_state state_{};
  isal_gzip_header header_{};
  std::string trailer_;
  GzipChecksums checksums_;
  Checks* checks_ = nullptr;
};

class ZstdSource : public Decompressor {
 public:
  ZstdSource(std::unique_ptr<ByteSource> inner, std::string name) : Decompressor(std::move(inner), std::move(name)) {
    ZSTD_DCtx_setParameter(context_.get(), ZSTD_d_windowLogMax, 31);  // As written by `zstd --long=31`.
  }

 private:
  bool between_frames() const override { return frame_done_; }

  size_t decode(std::string_view& input, char* output, size_t size) override {
    if (frame_done_ && input.empty()) return 0;
    ZSTD_inBuffer in{input.data(), input.size(), 0};
    ZSTD_outBuffer out{output, size, 0};
    const size_t status = ZSTD_decompressStream(context_.get(), &out, &in);
    if (ZSTD_isError(status) != 0) end("the zstd data is corrupt");
    frame_done_ = status == 0;
    input.remove_prefix(in.pos);
    return out.pos;
  }

  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context_{ZSTD_createDCtx(), ZSTD_freeDCtx};
  bool frame_done_ = false;
};

bool is_zstd(std::string_view head) {
  const bool skippable_frame = head.size() == 4 && (head[0] & 0xF0) == 0x50 && head.substr(1) == "\x2A\x4D\x18";
  return head == "\x28\xB5\x2F\xFD" || skippable_frame;
}

}  // namespace

std::unique_ptr<ByteSource> decompressed(std::unique_ptr<ByteSource> source, const std::string& name) {
  for (int layer = 0; layer < kMostLayers; ++layer) {
    auto peeked = std::make_unique<PeekedSource>(std::move(source), 4);
    if (peeked->head().starts_with("\x1F\x8B")) {
      source = std::make_unique<GzipSource>(std::move(peeked), name);
    } else if (is_zstd(peeked->head())) {
      source = std::make_unique<ZstdSource>(std::move(peeked), name);
    } else {
      return peeked;
    }
  }
  return source;
}

}  // namespace opscope
