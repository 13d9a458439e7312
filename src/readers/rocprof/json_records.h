#pragma once

#include "readers/rocprof/records.h"

namespace opscope::rocprof {

// An element of any of the long arrays in rocprofv3's JSON.
struct JsonRecord {
  Activity activity;
  int64_t kind = kUnknown;
  int64_t operation = kUnknown;
  int64_t id = kUnknown;  // Of a kernel's symbol or of a marker's text.
  std::string text;
  std::vector<std::pair<int64_t, double>> counters;
};

// Decodes pieces one after another, on one thread.
class JsonRecordDecoder {
 public:
  JsonRecordDecoder();
  ~JsonRecordDecoder();

  // `piece` is an array of records. Returns how many could not be read.
  int64_t decode(std::string& piece, std::vector<JsonRecord>& records);

 private:
  struct Parser;
  std::unique_ptr<Parser> parser_;
};

}  // namespace opscope::rocprof
