#include "analysis/cost/cost.h"

#include <algorithm>
#include <cmath>

namespace opscope {
namespace {

// Shapes are aligned at their last axes, and an axis of 1 stretches.
std::optional<Shape> broadcast(Shape a, Shape b) {
  if (a.size() < b.size()) std::swap(a, b);
  for (size_t back = 1; back <= b.size(); ++back) {
    int64_t& size = a[a.size() - back];
    const int64_t other = b[b.size() - back];
    if (size != other && size != 1 && other != 1) return std::nullopt;
    if (size == 1) size = other;
  }
  return a;
}

// A product's output elements, and the length of the sum that makes each.
struct Product {
  double outputs = 0;
  double depth = 0;

  double flops() const { return 2 * outputs * depth; }
};

std::optional<Product> product_of(Shape a, Shape b, bool transpose_a, bool transpose_b) {
  if (a.empty() || b.empty()) return std::nullopt;
  if (transpose_a && a.size() > 1) std::swap(a.back(), a[a.size() - 2]);
  if (transpose_b && b.size() > 1) std::swap(b.back(), b[b.size() - 2]);
  if (a.size() == 1) a = {1, a.front()};
  if (b.size() == 1) b = {b.front(), 1};
  std::optional<Shape> output = broadcast({a.begin(), a.end() - 2}, {b.begin(), b.end() - 2});
  if (!output || a.back() != b[b.size() - 2]) return std::nullopt;
  output->insert(output->end(), {a[a.size() - 2], b.back()});
  return Product{element_count(*output), static_cast<double>(a.back())};
}

// In a tiled layout activations have one more axis than weights. Their channels are split between the second axis and
// the last, and padded to whole tiles.
bool is_tiled(const Shape& activations, const Shape& weight) { return activations.size() > weight.size(); }

// The pairs of query and key that a mask leaves. Query i is level with key i + `offset`, and sees those up to `left`
// before that and `right` after it.
double visible_pairs(double queries, double keys, double offset, double left, double right) {
  // The sum of min(n, keys) over n from 1 to `last`.
  const auto sum_to = [&](double last) {
    const double ramp = std::clamp(last, 0.0, keys);
    return ramp * (ramp + 1) / 2 + std::max(last - keys, 0.0) * keys;
  };
  const auto up_to = [&](double reach) { return sum_to(queries + offset + reach) - sum_to(offset + reach); };
  return up_to(right) - up_to(-left - 1);
}

class CostCalculator {
 public:
  CostCalculator(const OperatorRule& rule, const Operands& call, DataType type)
      : rule_(rule), call_(call), type_(type), first_(call.input(rule.first)), second_(call.input(rule.second)) {}

  std::optional<Cost> by_formula() const {
    if (rule_.formula == Formula::kFused) return fused();
    if (rule_.formula == Formula::kExperts) return experts();
    if (rule_.kind() == WorkKind::kMatmul) return matmul();
    if (rule_.kind() == WorkKind::kAttention) return attention();
    if (rule_.kind() == WorkKind::kElementwise) return elementwise();
    return rule_.formula == Formula::kConvolution ? convolution() : convolution_backward();
  }

  std::optional<Cost> matmul() const {
    const bool backward = rule_.formula == Formula::kMatmulBackward;
    const Operand& output = backward ? call_.input(rule_.gradient) : recorded_output();
    const std::vector<Product> products = possible_products(output.shape);
    if (products.empty()) return std::nullopt;
    const Product product = products.front();
    const auto packed = static_cast<double>(type_.values);
    const double inputs = bytes(first_) + bytes(second_), result = product.outputs * output_width(output);
    // Whether both inputs wanted a gradient is not recorded.
    if (backward) return Cost{2 * product.flops(), 2 * inputs + result, true};
    const bool ambiguous =
        std::ranges::any_of(products, [&](Product other) { return other.flops() != product.flops(); });
    return with_bias({packed * product.flops(), inputs + result, ambiguous}, product.outputs);
  }

  // Which experts the tokens chose is not recorded, so they are taken to choose at random.
  std::optional<Cost> experts() const {
    const Operand &up = call_.input(1), &down = call_.input(2), &choices = call_.input(3);
    if (first_.shape.size() != 2 || up.shape.size() != 3 || down.shape.size() != 3 || choices.shape.size() != 2 ||
        up.shape[0] < choices.shape[1] || element_count(up.shape) == 0)
      return std::nullopt;
    const double tokens = first_.shape[0], count = up.shape[0], chosen = choices.shape[1];
    const double packed = std::max(1.0, 1.0 * first_.shape[1] / up.shape[2]);  // Values in one element of a weight.
    const double used = 1 - std::pow(1 - chosen / count, tokens);
    return Cost{2 * tokens * chosen * packed * (element_count(up.shape) + element_count(down.shape)) / count,
                used * (bytes(up) + bytes(down)) + 2 * bytes(first_), true};
  }

  // A sliding window is not recorded, so this is the cost of attending to the whole context.
  std::optional<Cost> paged_attention(const ServerBatch* batch) const {
    const auto query = std::ranges::find_if(call_.inputs, [](const Operand& one) { return one.shape.size() == 3; });
    if (query == call_.inputs.end() || batch == nullptr || !batch->attended_pairs || !batch->tokens)
      return std::nullopt;
    const int64_t heads = query->shape[1], size = query->shape[2];
    // The keys are the new tokens' own, or else the cache: [pages, tokens of a page, heads, size].
    const Operand *keys = nullptr, *cache = nullptr;
    for (const Operand& input : call_.inputs) {
      if (input.shape.size() < 3 || input.shape.back() != size) continue;
      if (input.shape.size() == 4 && cache == nullptr) cache = &input;
      if (input.shape.size() == 3 && (keys == nullptr || input.shape[1] < keys->shape[1])) keys = &input;
    }
    const int64_t key_heads =
        keys->shape[1] < heads || cache == nullptr ? keys->shape[1] : std::min(cache->shape[2], heads);
    const double context = batch->context.value_or(*batch->tokens);
    return Cost{4.0 * heads * size * *batch->attended_pairs,
                2 * context * key_heads * size * width(cache != nullptr ? *cache : *query) +
                    2.0 * *batch->tokens * heads * size * width(*query),
                true};
  }

  std::optional<Cost> convolution() const {
    if (first_.shape.size() < 3 || second_.shape.size() < 3) return std::nullopt;
    const Operand& recorded = recorded_output();
    const Shape output = recorded.shape.empty() ? convolution_output() : recorded.shape;
    if (output.size() < 3) return std::nullopt;
    const double elements = element_count(output);
    return with_bias({convolution_flops(first_.shape, second_.shape, output),
                      bytes(first_) + bytes(second_) + elements * width(recorded), is_tiled(output, second_.shape)},
                     elements);
  }

  std::optional<Cost> convolution_backward() const {
    const bool one = rule_.formula == Formula::kConvolutionOneGradient;
    const Operand& input = rule_.first == kAbsent ? recorded_output() : first_;
    const Operand& weight = rule_.second == kAbsent ? recorded_output() : second_;
    const Operand& gradient = call_.input(rule_.gradient);
    if (input.shape.size() < 3 || weight.shape.size() < 3 || gradient.shape.size() < 3) return std::nullopt;
    const Shape& wanted = call_.input(rule_.wanted_gradients).values;
    const double passes = one ? 1 : wanted.size() < 2 ? 2 : (wanted[0] != 0 ? 1 : 0) + (wanted[1] != 0 ? 1 : 0);
    // Each pass reads one of input and weight, and writes the other's gradient.
    return Cost{passes * convolution_flops(input.shape, weight.shape, gradient.shape),
                passes * (bytes(input) + bytes(weight)) + bytes(gradient),
                (!one && wanted.size() < 2) || is_tiled(gradient.shape, weight.shape)};
  }

  std::optional<Cost> attention() const {
    const Operand &query = first_, &key = call_.input(rule_.first + 1), &value = call_.input(rule_.first + 2);
    const size_t rank = query.shape.size();
    if (rank < 3 || key.shape.size() != rank || value.shape.size() != rank || key.shape.back() == 0)
      return std::nullopt;
    const auto longest = std::max_element(key.shape.begin(), key.shape.end() - 1) - key.shape.begin();
    const size_t axis = rule_.offsets != kAbsent         ? 0
                        : rule_.sequence_axis == kAbsent ? longest
                                                         : std::min<size_t>(rule_.sequence_axis, rank - 2);
    const auto length = static_cast<double>(query.shape[axis]), keys = static_cast<double>(key.shape[axis]);
    if (length == 0) return std::nullopt;
    const Pairs pairs = rule_.offsets == kAbsent ? Pairs{masked_pairs(length, keys)} : packed_pairs(length, keys);
    const double queries = element_count(query.shape);
    const double outputs = queries * static_cast<double>(value.shape.back()) / static_cast<double>(key.shape.back());
    const double flops = 2 * pairs.count * ((queries + outputs) / length);
    const double moved = bytes(query) + bytes(key) + bytes(value) + outputs * width(query);
    // The backward pass computes the scores again, and moves each tensor and its gradient.
    const bool backward = rule_.formula == Formula::kFlashAttentionBackward;
    return Cost{backward ? 2.5 * flops : flops, backward ? 2 * moved : moved,
                pairs.estimated || call_.input(rule_.causal).values.empty()};
  }

  std::optional<Cost> elementwise() const {
    const Operand& given = call_.input(rule_.output);
    const Operand& recorded = given.shape.empty() || element_count(given.shape) == 0 ? recorded_output() : given;
    std::optional<Shape> output = Shape();
    double read = 0, widest = 0;
    for (const Operand& input : call_.inputs) {
      if (input.shape.empty() || &input == &given) continue;
      if (output) output = broadcast(*output, input.shape);
      widest = std::max(widest, width(input));
      if (rule_.formula != Formula::kOverwrite || &input != &first_) read += bytes(input);
    }
    if (!recorded.shape.empty()) output = recorded.shape;
    if (!output || output->empty()) return std::nullopt;
    const double elements = element_count(*output);
    if (rule_.formula == Formula::kOverwrite) return Cost{0, read + elements * width(first_)};
    return Cost{elements, read + elements * (recorded.type ? width(recorded) : rule_.gives_booleans ? 1 : widest)};
  }

  // Each tensor is read or written once, and each element of the largest is computed.
  Cost fused() const {
    Cost cost{.estimated = true};
    for (const std::vector<Operand>* side : {&call_.inputs, &call_.outputs}) {
      for (const Operand& tensor : *side) {
        if (tensor.shape.empty()) continue;
        cost.flops = std::max(cost.flops, element_count(tensor.shape));
        cost.bytes += bytes(tensor);
      }
    }
    return cost;
  }

 private:
  struct Pairs {
    double count = 0;
    bool estimated = false;
  };

  // In one sequence.
  double masked_pairs(double queries, double keys) const {
    const Shape& window = call_.input(rule_.window).values;
    const Shape& next = call_.input(rule_.window == kAbsent ? kAbsent : rule_.window + 1).values;
    const int64_t left = window.empty() ? -1 : window.front();
    const int64_t right = window.size() > 1 ? window[1] : next.empty() || window.empty() ? -1 : next.front();
    const auto reach = [&](int64_t limit) { return limit < 0 ? queries + keys : static_cast<double>(limit); };
    const bool is_causal = call_.input(rule_.causal).values == Shape{1};
    if (!is_causal && left < 0 && right < 0) return queries * keys;
    return visible_pairs(queries, keys, rule_.aligns_last ? keys - queries : 0, reach(left),
                         is_causal ? 0 : reach(right));
  }

  // Of the lengths, only their sum and the longest are recorded. The others are taken as equal, which is the least
  // work.
  Pairs packed_pairs(double queries, double keys) const {
    const auto sequences = static_cast<double>(call_.input(rule_.offsets).shape.front() - 1);
    const auto longest = [&](int position, double total) {
      const Shape& recorded = call_.input(position).values;
      return recorded.empty() ? total / sequences
                              : std::clamp(static_cast<double>(recorded.front()), total / sequences, total);
    };
    if (sequences == 1) return {masked_pairs(queries, keys)};
    const double most_queries = longest(rule_.longest, queries), most_keys = longest(rule_.longest + 1, keys);
    const double others = sequences - 1;
    const bool are_equal = !call_.input(rule_.longest).values.empty() && most_queries * sequences == queries &&
                           most_keys * sequences == keys;
    return {masked_pairs(most_queries, most_keys) +
                others * masked_pairs((queries - most_queries) / others, (keys - most_keys) / others),
            !are_equal};
  }

  double output_width(const Operand& recorded) const {
    const Shape& asked = call_.input(rule_.output_type).values;
    const std::optional<DataType> type = asked.size() == 1 ? torch_data_type(asked.front()) : std::nullopt;
    return type ? static_cast<double>(type->bytes) : rule_.gives_int32 ? 4 : width(recorded);
  }

  const Operand& recorded_output() const {
    return call_.outputs.empty() ? call_.input(kAbsent) : call_.outputs.front();
  }
  double width(const Operand& operand) const { return static_cast<double>(operand.type.value_or(type_).bytes); }
  double bytes(const Operand& operand) const { return operand.stored_elements() * width(operand); }
  bool is_transposed() const { return call_.input(rule_.transposed).values == Shape{1}; }

  Cost with_bias(Cost cost, double outputs) const {
    const Operand& bias = call_.input(rule_.bias);
    if (bias.shape.empty()) return cost;
    return {cost.flops + outputs, cost.bytes + bytes(bias), cost.estimated};
  }

  // The likeliest first. `output` is empty where it is not known.
  std::vector<Product> possible_products(const Shape& output) const {
    Shape a = first_.shape, b = second_.shape;
    const bool is_grouped = rule_.formula == Formula::kGroupedMatmul;
    const Shape& offsets = call_.input(rule_.offsets).shape;
    // Groups that share out the depth each have an output of their own.
    const double outputs =
        is_grouped && a.size() == 2 && b.size() == 2 && offsets.size() == 1 ? std::max<double>(offsets[0], 1) : 1;
    if (is_grouped && a.size() == 2 && b.size() == 3) b.erase(b.begin());
    if (is_grouped && a.size() == 3 && b.size() == 2) a.erase(a.begin());
    if (rule_.formula == Formula::kFlatMatmul && b.size() == 2 && b[0] > 0) {
      const double rows = element_count(a) / static_cast<double>(b[0]);
      return {{rows * static_cast<double>(b[1]), static_cast<double>(b[0])}};
    }
    const bool fixed =
        rule_.formula == Formula::kMatmul || rule_.formula == Formula::kMatmulTransposed || rule_.offsets != kAbsent;
    std::vector<Product> products;
    for (int turn = 0; turn < (fixed ? 1 : 4); ++turn) {
      const std::optional<Product> product =
          product_of(a, b, turn >= 2, turn % 2 == 1 || rule_.formula == Formula::kMatmulTransposed);
      if (product && (output.empty() || product->outputs == element_count(output)))
        products.push_back({product->outputs * outputs, product->depth / outputs});
    }
    return products;
  }

  // Empty unless the stride and the padding were recorded.
  Shape convolution_output() const {
    const Shape &input = first_.shape, &weight = second_.shape;
    if (input.size() != weight.size() || lacks_output_shape(rule_, call_)) return {};
    // These two follow a transposed convolution's flag.
    const int output_padding = rule_.transposed + 1, groups = rule_.transposed + 2;
    const auto setting = [&](int position, size_t axis, int64_t fallback) {
      const Shape& values = call_.input(position).values;
      return static_cast<double>(values.empty() ? fallback : values[std::min(axis, values.size() - 1)]);
    };
    std::vector<double> sizes = {
        static_cast<double>(input[0]),
        is_transposed() ? static_cast<double>(weight[1]) * setting(groups, 0, 1) : static_cast<double>(weight[0])};
    for (size_t axis = 0; axis + 2 < input.size(); ++axis) {
      const double size = static_cast<double>(input[axis + 2]), stride = std::max(1.0, setting(rule_.stride, axis, 1));
      const double reach = setting(rule_.dilation, axis, 1) * static_cast<double>(weight[axis + 2] - 1) + 1;
      const double margin = reach - 2 * setting(rule_.padding, axis, 0);
      sizes.push_back(is_transposed() ? (size - 1) * stride + margin + setting(output_padding, axis, 0)
                                      : (size - margin) / stride + 1);
    }
    if (std::ranges::any_of(sizes, [](double size) { return size < 1 || size > 1e15; })) return {};
    return {sizes.begin(), sizes.end()};
  }

  // Every weight is used once at each position of the output, or of the input if the convolution is transposed.
  double convolution_flops(const Shape& input, const Shape& weight, const Shape& output) const {
    const Shape& swept = is_transposed() ? input : output;
    const double channels =
        is_tiled(swept, weight) ? element_count({swept[1], swept.back()}) : static_cast<double>(weight[0]);
    return channels > 0 ? 2 * element_count(swept) / channels * element_count(weight) : 0;
  }

  const OperatorRule& rule_;
  const Operands& call_;
  DataType type_;
  const Operand& first_;
  const Operand& second_;
};

}  // namespace

std::optional<DataType> working_type(const OperatorRule& rule, const Operands& call) {
  if (rule.kind() != WorkKind::kElementwise) return call.input(rule.first == kAbsent ? rule.second : rule.first).type;
  std::optional<DataType> widest;
  for (const Operand& input : call.inputs) {
    if (input.type && !input.shape.empty() && (!widest || input.type->bytes > widest->bytes)) widest = input.type;
  }
  return widest;
}

bool lacks_output_shape(const OperatorRule& rule, const Operands& call) {
  return rule.formula == Formula::kConvolution && call.outputs.empty() &&
         (call.input(rule.stride).values.empty() || call.input(rule.padding).values.empty());
}

bool may_be_convolution_output(const OperatorRule& rule, const Operands& call, const Shape& shape) {
  const Shape &input = call.input(rule.first).shape, &weight = call.input(rule.second).shape;
  if (input.size() < 3 || weight.size() != input.size() || shape.size() != input.size() || shape[0] != input[0])
    return false;
  const bool channels_first = shape[1] == weight[0];
  if (!channels_first && shape.back() != weight[0]) return false;
  for (size_t axis = 2; axis < input.size(); ++axis) {
    const size_t at = channels_first ? axis : axis - 1;
    if (shape[at] > input[at] + weight[axis]) return false;
  }
  return true;
}

bool rule_applies(const OperatorRule& rule, const Operands& call) {
  if (rule.kind() != WorkKind::kAttention || rule.offsets == kAbsent) return true;
  const Shape& offsets = call.input(rule.offsets).shape;
  return offsets.size() == 1 && offsets.front() > 1;
}

std::optional<Cost> cost_of(const OperatorRule& rule, const Details& details, const Operands& call, DataType type,
                            const ServerBatch* batch) {
  if (call.has_unknown_size) return std::nullopt;
  const CostCalculator pricer(rule, call, type);
  if (details.stated_flops) return Cost{*details.stated_flops, details.stated_bytes.value_or(pricer.fused().bytes)};
  std::optional<Cost> cost =
      rule.formula == Formula::kPagedAttention ? pricer.paged_attention(batch) : pricer.by_formula();
  if (cost && details.stated_bytes) cost->bytes = *details.stated_bytes;
  return cost;
}

}  // namespace opscope
