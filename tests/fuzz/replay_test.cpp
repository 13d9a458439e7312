#include <filesystem>
#include <fstream>

#include "fuzz/bundle.h"
#include "fuzz/exercise.h"
#include "support/support.h"

namespace opscope::test {
namespace {

TEST(Fuzzing, ABundleBecomesFilesWithinItsFolder) {
  const TempFolder outer;
  write_bundle(bundle_of({{"../a/b.txt", "one\n"}, {"/c", ""}, {"d", "two"}}), outer.path() + "/in");
  EXPECT_EQ(read_text(outer.path() + "/in/a/b.txt"), "one\n");
  EXPECT_EQ(read_text(outer.path() + "/in/c"), "");
  EXPECT_EQ(read_text(outer.path() + "/in/d"), "two");
}

// The sanitizers end the program if a case fails again.
TEST(Fuzzing, WhatOnceBrokeTheProgramIsAnalysedOrRefused) {
  const TempFolder folder;
  int cases = 0;
  for (const auto& entry : std::filesystem::directory_iterator(project_file("tests/fuzz/cases"))) {
    std::ifstream file(entry.path(), std::ios::binary);
    const std::string bundle(std::istreambuf_iterator<char>(file), {});
    ASSERT_FALSE(unbundle(bundle).empty()) << entry.path();
    EXPECT_NO_THROW(exercise(bundle, folder.path(), true)) << entry.path();
    ++cases;
  }
  EXPECT_GT(cases, 0);
}

}  // namespace
}  // namespace opscope::test
