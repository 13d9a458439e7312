#pragma once

#include <optional>
#include <string>
#include <vector>

#include <string_view>
#include "io/input_file.h"
#include "model/profile.h"

namespace opscope {

// A file, with its first 64 KiB decompressed for sniffing.
struct Sample {
  const InputFile& file;
  std::string_view bytes;
  std::string_view text;  // The same as UTF-8, without a byte-order mark.
};

struct ReadOptions {
  Progress* progress = nullptr;
  // Text is parsed in parallel in pieces of about this size. Results never depend on it.
  size_t piece_bytes = 512 << 10;
};

// Knowledge of a file format ends here: everything beyond sees only profiles.
struct Format {
  std::string_view name;
  bool (*sniff)(const Sample&) = nullptr;
  // Reads files that passed the sniff into one profile, or into several if they hold several ranks. Throws FileError
  // when nothing in them is readable.
  std::vector<Profile> (*read)(const std::vector<InputFile>& files, const ReadOptions&) = nullptr;

  // Optional. Files with the same key are read together, and the key is their name in messages.
  std::string (*group)(const InputFile&) = nullptr;
  // Optional. Sorts all of a run's files of this format into those that are read together, where that takes more than
  // a look at each by itself.
  std::vector<std::vector<InputFile>> (*regroup)(const std::vector<InputFile>& files) = nullptr;
  // Optional. Tells who recorded the files' one profile without reading it all, so that a large run opens at once.
  std::optional<Identity> (*identify)(const std::vector<InputFile>& files) = nullptr;
  // Its files are worked out from other profiles and are often kept among them, so they count only when found alone.
  bool is_derived = false;
  // Its files describe a model and not a run of it, so beside profiles they take no rank: see Run::models.
  bool is_model = false;
  // Its files hold values and no times, so they go with whichever recording is opened.
  bool is_untimed = false;
  // One process drives all devices, so files that are read apart and record no rank are separate jobs.
  bool has_one_process = false;
  // Except that a model may be recorded in parts: files side by side that run different operators.
  bool has_partitions = false;
  // Its files measure single kernels, so beside profiles they take no rank and add to the kernels there.
  bool measures_kernels = false;
};

}  // namespace opscope
