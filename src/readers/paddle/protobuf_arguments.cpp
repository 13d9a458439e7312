#include "readers/paddle/protobuf_arguments.h"

#include <algorithm>
#include <cmath>

#include "base/json_writer.h"

namespace opscope::paddle {
namespace {

void put_integer(JsonWriter& json, std::string_view key, std::optional<int64_t> value) {
  if (value) json.key(key).integer(*value);
}

void put_text(JsonWriter& json, std::string_view key, std::string_view text) {
  if (!text.empty()) json.key(key).text(text);
}

// Rounded as the JSON form is, which also hides the noise of a 32-bit float.
void put_real(JsonWriter& json, std::string_view key, std::optional<double> value, double scale, double precision) {
  if (value) json.key(key).number(std::round(*value * scale * precision) / precision);
}

void put_triple(JsonWriter& json, std::string_view key, const Message& kernel, uint32_t first) {
  if (!kernel.integer(first)) return;
  json.key(key).begin_array();
  for (uint32_t field = first; field < first + 3; ++field) json.integer(kernel.integer(field).value_or(1));
  json.end_array();
}

void put_kernel(JsonWriter& json, const Message& kernel) {
  put_integer(json, "registers per thread", kernel.integer(9));
  const auto bytes = [&](uint32_t field) -> int64_t {
    return static_cast<uint32_t>(kernel.integer(field).value_or(0));
  };
  if (kernel.integer(7) || kernel.integer(8)) put_integer(json, "shared memory", bytes(7) + bytes(8));
  put_real(json, "blocks per SM", kernel.real(15), 1, 1e6);
  put_real(json, "warps per SM", kernel.real(16), 1, 1e6);
  put_triple(json, "grid", kernel, 4);
  put_triple(json, "block", kernel, 1);
  put_real(json, "theoretical achieved occupancy %", kernel.real(17), 100, 1e3);
}

// Names and lists are two repeated fields that pair by position. Each list has an entry for each of its tensors.
template <typename PutTensor>
void put_inputs(JsonWriter& json, std::string_view key, const Message& inputs, PutTensor put_tensor) {
  const std::vector<std::string_view> names = inputs.all_bytes(1), lists = inputs.all_bytes(2);
  json.key(key).begin_object();
  for (size_t index = 0; index < std::min(names.size(), lists.size()); ++index) {
    json.key(names[index]).begin_array();
    for (const std::string_view tensor : Message(lists[index]).all_bytes(1)) put_tensor(tensor);
    json.end_array();
  }
  json.end_object();
}

}  // namespace

std::string device_arguments(const Message& device_event) {
  std::string text;
  JsonWriter json(text);
  json.begin_object();
  put_integer(json, "device", device_event.integer(5));
  put_integer(json, "context", device_event.integer(6));
  put_integer(json, "stream", device_event.integer(7));
  put_kernel(json, Message(device_event.bytes(9)));
  const Message copy(device_event.bytes(10)), fill(device_event.bytes(11));
  put_integer(json, "bytes", copy.integer(1) ? copy.integer(1) : fill.integer(1));
  put_text(json, "source", copy.bytes(3));
  put_text(json, "destination", copy.bytes(4));
  put_integer(json, "value", fill.integer(3));
  json.end_object();
  return text;
}

std::string operator_arguments(const Message& supplement) {
  std::string text;
  JsonWriter json(text);
  json.begin_object();
  put_inputs(json, "input_shapes", Message(supplement.bytes(5)), [&](std::string_view shape) {
    json.begin_array();
    for (const int64_t size : Message(shape).all_integers(1)) json.integer(size);
    json.end_array();
  });
  put_inputs(json, "input_dtypes", Message(supplement.bytes(6)), [&](std::string_view type) { json.text(type); });
  put_text(json, "callstack", supplement.bytes(7));
  json.end_object();
  return text;
}

}  // namespace opscope::paddle
