#pragma once

#include <span>

#include "compat/msprof_analyze/phrase_book.h"

namespace opscope {

// What `advise` says, in Chinese.
std::span<const Phrase> chinese_phrases();

}  // namespace opscope
