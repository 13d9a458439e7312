// A profile is a few arrays of millions of cells. With the C library's defaults, a sixth of the time goes to faulting
// in their small pages, and arrays that were freed stay with the process.

#include <malloc.h>
#include <sys/mman.h>

#include <cstdint>
#include <cstdlib>
#include <new>

namespace {

constexpr int kLargeBytes = 4 << 20;
constexpr uintptr_t kPageBytes = 4096;

// Large blocks get mappings of their own. The heap keeps its slack, so that small profiles in a row reuse it.
[[gnu::constructor]] void set_thresholds() {
  mallopt(M_MMAP_THRESHOLD, kLargeBytes);
  mallopt(M_TRIM_THRESHOLD, 2 * kLargeBytes);
}

}  // namespace

void* operator new(size_t size) {
  void* const block = std::malloc(size);
  if (block == nullptr) throw std::bad_alloc();
  if (size >= kLargeBytes) {
    const uintptr_t offset = reinterpret_cast<uintptr_t>(block) % kPageBytes;
    madvise(static_cast<char*>(block) - offset, size + offset, MADV_HUGEPAGE);
  }
  return block;
}

void operator delete(void* block) noexcept { std::free(block); }
void operator delete(void* block, size_t /*size*/) noexcept { std::free(block); }
