#pragma once

#include "model/profile.h"

namespace opscope::precision {

// Paddle has spelt its types in several ways; this gives the model's.
std::string_view usual_dtype(std::string_view dtype);

// Works out from the names of operators and tensors each tensor's keys and stage, and whether it is a cast.
void interpret_names(Profile& profile);

}  // namespace opscope::precision
