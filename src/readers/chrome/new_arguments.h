#pragma once

#include "readers/chrome/event_decoder.h"

namespace opscope::chrome {

// The arguments that one parsing thread has not seen before, which it decodes for the one thread that sees all pieces.
class NewArguments {
 public:
  explicit NewArguments(const Syntax& syntax) : make_decoder_(syntax.make_argument_decoder) {}

  // It does nothing before this: arguments that repeat are better decoded once than by each thread.
  void turn_on() {
    if (!decoder_ && make_decoder_) decoder_ = make_decoder_();
  }

  // `chosen` are indices into `events`, ascending.
  void decode(const std::vector<Event>& events, const std::vector<uint32_t>& chosen, const EventDecoder& texts) {
    decoded_.clear();
    next_ = 0;
    if (!decoder_) return;
    for (const uint32_t index : chosen) {
      if (events[index].phase != 'X' || texts.is_interned(events[index].arguments)) continue;
      const std::string_view json = texts.text(events[index].arguments);
      decoder_->decode(decoded_.size(), json);
      decoded_.push_back({index, StringPool::hash_of(json), json.data()});
    }
  }

  // To be called for the events in turn, each with its arguments in `pool`.
  void hand_over(size_t index, StringId json, const StringPool& pool) {
    constexpr size_t kAhead = 4;
    if (next_ == decoded_.size() || decoded_[next_].index != index) return;
    const Decoded& later = decoded_[std::min(next_ + kAhead, decoded_.size() - 1)];
    pool.expect(later.hash);
    __builtin_prefetch(later.text);
    decoder_->hand_over(next_++, json);
  }

 private:
  struct Decoded {
    uint32_t index = 0;
    uint32_t hash = 0;
    const char* text = nullptr;
  };

  decltype(Syntax::make_argument_decoder) make_decoder_;
  std::unique_ptr<ArgumentDecoder> decoder_;
  std::vector<Decoded> decoded_;
  size_t next_ = 0;
};

}  // namespace opscope::chrome
