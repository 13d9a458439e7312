#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "readers/chrome/event.h"

namespace opscope::chrome {

// Bytes that must be readable after the text given to decode().
inline constexpr size_t kDecodePadding = 64;

// Turns a JSON array of records into events. The events' strings are ids into the decoder's own dictionary, which
// lasts from one array to the next, so that threads share nothing and a string seen before costs one look-up.
class EventDecoder {
 public:
  explicit EventDecoder(const Syntax& syntax);
  ~EventDecoder();

  // Replaces `events`. Returns false if anything in the text is not valid JSON or not an object.
  bool decode(std::string_view array, std::vector<Event>& events);

  // Whether ids have changed their meaning since this was last called.
  bool take_ids_are_new() { return std::exchange(ids_are_new_, false); }

  // These take ids of the latest decode().
  bool is_interned(StringId own) const {
    return own == StringId::kEmpty || shared_ids_[index_of(own)] != StringId::kEmpty;
  }
  std::string_view text(StringId own) const;
  StringId intern(StringId own, StringPool& pool) {
    StringId& shared = shared_ids_[index_of(own)];
    if (shared == StringId::kEmpty && own != StringId::kEmpty) shared = pool.intern(text(own));
    return shared;
  }

 private:
  class Parser;
  std::unique_ptr<Parser> parser_;
  std::vector<StringId> shared_ids_;
  bool ids_are_new_ = false;
};

}  // namespace opscope::chrome
