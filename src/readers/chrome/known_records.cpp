#include "readers/chrome/known_records.h"

#include <algorithm>

namespace opscope::chrome {

void KnownRecords::learn(std::string_view record, std::span<const VaryingValue> values, const Event& event) {
  constexpr size_t kLongestRecord = 16 << 10;
  if (record.size() > kLongestRecord) return;
  const char* at = record.data();
  Link last = 0;
  const auto add_until = [&](const char* end, Varying then) {
    return (last = find_or_add(last, {at, end}, then)) != 0;
  };
  Event fixed = event;
  fixed.form = static_cast<uint16_t>(events_.size() + 1);
  for (const VaryingValue& value : values) {
    if (!add_until(value.token.data(), value.member)) return;
    at = value.token.data() + value.token.size();
    if (value.member.kind != Varying::kName) continue;
    fixed.name = StringId::kEmpty;
    fixed.form = 0;
  }
  const size_t known = texts_.size();
  if (!add_until(record.data() + record.size(), {}) || texts_.size() == known) return;
  texts_[last].next = static_cast<Link>(events_.size());
  events_.push_back(fixed);
}

// One of the texts that share the longest start with `text`.
KnownRecords::Link KnownRecords::closest(Link link, std::string_view text) const {
  while (link < 0) {
    const Branch& branch = branches_[~link];
    link = branch.place / 2 < text.size() ? branch.links[half_byte(text.data(), branch.place)] : Link{};
    if (link == 0) link = *std::ranges::find_if(branch.links, [](Link one) { return one != 0; });
  }
  return link;
}

// 0 if there is no room, or if one text would be the start of another, as where only the space before a value differs.
KnownRecords::Link KnownRecords::find_or_add(Link after, std::string_view text, Varying then) {
  if (is_full()) return 0;
  Link* link = after == 0 ? &root_ : &texts_[after].next;
  if (*link != 0) {
    const Link near = closest(*link, text);
    const std::string_view other(&bytes_[texts_[near].start], texts_[near].size);
    const size_t shared = std::ranges::mismatch(text, other).in1 - text.begin();
    if (shared == std::min(text.size(), other.size())) return text.size() == other.size() ? near : Link{};
    const size_t place = 2 * shared + (((text[shared] ^ other[shared]) & 15) == 0 ? 1 : 0);
    // Beforehand, since it moves the links.
    if (branches_.size() == branches_.capacity()) branches_.reserve(2 * branches_.size() + 1);
    while (*link < 0 && branches_[~*link].place < place)
      link = &branches_[~*link].links[half_byte(text.data(), branches_[~*link].place)];
    if (*link > 0 || branches_[~*link].place > place) {
      Branch& branch = branches_.emplace_back(Branch{.place = static_cast<uint16_t>(place)});
      branch.links[half_byte(other.data(), place)] = *link;
      *link = static_cast<Link>(~(branches_.size() - 1));
    }
    link = &branches_[~*link].links[half_byte(text.data(), place)];
  }
  const Link added = *link = static_cast<Link>(texts_.size());
  texts_.push_back({static_cast<uint32_t>(bytes_.size()), static_cast<uint16_t>(text.size()), after, 0, then});
  bytes_ += text;
  return added;
}

}  // namespace opscope::chrome
