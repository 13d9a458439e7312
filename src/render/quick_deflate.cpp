// libxlsxwriter has no setting for its level of compression, and spends a third of a large workbook's time on it. The
// program exports this function in front of zlib's, which turns the default level into a quick one.

#include <dlfcn.h>

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int deflateInit2_(void* stream, int level, int method, int window_bits, int memory_level, int strategy,
                             const char* version, int stream_size) {
  constexpr int kDefaultLevel = -1, kQuickLevel = 2;
  static const auto kOriginal = reinterpret_cast<decltype(&deflateInit2_)>(dlsym(RTLD_NEXT, "deflateInit2_"));
  return kOriginal(stream, level == kDefaultLevel ? kQuickLevel : level, method, window_bits, memory_level, strategy,
                   version, stream_size);
}
