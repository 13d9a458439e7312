#pragma once

#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <string>

namespace opscope {

// Keeps the most recently used answers. Threads that want the same one at once share one call of `make`; a failure is
// not kept.
template <typename Answer>
class Memo {
 public:
  using Shared = std::shared_ptr<const Answer>;

  explicit Memo(size_t capacity) : capacity_(capacity) {}

  Shared get(const std::string& key, const std::function<Shared()>& make) {
    const std::shared_ptr<Slot> slot = slot_for(key);
    const std::lock_guard lock(slot->making);
    if (!slot->answer) slot->answer = make();
    return slot->answer;
  }

 private:
  struct Slot {
    std::mutex making;
    Shared answer;
  };

  std::shared_ptr<Slot> slot_for(const std::string& key) {
    const std::lock_guard lock(listing_);
    auto found = recent_.begin();
    while (found != recent_.end() && found->first != key) ++found;
    if (found == recent_.end()) found = recent_.emplace(found, key, std::make_shared<Slot>());
    recent_.splice(recent_.begin(), recent_, found);
    if (recent_.size() > capacity_) recent_.pop_back();
    return recent_.front().second;
  }

  size_t capacity_;
  std::mutex listing_;
  std::list<std::pair<std::string, std::shared_ptr<Slot>>> recent_;
};

}  // namespace opscope
