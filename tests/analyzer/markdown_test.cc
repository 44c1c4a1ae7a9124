// The comment for a pull request.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>

#include "analyzer/report/markdown_text.h"
#include "tests/analyzer/made_up_suite.h"
#include "tests/analyzer/reports.h"

namespace fpprobe::analyzer {
namespace {

using ::testing::HasSubstr;
using ::testing::StartsWith;

TEST(Markdown, LeadsWithTheAnswerTheGatesAndTheTests) {
  const MadeUpSuite a = MadeUpSuite().AddSteady(2).Add("x").Add("gone");
  const MadeUpSuite b =
      MadeUpSuite().AddSteady(2).Add("x", MadeUpKernel{"Polynomial", "debug"}.Taking(2'000'000));
  const test::ShellResult result =
      InvokeOn({a.bytes(), b.bytes()}, {"--format=markdown", "--fail-if-slower=5"});
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(
      result.out,
      StartsWith(
          "### 1 of 3 tests is slower in b\n\n- `--fail-if-slower 5` **tripped by 1 test**\n"));
  EXPECT_THAT(result.out, HasSubstr("\n| `x` | 10.0 ms | 20.0 ms | +10.0 ms (+100%) | "));
  EXPECT_THAT(result.out, HasSubstr("\n- Used the GPU only in a: `gone`\n"));
}

TEST(Markdown, PlainWordsStayPlain) {
  EXPECT_EQ(MarkdownProse("b is 1.9× slower: FP64 (+4.3 ms) in ns::f<int>"),
            "b is 1.9× slower: FP64 (+4.3 ms) in `ns::f<int>`");
}

TEST(Markdown, FitsInAComment) {
  MadeUpSuite a;
  MadeUpSuite b;
  for (int i = 0; i < 60; ++i) {
    const std::string name = std::to_string(i) + std::string(9000, '`');
    a.Add(name);
    b.Add(name, MadeUpKernel().Taking(2'000'000));
  }
  const std::string markdown =
      InvokeOn({a.bytes(), b.bytes()}, {"--format=markdown", "--fail-if-slower=5"}).out;
  EXPECT_LT(markdown.size(), 65'536U);
  EXPECT_THAT(markdown, testing::EndsWith("</details>\n"));
}

}  // namespace
}  // namespace fpprobe::analyzer
