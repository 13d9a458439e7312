#include "readers/paddle/arguments.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "io/json.h"
#include "readers/common/event_arguments.h"

namespace opscope::paddle {
namespace {

// Paddle lists inputs by name, so a convolution's filter precedes its input. The model wants them in call order.
size_t call_position(const Json* input) {
  static constexpr std::array<std::string_view, 14> kOrder = {"x",   "input",  "param",  "q", "query", "y",     "k",
                                                              "key", "filter", "weight", "w", "v",     "value", "bias"};
  return std::ranges::find(kOrder, lower(input->key)) - kOrder.begin();
}

void add_inputs(const Json& arguments, Details& details, StringPool& strings) {
  std::vector<const Json*> inputs;
  for (const Json& input : arguments["input_shapes"].items) inputs.push_back(&input);
  std::ranges::stable_sort(inputs, {}, call_position);
  std::vector<std::string> shapes, types;
  bool typed = false;
  for (const Json* input : inputs) {
    const std::vector<Json>& own_types = arguments["input_dtypes"][input->key].items;
    typed |= !own_types.empty();
    for (size_t tensor = 0; tensor < input->items.size(); ++tensor) {
      shapes.push_back(input->items[tensor].dump());
      types.push_back(tensor < own_types.size() ? own_types[tensor].text : "");
    }
  }
  if (!shapes.empty()) details.input_shapes = strings.intern("[" + join(shapes, ",") + "]");
  if (typed) details.input_types = strings.intern(join(types, ","));
}

}  // namespace

Details details_from(StringId category, StringId json, StringPool& strings) {
  const Json arguments = Json::parse(strings[json]).value_or(Json());
  Details details{.category = category,
                  .arguments = json,
                  .bytes = arguments["bytes"].integer(),
                  .kernel = kernel_details(arguments, "theoretical achieved occupancy %", strings)};
  add_inputs(arguments, details, strings);
  return details;
}

}  // namespace opscope::paddle
