#include "readers/chrome/piece_cutter.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "readers/chrome/event_decoder.h"

namespace opscope::chrome {
namespace {

// With no boundary in this much text, such as in a long key after the array, the piece is cut anywhere.
constexpr size_t kLongestPiece = 8 << 20;
constexpr size_t kRoomForLeftOvers = 4 << 10;  // So that a buffer seldom grows a second time.

// The position of the comma, if the opening brace at `at` is that of a `}, {`. Else 0.
size_t comma_before(std::string_view text, size_t at) {
  const std::string_view before = trim_end(text.substr(0, at));
  return before.ends_with(',') && trim_end(before.substr(0, before.size() - 1)).ends_with('}') ? before.size() - 1 : 0;
}

// The position of the opening brace in the last `}, {`, or 0.
size_t last_boundary(std::string_view text) {
  for (size_t at = text.rfind('{'); at != text.npos && at > 0; at = text.rfind('{', at - 1)) {
    if (comma_before(text, at) > 0) return at;
  }
  return 0;
}

}  // namespace

std::string_view first_record(std::string_view text) {
  for (size_t at = text.find('{', 1); at != text.npos; at = text.find('{', at + 1)) {
    if (const size_t comma = comma_before(text, at)) return text.substr(0, comma);
  }
  return text;
}

size_t PieceCutter::fill(Piece& piece, size_t from, size_t size) {
  size_t count = pending_.copy(piece.data() + from, size, pending_used_);
  pending_used_ += count;
  source_.defer_checks(&piece.jobs);
  count += source_.fill(piece.data() + from + count, size - count);
  source_.defer_checks(nullptr);
  return count;
}

// Only the end of a piece is needed to cut it, so the rest is left to the thread that parses it. Returns how much.
size_t PieceCutter::defer_most(Piece& piece, size_t wanted) {
  constexpr size_t kEndBytes = 4 << 10;
  if (wanted <= kEndBytes || pending_used_ < pending_.size()) return 0;
  const ByteSource::DeferredRead read = source_.defer(wanted - kEndBytes);
  if (!read) return 0;
  piece.jobs.emplace_back([read, place = piece.data() + piece.size] { read(place); });
  return wanted - kEndBytes;
}

bool PieceCutter::next(Piece& piece) {
  if (done_) return false;
  piece.size = 0;
  size_t cut = 0;
  for (size_t wanted = piece_bytes_; cut == 0; wanted = std::max(wanted, piece.size)) {
    const size_t needed = 1 + piece.size + left_over_.size() + wanted + kDecodePadding;
    if (piece.buffer.size() < needed) piece.buffer.resize(needed + kRoomForLeftOvers);
    piece.size += left_over_.copy(piece.data() + piece.size, left_over_.size());
    left_over_.clear();
    const size_t deferred = defer_most(piece, wanted), known_from = deferred > 0 ? piece.size + deferred : 0;
    const size_t count = deferred + fill(piece, piece.size + deferred, wanted - deferred);
    piece.size += count;
    done_ = count < wanted;
    if (done_) break;
    if (const size_t found = last_boundary(piece.text().substr(known_from))) {
      cut = known_from + found;
    } else {
      piece.complete();  // The buffer may now move.
      if (deferred > 0) cut = last_boundary(piece.text());
    }
    if (cut == 0 && piece.size >= kLongestPiece) cut = piece.size;
  }
  if (!done_) {
    left_over_ = piece.text().substr(cut);
    piece.size = cut;
  }
  piece.offset = offset_;
  piece.last = done_;
  offset_ += static_cast<int64_t>(piece.size);
  return true;
}

}  // namespace opscope::chrome
