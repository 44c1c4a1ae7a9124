// Past a limit the analyzer refuses a made-up file in one line, with little memory to do it in.
#include "analyzer/input/limits.h"

#include <absl/strings/str_cat.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <zstd.h>

#include "analyzer/symbols/names.h"
#include "tests/analyzer/reports.h"

namespace fpprobe::analyzer {
namespace {

std::string Repeated(const std::string& text, size_t times) {
  std::string all;
  all.reserve(text.size() * times);
  while (times-- > 0) all += text;
  return all;
}

std::string FieldPrefix(int number, uint64_t length) {
  std::string prefix(1, static_cast<char>(number << 3 | 2));
  for (; length > 0x7f; length >>= 7) prefix += static_cast<char>(length | 0x80);
  return prefix + static_cast<char>(length);
}

std::string WireField(int number, const std::string& bytes) {
  return FieldPrefix(number, bytes.size()) + bytes;
}

std::string TraceWith(Packet::BodyCase kind, const std::string& body) {
  return MadeUpTrace().Bytes(/*with_end=*/false) + WireField(1, WireField(kind, body));
}

// Each of the kernels is that many bytes of zeros.
std::string TraceOfBlankKernels(uint32_t kernels, uint32_t code_bytes) {
  const std::string zeros(code_bytes, '\0');
  std::string packed(1 << 16, '\0');
  packed.resize(ZSTD_compress(packed.data(), packed.size(), zeros.data(), zeros.size(), 1));
  Trace trace;
  for (uint32_t id = 1; id <= kernels; ++id) {
    Function& function = *trace.add_packet()->mutable_function();
    function.set_id(id);
    function.set_name(std::to_string(id));
    function.mutable_code()->set_compressed_text(packed);
    function.mutable_code()->set_text_bytes(code_bytes);
    function.mutable_code()->add_routine()->set_size(code_bytes);
  }
  return MadeUpTrace().Bytes(/*with_end=*/false) + trace.SerializeAsString();
}

class Limits : public testing::Test {
 protected:
  void Write(const std::string& bytes) const { test::WriteWholeFile(folder_ / "t.pb", bytes); }

  // `prepare` may change t.pb. The cap on CPU time only ends a hang.
  test::ShellResult AnalyzeCapped(const std::string& prepare = "true", int memory_mb = 1000) const {
    return test::RunShell(prepare + " && ulimit -t 30 && ulimit -v " +
                              std::to_string(memory_mb * 1'000'000 / 1024) + " && " +
                              test::Quoted(FPPROBE_BINARY_DIR "/bin/fpprobe-analyze") + " t.pb",
                          folder_.path());
  }

  static void ExpectPast(const test::ShellResult& result, const std::string& words) {
    EXPECT_EQ(result.status, 2);
    EXPECT_THAT(result.err, testing::MatchesRegex("fpprobe-analyze: t.pb: [^\n]*\n"));
    EXPECT_THAT(result.err, testing::HasSubstr(words));
  }

 private:
  test::ScratchFolder folder_;
};

TEST_F(Limits, OnAPacketsSize) {
  const std::string start = MadeUpTrace().Bytes(/*with_end=*/false);
  Write(start + FieldPrefix(1, kMaxPacketBytes + 1));
  EXPECT_THAT(AnalyzeCapped().out, testing::HasSubstr("cut short")) << "a length alone is damage";
  ExpectPast(AnalyzeCapped("truncate -s 1100M t.pb"),
             "at byte " + std::to_string(start.size()) + ": it is over the limit of 64 MiB");
}

TEST_F(Limits, OnWhatAPacketTakesOnceParsed) {
  const std::string empty_tool = WireField(Function::kToolFieldNumber, "");
  Write(TraceWith(Packet::kFunction, Repeated(empty_tool, kMaxPacketFields - 1)));
  EXPECT_EQ(AnalyzeCapped().status, 0);
  Write(TraceWith(Packet::kFunction, Repeated(empty_tool, kMaxPacketFields)));
  ExpectPast(AnalyzeCapped(), "over the limit of 1048576 fields");

  // A value that the schema lacks takes the most memory.
  const auto unknown_kinds = [](size_t count) {
    return TraceWith(Packet::kSpans, WireField(Spans::kKindFieldNumber, std::string(count, 99)) +
                                         WireField(Spans::kDurationNsFieldNumber, "\1"));
  };
  Write(unknown_kinds(kMaxPacketCells - 1));
  ExpectPast(AnalyzeCapped(), "columns differ");
  Write(unknown_kinds(kMaxPacketCells));
  ExpectPast(AnalyzeCapped(), "over the limit of 8388608 values");
}

TEST_F(Limits, CannotBeEscapedBehindAGroupOrAReservedField) {
  const std::string too_many =
      Repeated(WireField(Function::kToolFieldNumber, ""), kMaxPacketFields);
  // An empty group numbered 100, and a varint numbered 19000. libprotobuf would read past both.
  for (const char* field : {"\xa3\x06\xa4\x06", "\xc0\xa3\x09\x01"}) {
    Write(TraceWith(Packet::kFunction, field + too_many));
    EXPECT_THAT(AnalyzeCapped().out, testing::HasSubstr("cut short or damaged at byte"));
  }
}

TEST_F(Limits, OnANamesLength) {
  Write(MadeUpTrace(MadeUpKernel{.name = std::string(kMaxNameBytes, 'k')}).Bytes());
  EXPECT_EQ(AnalyzeCapped().status, 0);
  Write(MadeUpTrace(MadeUpKernel{.name = std::string(kMaxNameBytes + 1, 'k')}).Bytes());
  ExpectPast(AnalyzeCapped(), "Function.name is over the limit of 1 MiB");
}

TEST_F(Limits, OnWhatAFileUnpacksTo) {
  for (const std::string packer : {"gzip", "zstd"}) {
    Write(MadeUpTrace().Bytes());
    ExpectPast(
        AnalyzeCapped(absl::StrCat("head -c 8M /dev/zero | ", packer, " > zeros && ", packer,
                                   " < t.pb > z && cat z $(yes zeros | head -n 500) > t.pb")),
        "it unpacks to more than 200 times its size plus 64 MiB");
  }
}

TEST_F(Limits, OnAZstdWindow) {
  Write(MadeUpTrace().Bytes());
  // From a pipe, zstd can't know that a small window would do.
  EXPECT_EQ(AnalyzeCapped("cp t.pb plain && cat plain | zstd --long > t.pb").status, 0);
  ExpectPast(AnalyzeCapped("cat plain | zstd --long=28 > t.pb"),
             "its zstd window is over the limit of 128 MiB");
}

TEST_F(Limits, OnTheCodeWithinPackets) {
  Write(TraceOfBlankKernels(1000, 8 << 20));
  ExpectPast(AnalyzeCapped(), "it unpacks to more than 200 times its size");
  Function function;
  function.mutable_code()->set_text_bytes(1U << 31);
  Write(TraceWith(Packet::kFunction, function.SerializeAsString()));
  ExpectPast(AnalyzeCapped(), "a kernel's code is over the limit of 256 MiB");
}

TEST_F(Limits, RunningOutOfMemoryIsAnErrorLikeAnyOther) {
  Write(TraceOfBlankKernels(8, 8 << 20));
  EXPECT_EQ(AnalyzeCapped().status, 0);
  ExpectPast(AnalyzeCapped("true", 60), "out of memory");
}

// `levels` pairs, each of the one within it. `first` numbers the back-reference to the innermost.
std::string DoublingType(size_t levels, size_t first) {
  constexpr std::string_view kDigits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";
  std::string type = "1pI" + Repeated("S_I", levels) + "iiE";
  for (size_t i = first; i < first + levels; ++i) {
    type += std::string("S") + kDigits[i / kDigits.size()] + kDigits[i % kDigits.size()] + "_E";
  }
  return type;
}

TEST_F(Limits, ASymbolPastThoseOfDemanglingStaysMangled) {
  const std::string longest = "_Z65528" + std::string(65528, 'f') + "i";
  ASSERT_EQ(longest.size(), kMaxSymbolBytes);
  EXPECT_THAT(Demangle(longest).full, testing::EndsWith("ff(int)"));
  EXPECT_THAT(Demangle("_Z1f" + std::string(990, 'P') + "i").full, testing::EndsWith("**)"));
  EXPECT_EQ(Demangle("_Z1fB2v1B90" + std::string(90, 'x') + "i").full, "f(int)");
  EXPECT_EQ(Demangle("_Z1f" + DoublingType(1, 0)).full, "f(p<p<int, int>, p<int, int> >)");
  EXPECT_THAT(Demangle("_Z1fDp" + DoublingType(1, 0)).full, testing::EndsWith("...)"));

  for (const std::string& symbol : {
           longest + "i",
           "_Z1f" + std::string(kMaxDemanglingDepth, 'P') + "i",
           "_Z1f" + std::string(65000, 'P') + "i",
           "_Z1f" + Repeated("1aI", 16000) + "i" + std::string(16000, 'E'),
           "_Z1fDT" + Repeated("ng", 32000) + "Li1EE",
           "_Z1f" + DoublingType(60, 0),
           "_Z1fDp" + DoublingType(60, 0),  // It would print nothing while it took its time.
           "_Z1f1000" + std::string(1000, 'n') + Repeated("S_", 900),
       }) {
    SCOPED_TRACE(symbol.substr(0, 20));
    Write(MadeUpTrace(MadeUpKernel{.name = symbol}).Bytes());
    ASSERT_EQ(AnalyzeCapped("ulimit -s 1024").status, 0);
    EXPECT_TRUE(Demangle(symbol).full == symbol);
  }
}

}  // namespace
}  // namespace fpprobe::analyzer
