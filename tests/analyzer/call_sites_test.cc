// Source lines of host code, from a program that the build compiled.
#include <gtest/gtest.h>

#include <sstream>
#include <string>

#include "analyzer/callers/path_finder.h"
#include "analyzer/symbols/debug_lines.h"
#include "tests/support/shell.h"

namespace fpprobe::analyzer {
namespace {

TEST(DebugLines, FindTheProgramsOwnLineOnlyInItsOwnBuild) {
  std::istringstream printed(test::RunShell(FPPROBE_CALLER).out);
  uint64_t address = 0;
  uint32_t line = 0;
  ASSERT_TRUE(printed >> address >> line);
  const std::vector<HostLine> found = DebugLines(FPPROBE_CALLER, "0123456789abcdef").At(address);
  ASSERT_GT(found.size(), 1);
  EXPECT_TRUE(found.back().file.ends_with("caller.cc")) << found.back().file;
  EXPECT_EQ(found.back().line, line);
  EXPECT_EQ(found.back().function, "main");
  EXPECT_TRUE(DebugLines(FPPROBE_CALLER, "0123456789abcdee").At(address).empty());
  EXPECT_TRUE(DebugLines(FPPROBE_SOURCE_DIR "/README.md", "0123456789abcdef").At(address).empty());
}

TEST(PathFinder, SkipsLibraryHeadersAndInlinedStubs) {
  std::istringstream printed(test::RunShell(FPPROBE_CALLER).out);
  const Kernel kernel{.name = Demangle("_Z5scaleIfEvi")};
  for (const char* function : {"main", "Launch"}) {
    StackFrame frame{FPPROBE_CALLER, "0123456789abcdef"};
    uint32_t line = 0;
    ASSERT_TRUE(printed >> frame.offset >> line);
    PathFinder paths;
    const CallPath& path = paths.PathOf(std::make_shared<Site>(Site{.frames = {frame}}), &kernel);
    ASSERT_FALSE(path.steps.empty());
    EXPECT_EQ(path.steps.back().function, function);
    EXPECT_EQ(path.steps.back().line, line);
  }
}

}  // namespace
}  // namespace fpprobe::analyzer
