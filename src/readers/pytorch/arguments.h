#pragma once

#include "model/timeline_builder.h"
#include "readers/chrome/event.h"

namespace opscope::pytorch {

// Slots of chrome::Event::hot.
enum HotSlot : size_t { kCorrelation, kSequenceNumber, kAddress, kTotalAllocated, kTotalReserved };

chrome::Syntax syntax();

// One distinct set of arguments, decoded.
struct Arguments {
  DetailsId details = kNoDetails;
  std::optional<int64_t> device;
  StringId stream{};
  bool is_backward = false;
  bool names_collective = false;
  bool is_hardware_event = false;
  // Of a [memory] event.
  std::optional<int64_t> memory_change;
  bool on_host = false;
};

// The same before it is in a timeline.
struct DecodedArguments {
  Details details;  // Without a category. Its `arguments` say which text this is of.
  Arguments rest;
};

DecodedArguments decode_arguments(std::string_view json, StringPool& strings);

// What it hands over goes to `latest`, with its texts in `strings`.
std::unique_ptr<chrome::ArgumentDecoder> argument_decoder(StringPool& strings, DecodedArguments& latest);

}  // namespace opscope::pytorch
