#pragma once

#include <algorithm>
#include <array>
#include <cstring>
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
  [[gnu::always_inline]] StringId id_of(std::string_view raw, Decode decode) {
    if (raw.empty() || raw.size() > sizeof(Words)) return look_up(raw, decode);
    const Words words = words_of(raw);
    Recent& recent =
        recent_[((words[0] + 31 * words[1] + 961 * words[2] + 29791 * words[3]) * 0x9E3779B97F4A7C15) >> 54];
    uint64_t difference = recent.size ^ raw.size();
    for (size_t at = 0; at < words.size(); ++at) difference |= recent.words[at] ^ words[at];
    if (difference != 0) recent = {words, static_cast<uint32_t>(raw.size()), look_up(raw, decode)};
    return recent.id;
  }
  std::string_view text(StringId id) const { return texts_[index_of(id)]; }
  size_t size() const { return texts_.size(); }
  // Strings that never repeat must not pile up.
  bool overgrown() const { return bytes_ > (4 << 20); }
  void clear() {
    ids_.clear();
    recent_ = {};
    raw_texts_.clear();
    texts_.assign(1, "");
    bytes_ = 0;
  }

 private:
  // Most strings are short and repeat at once, so they are also kept where finding them takes no call.
  using Words = std::array<uint64_t, 4>;
  struct Recent {
    Words words{};
    uint32_t size = 0;
    StringId id{};
  };

  // Every byte of the text, some of them twice.
  [[gnu::always_inline]] static Words words_of(std::string_view text) {
    const size_t size = text.size();
    const auto load = [&]<typename Word>(Word word, size_t at) -> uint64_t {
      std::memcpy(&word, text.data() + std::min(at, size - sizeof(Word)), sizeof(Word));
      return word;
    };
    if (size >= 8) return {load(uint64_t{}, 0), load(uint64_t{}, 8), load(uint64_t{}, 16), load(uint64_t{}, 24)};
    if (size >= 4) return {load(uint32_t{}, 0), load(uint32_t{}, 4), 0, 0};
    return {load(uint8_t{}, 0), load(uint8_t{}, 1), load(uint8_t{}, 2), 0};
  }

  template <typename Decode>
  [[gnu::noinline]] StringId look_up(std::string_view raw, Decode decode) {
    const auto found = ids_.find(raw);
    if (found != ids_.end()) return found->second;
    texts_.push_back(decode());
    const auto id = static_cast<StringId>(texts_.size() - 1);
    ids_.emplace(raw_texts_.emplace_back(raw), id);
    bytes_ += 2 * raw.size() + 100;
    return id;
  }

  std::array<Recent, 1024> recent_;
  TextMap<StringId> ids_;
  std::deque<std::string> raw_texts_;
  std::vector<std::string> texts_;
  size_t bytes_ = 0;
};

}  // namespace opscope::chrome
