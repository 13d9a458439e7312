#include "analysis/matching/alignment.h"

#include <absl/container/flat_hash_map.h>

#include <tuple>

#include "base/sequence_match.h"

namespace opscope {
namespace {

// Each pass pairs what it can between the pairs of the passes before. Casts and updates come last, because one run
// has many that the other lacks, and an update may be longer than the rest of a step.
enum class Pass : uint8_t { kByName, kByOperator, kCastsAndUpdates };

constexpr Token kLeftOut = 0;

class Aligner {
 public:
  Aligner(const Profile& reference, const Profile& test)
      : reference_(reference), test_(test), partners_(test.tensor_stats.tensors.size()) {
    for (size_t id = 0; id < reference.strings.size(); ++id) {
      const std::optional<StringId> same = test.strings.find(reference.strings[static_cast<StringId>(id)]);
      in_test_pool_.push_back(same ? index_of(*same) : test.strings.size() + id);
    }
  }

  std::vector<const TensorStat*> align() && {
    const std::vector<TensorStat>& references = reference_.tensor_stats.tensors;
    for (const Pass pass : {Pass::kByName, Pass::kByOperator, Pass::kCastsAndUpdates}) {
      size_t reference_from = 0, test_from = 0;
      for (size_t index = 0; index <= partners_.size(); ++index) {
        const bool at_end = index == partners_.size();
        if (!at_end && partners_[index] == nullptr) continue;
        const size_t reference_to = at_end ? references.size() : partners_[index] - references.data();
        if (reference_from < reference_to && test_from < index) {
          align_gap(pass, {reference_from, reference_to}, {test_from, index});
        }
        reference_from = reference_to + 1;
        test_from = index + 1;
      }
    }
    return std::move(partners_);
  }

 private:
  using Stretch = std::pair<size_t, size_t>;
  struct Side {
    std::vector<Token> tokens;
    std::vector<size_t> places;
  };

  Token token_of(const TensorStat& tensor, bool of_reference, Pass pass) {
    const bool is_of_model = !tensor.is_cast && tensor.stage <= TensorStage::kBackward;
    if (!is_of_model && pass != Pass::kCastsAndUpdates) return kLeftOut;
    const auto shared = [&](StringId id) { return of_reference ? in_test_pool_[index_of(id)] : index_of(id); };
    const StringId detail = pass == Pass::kByName ? tensor.name_key : tensor.is_cast ? tensor.dtype : StringId::kEmpty;
    const bool is_gradient = tensor.stage == TensorStage::kBackward;
    const Key key{shared(tensor.op_key), shared(detail), tensor.elements.value_or(-1), is_gradient};
    return tokens_.try_emplace(key, tokens_.size() + 1).first->second;
  }

  std::vector<Token> tokens_in(const Profile& profile, Stretch stretch, bool of_reference, Pass pass) {
    std::vector<Token> tokens;
    tokens.reserve(stretch.second - stretch.first);
    for (size_t index = stretch.first; index < stretch.second; ++index) {
      tokens.push_back(token_of(profile.tensor_stats.tensors[index], of_reference, pass));
    }
    return tokens;
  }

  // A token that the other side lacks can pair with nothing, and would only lengthen the search.
  Side also_in(const std::vector<Token>& own, size_t first_place, const std::vector<Token>& other) {
    ++round_;
    last_seen_.resize(tokens_.size() + 1);
    for (const Token token : other) last_seen_[token] = round_;
    Side side;
    for (size_t index = 0; index < own.size(); ++index) {
      if (own[index] == kLeftOut || last_seen_[own[index]] != round_) continue;
      side.tokens.push_back(own[index]);
      side.places.push_back(first_place + index);
    }
    return side;
  }

  void align_gap(Pass pass, Stretch of_reference, Stretch of_test) {
    const std::vector<Token> theirs = tokens_in(reference_, of_reference, true, pass);
    const std::vector<Token> ours = tokens_in(test_, of_test, false, pass);
    const Side reference = also_in(theirs, of_reference.first, ours), test = also_in(ours, of_test.first, theirs);
    for (const auto& [in_reference, in_test] : match_sequences(reference.tokens, test.tokens)) {
      partners_[test.places[in_test]] = &reference_.tensor_stats.tensors[reference.places[in_reference]];
    }
  }

  using Key = std::tuple<size_t, size_t, int64_t, bool>;
  const Profile& reference_;
  const Profile& test_;
  std::vector<size_t> in_test_pool_;  // For each string of the reference.
  absl::flat_hash_map<Key, Token> tokens_;
  std::vector<size_t> last_seen_;  // For each token, a round.
  size_t round_ = 0;
  std::vector<const TensorStat*> partners_;
};

}  // namespace

std::vector<const TensorStat*> align_tensors(const Profile& reference, const Profile& test) {
  return Aligner(reference, test).align();
}

}  // namespace opscope
