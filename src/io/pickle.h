#pragma once

#include <string>
#include <string_view>

#include "io/input_file.h"
#include "io/plain_data.h"

// Python's pickles, protocols 2 to 5, as far as they hold plain data. Nothing here can import or call anything.

namespace opscope {

struct Pickle {
  PlainData data;
  Datum root = Datum::kNull;
  // Why it was not read to its end: "it stops early". `root` then holds what came before, and its last record may lack
  // members. Empty for a whole pickle.
  std::string damage;
  int64_t bytes_read = 0;
};

bool starts_like_pickle(std::string_view bytes);

// Tuples and sets become lists, bytes become text, and real numbers null. Throws FileError, for a pickle
// that names a class or a function or is over a limit.
Pickle read_pickle(ByteSource& source, const InputFile& file);

}  // namespace opscope
