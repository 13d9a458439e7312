#include "catalog/hlo.h"

#include "catalog/name_patterns.h"

namespace opscope {
namespace {

// clang-format off
constexpr struct {
  std::string_view patterns;
  HloWork work;
} kHloRows[] = {
    {"^while$|^conditional$|^cond$|^call$", HloWork::kEncloses},
    {"^all-reduce|^all-gather|^all-to-all|^ragged-all-reduce|^ragged-all-gather|^ragged-all-to-all|^reduce-scatter|"
     "^collective-|^send$|^recv$|^send-done$|^recv-done$", HloWork::kCommunicates},
    {"^copy$|^copy-start$|^copy-done$|^slice-start$|^slice-done$|^infeed$|^outfeed$", HloWork::kCopies},
};
// clang-format on

}  // namespace

HloWork hlo_work_of(std::string_view word) {
  const auto* row = first_match<kHloRows>(word);
  return row == nullptr ? HloWork::kComputes : row->work;
}

}  // namespace opscope
