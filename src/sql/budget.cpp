#include "sql/budget.h"

#include <fmt/core.h>
#include <sqlite3.h>

#include <utility>

#include "base/error.h"
#include "base/units.h"

namespace opscope::sql {
namespace {

thread_local int64_t* memory_left = nullptr;
sqlite3_mem_methods system_allocator;

bool has_room(int64_t bytes) { return memory_left == nullptr || bytes <= *memory_left; }

void* charged(void* block, int64_t replaced_bytes) {
  if (block != nullptr && memory_left != nullptr) *memory_left -= system_allocator.xSize(block) - replaced_bytes;
  return block;
}

// SQLite takes an allocator only before its first use, which may be a reader's. So this runs before main().
[[maybe_unused]] const bool kCountsMemory = [] {
  sqlite3_config(SQLITE_CONFIG_GETMALLOC, &system_allocator);
  sqlite3_mem_methods counting = system_allocator;
  counting.xMalloc = [](int bytes) { return has_room(bytes) ? charged(system_allocator.xMalloc(bytes), 0) : nullptr; };
  counting.xRealloc = [](void* block, int bytes) {
    const int before = system_allocator.xSize(block);
    return has_room(bytes - before) ? charged(system_allocator.xRealloc(block, bytes), before) : nullptr;
  };
  counting.xFree = [](void* block) {
    if (memory_left != nullptr) *memory_left += system_allocator.xSize(block);
    system_allocator.xFree(block);
  };
  sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);  // Its statistics take one lock for every allocation of every thread.
  return sqlite3_config(SQLITE_CONFIG_MALLOC, &counting) == SQLITE_OK;
}();

class UncountedMemory {
 public:
  UncountedMemory() = default;
  UncountedMemory(const UncountedMemory&) = delete;
  UncountedMemory& operator=(const UncountedMemory&) = delete;
  ~UncountedMemory() { memory_left = counted_; }

 private:
  int64_t* counted_ = std::exchange(memory_left, nullptr);
};

}  // namespace

Budget::Budget(const SqlLimits& limits)
    : limits_(limits),
      memory_left_(static_cast<int64_t>(limits.memory_bytes)),
      outer_memory_left_(std::exchange(memory_left, &memory_left_)) {}

Budget::~Budget() { memory_left = outer_memory_left_; }

void Budget::check_time() const {
  if (limits_.is_cancelled && limits_.is_cancelled()) throw Error("the query was cancelled");
  if (std::chrono::duration<double>(Clock::now() - start_).count() > limits_.seconds) {
    throw Error(fmt::format("the query was stopped at the time limit of {} s", limits_.seconds));
  }
}

void Budget::take_memory(size_t bytes) {
  memory_left_ -= static_cast<int64_t>(bytes);
  if (memory_left_ < 0) fail_for_memory();
}

void Budget::fail_for_memory() const {
  throw Error(fmt::format("the query was stopped at the memory limit of {}", human_bytes(limits_.memory_bytes)));
}

void Budget::set_aside(bool free_time, const std::function<void()>& work) {
  const Clock::time_point before = Clock::now();
  const UncountedMemory uncounted;
  work();
  if (free_time) start_ += Clock::now() - before;
}

}  // namespace opscope::sql
