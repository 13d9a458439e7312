// The libFuzzer target. The seeds decide which reader it explores; scripts/fuzz runs it once for each.

#include <cstdlib>

#include "base/error.h"
#include "base/output_file.h"
#include "base/parallel.h"
#include "load/open_run.h"

// FUZZ_INPUT is where to put each input; some readers go by its name.
extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {  // NOLINT(readability-identifier-naming)
  static const std::string kPath = std::getenv("FUZZ_INPUT");
  opscope::write_file(kPath, {data, size});
  opscope::with_threads(1, [] {
    try {
      const opscope::Run run = opscope::open_run({kPath}, {.read = {.piece_bytes = 1024}});
      for (const opscope::RunEntry& entry : run.entries) entry.load();
    } catch (const opscope::Error&) {
      // Refusing the input is right.
    }
  });
  return 0;
}
