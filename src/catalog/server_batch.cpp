#include "catalog/server_batch.h"

#include <algorithm>
#include <array>

#include <string>
#include "base/numbers.h"
#include "base/text.h"

namespace opscope {
namespace {

// The number that directly follows the first `key` that has one.
std::optional<int64_t> number_after(std::string_view text, std::string_view key) {
  constexpr int64_t kLargest = int64_t{1} << 48;
  for (size_t at = text.find(key); at != text.npos; at = text.find(key, at + 1)) {
    const std::string_view rest = text.substr(at + key.size());
    const std::optional<int64_t> number = parse_integer(rest.substr(0, rest.find_first_not_of("0123456789")));
    if (number) return *number < kLargest ? number : std::nullopt;
  }
  return std::nullopt;
}

// The requests of one phase. With q new tokens and a length of k each, these are the sums of q, k, q² and q·k.
struct PhaseSums {
  int64_t requests = 0;
  std::optional<int64_t> tokens, context, squares, products;

  std::optional<double> pairs() const {
    if (requests == 0) return 0;
    if (!tokens || !squares) return std::nullopt;
    // Without the lengths, a prompt is taken to start at its beginning.
    return products.value_or(*squares) - (*squares - *tokens) / 2.0;
  }
};

std::optional<ServerBatch> batch_of(const PhaseSums& prefill, const PhaseSums& decode) {
  if (prefill.requests + decode.requests == 0) return std::nullopt;
  const auto sum = [&](std::optional<int64_t> PhaseSums::*figure) -> std::optional<int64_t> {
    if ((prefill.requests > 0 && !(prefill.*figure)) || (decode.requests > 0 && !(decode.*figure))) return std::nullopt;
    return (prefill.*figure).value_or(0) + (decode.*figure).value_or(0);
  };
  const bool knows_pairs = prefill.pairs() && decode.pairs() && (decode.requests == 0 || decode.products);
  return ServerBatch{.phase = prefill.requests == 0  ? ServingPhase::kDecode
                              : decode.requests == 0 ? ServingPhase::kPrefill
                                                     : ServingPhase::kMixed,
                     .requests = prefill.requests + decode.requests,
                     .tokens = sum(&PhaseSums::tokens),
                     .context = sum(&PhaseSums::context),
                     .attended_pairs = knows_pairs ? std::optional(*prefill.pairs() + *decode.pairs()) : std::nullopt};
}

// "context_2(6144)", "context_1(888_788544)" or "context_1(sq8sk10sqsq64sqsk80)".
PhaseSums vllm_sums(std::string_view name, std::string_view key) {
  const size_t at = name.find(key);
  if (at == name.npos) return {};
  name = name.substr(at, name.find(')', at) - at);
  const std::string_view inside = name.substr(std::min(name.find('('), name.size()));
  PhaseSums sums{number_after(name, key).value_or(0), number_after(inside, "("), {}, number_after(inside, "_")};
  if (!inside.starts_with("(sq")) return sums;
  return {sums.requests, number_after(inside, "(sq"), number_after(inside, "sk"), number_after(inside, "sqsq"),
          number_after(inside, "sqsk")};
}

// "step[EXTEND bs=2 toks=12 c_sqsq=80 c_sqsk=120 c_sk=20]", or "decode[bs=117/128 tok=117 ...]".
std::optional<ServerBatch> bracketed_batch(std::string_view name) {
  const auto sums = [&](const std::string& prefix, std::optional<int64_t> requests, std::optional<int64_t> tokens) {
    const auto figure = [&](const char* key) {
      const std::optional<int64_t> own = number_after(name, prefix + key);
      return own ? own : number_after(name, std::string(" ") + key);
    };
    return PhaseSums{requests.value_or(0), tokens ? tokens : figure("sq="), figure("sk="), figure("sqsq="),
                     figure("sqsk=")};
  };
  const std::optional<int64_t> requests = number_after(name, "bs=");
  std::optional<int64_t> tokens = number_after(name, "toks=");
  if (!tokens) tokens = number_after(name, "tok=");
  if (!(requests > 0) || contains(name, "[IDLE")) return std::nullopt;

  if (contains(name, "[MIXED")) {
    const std::optional<int64_t> prefilling = number_after(name, " c="), decoding = number_after(name, " g=");
    if (prefilling && decoding) return batch_of(sums("c_", prefilling, {}), sums("g_", decoding, {}));
    return ServerBatch{ServingPhase::kMixed, *requests, tokens};
  }
  if (name.starts_with("prefill") || contains(name, "[EXTEND") || contains(name, "PREFILL"))
    return batch_of(sums("c_", requests, tokens), {});
  // Speculative steps decode too, but several tokens for each request.
  const bool is_plain = name.starts_with("decode") || contains(name, "[DECODE");
  PhaseSums decode = sums("g_", requests, tokens);
  if (!decode.tokens && is_plain) decode.tokens = requests;
  std::optional<ServerBatch> batch = batch_of({}, decode);
  const std::optional<int64_t> graph = number_after(name, "bs=" + std::to_string(*requests) + "/");
  if (batch && graph >= requests && batch->tokens) batch->padded_to = *graph * (*batch->tokens / *requests);
  return batch;
}

}  // namespace

std::string_view phase_name(ServingPhase phase) {
  return std::array{"prefill", "decode", "mixed"}.at(static_cast<size_t>(phase));
}

void ServerBatch::complete_with(const ServerBatch& other) {
  if (other.phase != phase || other.requests != requests) return;
  if (!tokens) tokens = other.tokens;
  if (!context) context = other.context;
  if (!attended_pairs) attended_pairs = other.attended_pairs;
  if (!padded_to) padded_to = other.padded_to;
}

std::optional<ServerBatch> batch_named(std::string_view annotation) {
  if (!annotation.starts_with("execute_")) return bracketed_batch(annotation);
  return batch_of(vllm_sums(annotation, "context_"), vllm_sums(annotation, "generation_"));
}

std::optional<int64_t> captured_size(std::string_view annotation) { return number_after(annotation, "capture_"); }

}  // namespace opscope
