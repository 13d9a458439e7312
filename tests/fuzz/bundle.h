#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace opscope::test {

// The fuzzer's input is a folder as one string: each file is "\n@@FILE name\n" and then its bytes.
struct BundledFile {
  std::string name;
  std::string content;
};

std::vector<BundledFile> unbundle(std::string_view bundle);
std::string bundle_of(const std::vector<BundledFile>& files);

// Empties `folder`, and writes the files there. No name leads out of it.
void write_bundle(std::string_view bundle, const std::string& folder);

}  // namespace opscope::test
