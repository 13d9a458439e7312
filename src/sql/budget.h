#pragma once

#include <chrono>
#include <exception>

#include "sql/sql.h"

namespace opscope::sql {

// The time and memory that the query on this thread has left. SQLite's own heap limit is shared by all connections, so
// one greedy query would fail its neighbours; this one counts what SQLite allocates on this thread alone.
class Budget {
 public:
  explicit Budget(const SqlLimits& limits);
  Budget(const Budget&) = delete;
  Budget& operator=(const Budget&) = delete;
  ~Budget();

  // Throws Error once the time is up or the query is cancelled.
  void check_time() const;
  // Counts memory that is taken outside SQLite. Throws Error if there is not that much left.
  void take_memory(size_t bytes);
  [[noreturn]] void fail_for_memory() const;

  // Runs work that is opscope's and not the query's, such as a load. Its memory is not counted; with `free_time`, nor
  // is its time.
  void set_aside(bool free_time, const std::function<void()>& work);

  // Exceptions must not pass through SQLite. Returns false if `work` threw, and keeps the exception for rethrow().
  template <typename Work>
  bool guard(Work work) noexcept {
    try {
      work();
      return true;
    } catch (...) {
      failure_ = std::current_exception();
      return false;
    }
  }
  void rethrow() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  using Clock = std::chrono::steady_clock;

  SqlLimits limits_;
  Clock::time_point start_ = Clock::now();
  int64_t memory_left_;
  int64_t* outer_memory_left_;
  std::exception_ptr failure_;
};

}  // namespace opscope::sql
