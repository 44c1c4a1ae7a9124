// Names, labels and paths from a trace stay text in Markdown, and in the text report within it.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "tests/analyzer/made_up_suite.h"
#include "tests/analyzer/reports.h"

namespace fpprobe::analyzer {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

constexpr const char* kMarkup =
    "<img src=x> ``` </details> [y](z) @someone #12 :tada: www.example.org *b* a\\|b &lt; $x$ `";

// As CommonMark's own parser reads the report, less all code.
std::string HtmlOutsideCode(const std::string& markdown) {
  const test::ScratchFolder folder;
  test::WriteWholeFile(folder / "report.md", markdown);
  std::string html = test::OutputOf(
      "cmark-gfm --unsafe -e table -e autolink -e strikethrough report.md", folder.path());
  for (size_t start = 0; (start = html.find("<code")) != std::string::npos;) {
    html.erase(start, html.find("</code>", start) + std::string("</code>").size() - start);
  }
  return html;
}

TEST(HostileText, MakesNoMarkup) {
  const MadeUpKernel fast{.name = kMarkup};
  const MadeUpKernel slow = MadeUpKernel{.build = "debug", .name = kMarkup}.Taking(2'000'000);
  const auto complain = [](Packet& packet) {
    packet.mutable_notice()->set_text(std::string("\n# ") + kMarkup);
  };
  const std::vector<std::vector<std::string>> comparisons = {
      {MadeUpTrace(fast).Bytes(), MadeUpTrace(slow).Edit(Packet::kNotice, complain).Bytes()},
      {MadeUpSuite().Add(kMarkup, fast).Add(std::string("1. ") + kMarkup).bytes(),
       MadeUpSuite().Add(kMarkup, slow).bytes()}};
  for (const std::vector<std::string>& sides : comparisons) {
    const std::string markdown =
        InvokeOn(sides, {"--format=markdown", "--fail-on=debug-build"}).out;
    EXPECT_THAT(markdown, HasSubstr("@someone"));
    const std::string html = HtmlOutsideCode(markdown);
    EXPECT_THAT(html, HasSubstr("<table>"));
    for (const char* markup :
         {"<img", "<a ", "<em", "<ol", "<h1", "@", "#", ":tada", "www", "$", "`", "|"}) {
      EXPECT_THAT(html, Not(HasSubstr(markup)));
    }
    EXPECT_EQ(html.find("</details>"), html.rfind("</details>"));
  }
}

// ESC, BEL, CR, a line of its own, CSI as UTF-8 and as one byte, and three marks of direction.
const std::vector<std::string> kHostilePieces = {
    "\033[2J",      "\a",       "\r",
    "\nforged",     "\xc2\x9b", "\x9b\x9b",
    "\xe2\x80\x8f", "\xd8\x9c", {'\xe2', '\x80', '\xae'}};

// Goes by the schema, so that a field added later is tested too.
void SpoilEachText(google::protobuf::Message& message, const std::string& suffix) {
  using Field = google::protobuf::FieldDescriptor;
  const google::protobuf::Reflection& access = *message.GetReflection();
  std::vector<const Field*> fields;
  access.ListFields(message, &fields);
  for (const Field* field : fields) {
    const int size = field->is_repeated() ? access.FieldSize(message, field) : 0;
    if (field->cpp_type() == Field::CPPTYPE_MESSAGE) {
      if (size == 0) SpoilEachText(*access.MutableMessage(&message, field), suffix);
      for (int i = 0; i < size; ++i) {
        SpoilEachText(*access.MutableRepeatedMessage(&message, field, i), suffix);
      }
    } else if (field->cpp_type() == Field::CPPTYPE_STRING && field->name() != "magic" &&
               field->name() != "compressed_text") {
      if (size == 0) access.SetString(&message, field, access.GetString(message, field) + suffix);
      for (int i = 0; i < size; ++i) {
        access.SetRepeatedString(&message, field, i,
                                 access.GetRepeatedString(message, field, i) + suffix);
      }
    }
  }
}

std::string Spoilt(const std::string& bytes, const std::string& mark) {
  Trace trace;
  EXPECT_TRUE(trace.ParseFromString(bytes));
  std::string suffix = mark;
  for (const std::string& piece : kHostilePieces) suffix += piece;
  const google::protobuf::LogSilencer about_invalid_utf8;
  SpoilEachText(trace, suffix);
  return trace.SerializeAsString();
}

TEST(HostileText, StaysTextInEveryField) {
  const auto recorded = [](const char* sample, const char* side) {
    return test::ReadWholeFile(SamplePath(sample, side));
  };
  MadeUpTrace troubled(MadeUpKernel{}.Taking(2'000'000));
  troubled.Edit(Packet::kNotice, [](Packet& p) { p.mutable_notice()->set_text("notice"); })
      .Losing("loss", 1)
      .Edit(Packet::kHeader, [](Packet& p) { p.mutable_header()->set_label("label"); });
  const std::vector<std::vector<std::string>> comparisons = {
      {recorded("function-calls", "a"), recorded("function-calls", "b")},
      {recorded("api-calls", "a"), recorded("api-calls", "b")},
      {MadeUpTrace(MadeUpKernel{}).Bytes(), troubled.Bytes()},
      {MadeUpSuite().Add("x").Add("y").bytes(),
       MadeUpSuite().Add("x", {.build = "debug"}).Add("z").bytes()}};
  for (const std::vector<std::string>& sides : comparisons) {
    // Where the sides differ, warnings quote both.
    for (const char* mark : {"@mark", "@mark2"}) {
      const test::ShellResult result =
          InvokeOn({Spoilt(sides[0], "@mark"), Spoilt(sides[1], mark)},
                   {"--format=markdown", "--fail-on=debug-build,function-calls"});
      EXPECT_THAT(result.out, HasSubstr("@mark")) << result.err;
      for (const std::string& piece : kHostilePieces) {
        EXPECT_THAT(result.out + result.err, Not(HasSubstr(piece)));
      }
      EXPECT_THAT(HtmlOutsideCode(result.out), Not(HasSubstr("@")));
    }
  }
}

}  // namespace
}  // namespace fpprobe::analyzer
