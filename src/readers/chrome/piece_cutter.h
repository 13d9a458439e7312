#pragma once

#include <cstdint>
#include <string>
#include <utility>

#include "base/unfilled_vector.h"
#include "io/byte_source.h"

namespace opscope::chrome {

// A stretch of the event array, with a spare byte before it and the decoder's padding after it.
struct Piece {
  UnfilledVector<char> buffer;
  size_t size = 0;
  int64_t offset = 0;  // In the whole text.
  bool last = false;
  ByteSource::Checks jobs;  // They read the rest of the text, or check it.

  // On any thread, before the text is used.
  void complete() {
    for (const std::function<void()>& job : std::exchange(jobs, {})) job();
  }
  char* data() { return buffer.data() + 1; }
  std::string_view text() const { return {buffer.data() + 1, size}; }
};

// The text before the comma of its first `}, {`, or all of it. That is only a guess at where a record ends.
std::string_view first_record(std::string_view text);

// Cuts a stream just before what looks like the start of a record. It is only a guess, because the same bytes can
// stand in a string or in nested arguments; whoever parses the pieces must check it.
class PieceCutter {
 public:
  // `read_ahead` is text already taken from `source`, and starts at `offset`.
  PieceCutter(ByteSource& source, std::string read_ahead, int64_t offset, size_t piece_bytes)
      : source_(source), pending_(std::move(read_ahead)), offset_(offset), piece_bytes_(piece_bytes) {}

  // Returns false after the last piece.
  bool next(Piece& piece);

 private:
  size_t fill(Piece& piece, size_t from, size_t size);
  size_t defer_most(Piece& piece, size_t wanted);

  ByteSource& source_;
  std::string pending_;
  size_t pending_used_ = 0;
  std::string left_over_;
  int64_t offset_;
  size_t piece_bytes_;
  bool done_ = false;
};

}  // namespace opscope::chrome
