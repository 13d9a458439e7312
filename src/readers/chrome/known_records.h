#pragma once

#include <array>
#include <cstring>
#include <span>
#include <string>
#include <vector>

#include "readers/chrome/event.h"

namespace opscope::chrome {

// A member of a record whose value differs from event to event.
struct Varying {
  enum Kind : uint8_t { kNone, kTime, kDuration, kId, kName, kHot, kUnused };
  Kind kind = kNone;
  const HotArgument* hot = nullptr;
};

struct VaryingValue {
  Varying member;
  std::string_view token;
};

// A job runs the same operators again and again, so most records differ from an earlier one only in their varying
// values. Such a record is read by comparing the texts between those, several times as fast as by parsing it. The
// texts that may come next at each point are kept in a Patricia trie.
class KnownRecords {
 public:
  // `record` is valid JSON that stands for `event`, and `values` lie in it, in order.
  void learn(std::string_view record, std::span<const VaryingValue> values, const Event& event);

  // If a known record starts at `at`, fills `event` and returns the record's end; else null. `take(member, at)` puts
  // one value into the event and moves past it, or returns false.
  template <typename Take>
  [[gnu::always_inline]] const char* read(const char* at, const char* end, Event& event, Take take) {
    for (Link last = 0, link = root_;;) {
      if (link > 0 ? !stands_at(link, at, end) : (link = choose(last, link, at, end)) == 0) return nullptr;
      const Text& text = texts_[last = link];
      at += text.size;
      if (text.then.kind == Varying::kNone) {
        copy_fixed(events_[text.next], event);
        history_ = history_ << 16 | link;
        return at;
      }
      if (!take(text.then, at)) return nullptr;
      link = text.next;
    }
  }

  bool empty() const { return root_ == 0; }
  // Then it learns no more.
  bool is_full() const { return texts_.size() == INT16_MAX || bytes_.size() > (4 << 20); }

 private:
  using Link = int16_t;  // A text; a branch, inverted; or 0 for nothing.
  struct Text {
    uint32_t start = 0;
    uint16_t size = 0;
    Link after = 0;  // The text before it in its record.
    Link next = 0;   // What follows the value. After a record's last text, its place in `events_`.
    Varying then;
  };
  struct Branch {
    uint16_t place = 0;  // Of the first half of a byte in which the texts below differ.
    std::array<Link, 16> links{};
  };

  static size_t half_byte(const char* text, size_t place) { return text[place / 2] >> place % 2 * 4 & 15; }
  bool stands_at(Link text, const char* at, const char* end) const {
    return texts_[text].size <= end - at && std::memcmp(at, &bytes_[texts_[text].start], texts_[text].size) == 0;
  }
  // The text at `at`, of those below `link`. Operators come in the same order in each step, so the one that followed
  // the same four records before is tried first.
  [[gnu::always_inline]] Link choose(Link after, Link link, const char* at, const char* end) {
    Link& guess = guesses_[((history_ * 0x9E3779B97F4A7C15 >> 40) + after) % guesses_.size()];
    if (guess != 0 && texts_[guess].after == after && stands_at(guess, at, end)) return guess;
    while (link < 0 && branches_[~link].place / 2 < end - at)
      link = branches_[~link].links[half_byte(at, branches_[~link].place)];
    return link > 0 && stands_at(link, at, end) ? guess = link : Link{};
  }
  static void copy_fixed(const Event& known, Event& event) {
    event.form = known.form;
    if (event.name == StringId::kEmpty) event.name = known.name;
    event.category = known.category;
    event.process = known.process;
    event.thread = known.thread;
    event.arguments = known.arguments;
    event.phase = known.phase;
    event.binds_to_enclosing = known.binds_to_enclosing;
  }
  Link closest(Link link, std::string_view text) const;
  Link find_or_add(Link after, std::string_view text, Varying then);

  Link root_ = 0;
  std::vector<Text> texts_ = {{}};
  std::vector<Branch> branches_;
  std::string bytes_;
  std::vector<Event> events_;
  uint64_t history_ = 0;  // The last texts of the latest records.
  std::array<Link, 1 << 13> guesses_{};
};

}  // namespace opscope::chrome
