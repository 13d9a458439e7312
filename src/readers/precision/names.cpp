#include "readers/precision/names.h"

#include <algorithm>
#include <span>

#include "base/text.h"

namespace opscope::precision {
namespace {

bool is_among(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

// What one string says, as the name of an operator or of a tensor.
struct Meaning {
  StringId key = StringId::kEmpty;
  TensorStage stage = TensorStage::kForward;  // Also where it does not say.
  bool is_cast = false;
  bool serves_backward = false;  // The backward pass calls it under its plain name.
  bool has_gradient = false;     // The log holds its backward operator.
};

Meaning op_meaning(std::string_view op, StringPool& strings) {
  if (op.ends_with('_')) op.remove_suffix(1);  // In place.
  Meaning meaning{.key = strings.intern(op),
                  .is_cast = is_among(op, {"cast", "transfer_dtype", "_to_copy"}),
                  .serves_backward = contains(op, "reduce_sum") ||
                                     is_among(op, {"cast", "scale", "add", "add_n", "sum", "grad_add", "multiply",
                                                   "assign", "full", "full_like", "fill_constant", "all_reduce"})};
  meaning.has_gradient = strings.find(std::string(op) + "_grad").has_value();
  if (op.starts_with("merged_") || op.starts_with("fused_")) op.remove_prefix(op.find('_') + 1);
  if (contains(op, "and_unscale") || contains(op, "update_loss_scaling") || contains(op, "update_scale")) {
    meaning.stage = TensorStage::kUnscale;
  } else if (is_among(op, {"sgd", "momentum", "lars_momentum", "adam", "adamw", "adamax", "adagrad", "adadelta",
                           "rmsprop", "lamb", "nadam", "radam", "rprop", "asgd", "ftrl"})) {
    meaning.stage = TensorStage::kUpdate;
  } else if (op.ends_with("_grad")) {
    meaning.stage = TensorStage::kBackward;
  }
  return meaning;
}

Meaning tensor_meaning(std::string_view name, StringPool& strings) {
  Meaning meaning;
  if (contains(name, "@GRAD")) meaning.stage = TensorStage::kBackward;
  if (name.ends_with("@UPDATE")) meaning.stage = TensorStage::kUpdate;
  // These end in a counter, which every inserted cast moves.
  for (const std::string_view counted : {"_inner_var_", "generated_tensor_", "eager_tmp", "dygraph_tmp"}) {
    if (contains(name, counted)) return meaning;
  }
  if (name.starts_with("tmp_")) return meaning;
  std::string key(name.substr(0, name.find("@RENAME")));
  for (const std::string_view cast : {".cast_fp16", ".cast_bf16", ".cast_fp32"}) {
    for (size_t at = key.find(cast); at != std::string::npos; at = key.find(cast)) key.erase(at, cast.size());
  }
  meaning.key = strings.intern(key);
  return meaning;
}

using Meanings = std::vector<std::optional<Meaning>>;

// Sums of gradients, clipping and the like have plain names, so the lines on either side tell their stage.
void fill_gap(std::span<TensorStat> gap, TensorStage before, TensorStage after, const Meanings& ops) {
  const auto is_helper = [&](const TensorStat& one) {
    const Meaning& op = *ops[index_of(one.op)];
    return one.name_key == StringId::kEmpty && (op.serves_backward || (gap.size() <= 2 && !op.has_gradient));
  };
  if (after == TensorStage::kBackward && (before != after || !std::ranges::all_of(gap, is_helper))) return;
  // From one update to the next lies a whole step, if the log leaves out the backward pass.
  constexpr size_t kLongestWithinUpdate = 8;
  if (before == TensorStage::kUpdate && gap.size() > kLongestWithinUpdate) return;
  for (TensorStat& one : gap) one.stage = before == after ? before : TensorStage::kUnscale;
}

}  // namespace

std::string_view usual_dtype(std::string_view dtype) {
  if (dtype == "float16") return "fp16";
  if (dtype == "bfloat16") return "bf16";
  if (dtype == "float" || dtype == "float32") return "fp32";
  if (dtype == "double" || dtype == "float64") return "fp64";
  return dtype;
}

void interpret_names(Profile& profile) {
  std::vector<TensorStat>& tensors = profile.tensor_stats.tensors;
  Meanings ops(profile.strings.size()), names(profile.strings.size());
  std::optional<size_t> last_marked;
  for (size_t index = 0; index < tensors.size(); ++index) {
    TensorStat& tensor = tensors[index];
    std::optional<Meaning>& op = ops[index_of(tensor.op)];
    std::optional<Meaning>& name = names[index_of(tensor.name)];
    if (!op) op = op_meaning(profile.strings[tensor.op], profile.strings);
    if (!name) name = tensor_meaning(profile.strings[tensor.name], profile.strings);
    tensor.op_key = op->key;
    tensor.name_key = name->key;
    tensor.is_cast = op->is_cast;
    tensor.stage = op->stage != TensorStage::kForward ? op->stage : name->stage;
    if (tensor.stage == TensorStage::kForward) continue;
    if (last_marked) {
      const std::span gap = std::span(tensors).subspan(*last_marked + 1, index - *last_marked - 1);
      fill_gap(gap, tensors[*last_marked].stage, tensor.stage, ops);
    }
    last_marked = index;
  }
}

}  // namespace opscope::precision
