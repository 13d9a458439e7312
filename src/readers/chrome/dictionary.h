#pragma once

#include <deque>
#include <string>
#include <vector>

#include "base/string_pool.h"
#include "base/text_map.h"

namespace opscope::chrome {

// Strings as they stand in the file, each checked and decoded once.
class Dictionary {
 public:
  Dictionary() { clear(); }

  template <typename Decode>
  StringId id_of(std::string_view raw, Decode decode) {
    const auto found = ids_.find(raw);
    if (found != ids_.end()) return found->second;
    texts_.push_back(decode());
    const auto id = static_cast<StringId>(texts_.size() - 1);
    ids_.emplace(raw_texts_.emplace_back(raw), id);
    bytes_ += 2 * raw.size() + 100;
    return id;
  }
  std::string_view text(StringId id) const { return texts_[index_of(id)]; }
  size_t size() const { return texts_.size(); }
  // Strings that never repeat must not pile up.
  bool overgrown() const { return bytes_ > (4 << 20); }
  void clear() {
    ids_.clear();
    raw_texts_.clear();
    texts_.assign(1, "");
    bytes_ = 0;
  }

 private:
  TextMap<StringId> ids_;
  std::deque<std::string> raw_texts_;
  std::vector<std::string> texts_;
  size_t bytes_ = 0;
};

}  // namespace opscope::chrome
