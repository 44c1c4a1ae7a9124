// How reports show where warps spend their time. The code is real, and the clocks are made up.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>

#include "tests/analyzer/kernel_causes.h"
#include "tests/analyzer/made_up_clocks.h"

namespace fpprobe::analyzer {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

TEST(TimeByLine, OneBuildSaysWhatItsHotKernelWaitsFor) {
  EXPECT_THAT(InvokeOn({WithMadeUpClocks(750).Bytes()}).out,
              AllOf(HasSubstr("75% waiting for memory (kernels.cu:11 75%), 25% running "
                              "(kernels.cu:12 25%)"),
                    HasSubstr("50% achieved, of a theoretical 100%; the tail takes 50%")));
  EXPECT_THAT(InvokeOn({WithMadeUpClocks(750, "no-lines").Bytes()}).out,
              HasSubstr("warps' time: 75% waiting for memory, 25% running\n"));
}

TEST(TimeByLine, IsInTheJsonReport) {
  const Report kernel = ReportOn({WithMadeUpClocks(750).Bytes()})["kernels"][0]["a"];
  const Report& time = kernel["warp_time"];
  EXPECT_EQ(time["source"], "clocks");
  EXPECT_EQ(time["memory"], 0.75);
  ASSERT_EQ(time["lines"].size(), 2);
  EXPECT_EQ(time["lines"][1]["line"], 12);
  EXPECT_EQ(time["lines"][1]["running"], 0.25);
  EXPECT_NEAR(kernel["achieved_occupancy"], 0.5, 0.01);
  EXPECT_NEAR(kernel["tail"], 0.5, 0.01);
}

TEST(TimeByLine, StandsBesideTheCountsAndAddsUpToALaunch) {
  const std::string text =
      InvokeOn({WithMadeUpClocks(50).Bytes(), WithMadeUpClocks(750).Bytes()}, {"--kernel=."}).out;
  EXPECT_THAT(text, AllOf(ContainsRegex("kernels.cu:11 [^\n]*~ +50.0 µs → 750 µs +memory\n"),
                          ContainsRegex("kernels.cu:12 [^\n]*~ +250 µs → 250 µs +running\n"),
                          ContainsRegex("all [^\n]*~ +300 µs → 1.00 ms +memory\n")));
}

TEST(TimeByLine, ThatIsUnknownIsNotZero) {
  const std::string untimed = MadeUpTrace(MadeUpKernel{}.Probed()).Bytes();
  const Report kernel = ReportOn({untimed})["kernels"][0]["a"];
  for (const char* field : {"warp_time", "achieved_occupancy", "tail"}) {
    EXPECT_EQ(kernel.at(field), nullptr) << field;
  }
  EXPECT_THAT(InvokeOn({untimed}, {"--kernel=."}).out,
              AllOf(HasSubstr("warps' time: not measured"), Not(HasSubstr("state"))));
  EXPECT_THAT(InvokeOn({untimed, WithMadeUpClocks(750).Bytes()}, {"--kernel=."}).out,
              HasSubstr("? → 750 µs"));
}

}  // namespace
}  // namespace fpprobe::analyzer
