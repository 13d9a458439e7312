#pragma once

#include <functional>
#include <string>
#include <vector>

#include "readers/rocprof/json_records.h"

namespace opscope::rocprof {

// The records of one of rocprofv3's long arrays differ only in their numbers. Once the text between those is known, a
// record is read by comparing that text, several times as fast as by parsing it.
class RecordLayout {
 public:
  // Parses an array of one record. False if that is not valid.
  using Parse = std::function<bool(std::string array, JsonRecord& record)>;

  // Takes the layout of the first record of `array`, unless that holds anything but whole numbers that is of use.
  void learn(std::string_view array, const Parse& parse);
  // False, with `records` in any state, unless all of the array's records have the layout.
  bool read(std::string_view array, std::vector<JsonRecord>& records) const;

 private:
  struct Number {
    std::string text_before;
    std::optional<size_t> member;
  };

  std::vector<Number> numbers_;
  std::string last_text_;
};

}  // namespace opscope::rocprof
