#pragma once

#include <string>
#include <string_view>

namespace opscope {

// JAX and TensorFlow give one module a scope for each pass and each replica. This is the scope that they share:
// "jit(f)/transpose(jvp(Net))/checkpoint/layers_0" is "jit(f)/Net/layers_0".
std::string module_of_scope(std::string_view scope);

bool is_backward_scope(std::string_view scope);

}  // namespace opscope
