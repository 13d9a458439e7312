#pragma once

#include <any>
#include <deque>
#include <memory>
#include <mutex>

#include "model/profile.h"

namespace opscope {

// What several views of one profile would each work out. It keeps the profile and all results in memory.
class SharedResults {
 public:
  explicit SharedResults(std::shared_ptr<const Profile> profile) : profile_(std::move(profile)) {}

  bool is_of(const Profile& profile) const { return &profile == profile_.get(); }

  // A copy of what `make` returned for the first equal key. Results of different types are kept apart.
  template <typename Key, typename Make>
  auto get(Key key, Make make) {
    using Entry = std::pair<Key, decltype(make())>;
    std::unique_lock lock(mutex_);
    for (const std::any& one : entries_) {
      if (const auto* entry = std::any_cast<Entry>(&one); entry != nullptr && entry->first == key) return entry->second;
    }
    lock.unlock();
    auto result = make();
    lock.lock();
    entries_.emplace_back(Entry(std::move(key), result));
    return result;
  }

 private:
  std::shared_ptr<const Profile> profile_;
  std::mutex mutex_;
  std::deque<std::any> entries_;
};

}  // namespace opscope
