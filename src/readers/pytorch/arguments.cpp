#include "readers/pytorch/arguments.h"

#include <algorithm>

#include "base/numbers.h"
#include "base/text.h"
#include "io/json.h"
#include "readers/common/event_arguments.h"

namespace opscope::pytorch {
namespace {

// Those without a slot are the profiler's own serial numbers, which nesting and links make needless.
constexpr std::array<chrome::HotArgument, 14> kHotArguments = {{
    {"correlation", kCorrelation},
    {"Sequence number", kSequenceNumber},
    {"Addr", kAddress, parse_address},
    {"Total Allocated", kTotalAllocated},
    {"Total Reserved", kTotalReserved},
    {"External id"},
    {"external id"},
    {"external ts"},
    {"Ev Idx"},
    {"Profiler Event Index"},
    {"Record function id"},
    {"Python id"},
    {"Python parent id"},
    {"wait_on_cuda_event_record_corr_id"},
}};

const Json& either(const Json& first, const Json& second) { return first.is_null() ? second : first; }

std::string joined_texts(const Json& list, char separator) {
  std::vector<std::string> texts;
  for (const Json& item : list.items) std::ranges::replace(texts.emplace_back(item.text), separator, ' ');
  return join(texts, {&separator, 1});
}

// Inductor writes 0 where it did not count.
std::optional<double> amount_in(const Json& figure, double unit) {
  constexpr double kMost = 1e30;
  const double amount = parse_double(figure.text).value_or(0) * unit;
  return amount > 0 && amount < kMost ? std::optional(amount) : std::nullopt;
}

std::string stack_lines(std::string frames) {
  std::ranges::replace(frames, ';', '\n');
  return frames;
}

// "Net(Net)::forward.fc(Linear)::forward" is module "Net(Net)/fc(Linear)".
std::string module_path(std::string_view hierarchy) {
  if (hierarchy.empty()) return {};
  std::vector<std::string> path;
  for (const std::string_view level : split(hierarchy, '.')) path.emplace_back(level.substr(0, level.find("::")));
  return join(path, "/");
}

class DecoderOfThread : public chrome::ArgumentDecoder {
 public:
  DecoderOfThread(StringPool& shared, DecodedArguments& latest) : shared_(shared), latest_(latest) {}

  void decode(size_t place, std::string_view json) override {
    if (place == 0) {
      own_ = StringPool();
      shared_ids_.clear();
      decoded_.clear();
    }
    decoded_.push_back(decode_arguments(json, own_));
    shared_ids_.resize(own_.size());
  }

  // Every text that decode_arguments() sets, in the same order.
  void hand_over(size_t place, StringId json) override {
    latest_ = decoded_[place];
    Details& details = latest_.details;
    details.arguments = json;
    for (StringId* text :
         {&details.input_shapes, &details.input_types, &details.module, &details.kernel.grid, &details.kernel.block,
          &details.input_values, &details.call_stack, &details.input_strides, &latest_.rest.stream}) {
      if (*text == StringId::kEmpty) continue;
      StringId& shared = shared_ids_[index_of(*text)];
      if (shared == StringId::kEmpty) shared = shared_.intern(own_[*text]);
      *text = shared;
    }
  }

 private:
  StringPool& shared_;
  DecodedArguments& latest_;
  StringPool own_;
  std::vector<StringId> shared_ids_;  // By own id.
  std::vector<DecodedArguments> decoded_;
};

}  // namespace

chrome::Syntax syntax() { return {.hot_arguments = kHotArguments}; }

DecodedArguments decode_arguments(std::string_view json, StringPool& strings) {
  const Json all = Json::parse(json).value_or(Json());
  const Json& shapes = either(all["Input Dims"], all["Input dims"]);
  const Json& strides = all["Input Strides"];
  const std::string& own_path = all["Module path"].text;  // Written by opscope.profile.
  const bool is_copy = !all["direction"].is_null();
  const Details details{
      .input_shapes = strings.intern(shapes.items.empty() ? "" : shapes.dump()),
      .input_types = strings.intern(joined_texts(all["Input type"], ',')),
      .module = strings.intern(own_path.empty() ? module_path(all["Module Hierarchy"].text) : own_path),
      .bytes = all[is_copy ? "size" : "bytes"].integer(),
      .kernel = kernel_details(all, "est. achieved occupancy %", strings),
      .input_values = strings.intern(joined_texts(all["Concrete Inputs"], ';')),
      .call_stack = strings.intern(stack_lines(all["Call stack"].text)),
      .input_strides = strings.intern(strides.items.empty() ? "" : strides.dump()),
      .stated_flops = amount_in(all["kernel_flop"], 1),
      .stated_bytes = amount_in(all["kernel_num_gb"], 1e9)};
  return {details,
          {.device = either(all["device"], all["Device Id"]).integer(),
           .stream = strings.intern(all["stream"].text),
           .is_backward = all["Fwd thread id"].integer() > 0,
           .names_collective = !all["Collective name"].is_null(),
           .is_hardware_event = !all["HW event name"].is_null(),
           .memory_change = all["Bytes"].integer(),
           .on_host = all["Device Type"].integer() == 0}};
}

std::unique_ptr<chrome::ArgumentDecoder> argument_decoder(StringPool& strings, DecodedArguments& latest) {
  return std::make_unique<DecoderOfThread>(strings, latest);
}

}  // namespace opscope::pytorch
