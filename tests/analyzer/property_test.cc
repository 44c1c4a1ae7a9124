// What must hold of any traces, tried on a fixed series of random pairs. PROPERTY_TEST_SEEDS
// makes the series longer.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <cstdlib>
#include <filesystem>
#include <functional>
#include <map>
#include <random>
#include <set>
#include <utility>

#include "analyzer/load/side.h"
#include "tests/analyzer/reordered_trace.h"
#include "tests/analyzer/reports.h"

namespace fpprobe::analyzer {
namespace {

using TracePair = std::array<std::string, 2>;

template <typename Item>
Item OneOf(std::initializer_list<Item> items, std::mt19937& random) {
  return items.begin()[random() % items.size()];
}

void ChangeOneThing(MadeUpKernel& kernel, std::mt19937& random) {
  switch (random() % 6) {
    case 0:
      kernel.source = OneOf({"Polynomial", "Divide"}, random);
      break;
    case 1:
      kernel.build = OneOf({"default", "fast", "ftz", "unfused", "capped", "debug"}, random);
      break;
    case 2:
      kernel.threads = OneOf({32, 128, 1024}, random);
      kernel.blocks = OneOf({1, 132, 8448}, random);
      break;
    case 3:
      kernel.launch_ns.resize(2 + random() % 30, kernel.launch_ns[0]);
      break;
    case 4:
      kernel.registers = 32 + random() % 32;
      break;
    default:
      kernel.probes = {{.trips = 1 + random() % 2000,
                        .lanes = 1 + random() % 32,
                        .slow_percent = random() % 100,
                        .subnormal_operand_percent = random() % 50}};
  }
}

// Side b is a with random changes to its kernels, their times and the host's.
TracePair MadeUpPair(std::mt19937& random) {
  std::array<MadeUpTrace, 2> traces;
  for (uint32_t left = 1 + random() % 4; left > 0; --left) {
    MadeUpKernel kernel{.name = "kernel" + std::to_string(random() % 5)};
    for (int i = 0; i < 3; ++i) ChangeOneThing(kernel, random);
    uint64_t launch_ns = 2000 + random() % 3'000'000;
    uint64_t other_ns = random() % 20'000'000;
    const auto other = random() % 4;
    for (MadeUpTrace& trace : traces) {
      for (uint64_t& ns : kernel.launch_ns) ns = launch_ns + random() % (launch_ns / 50);
      if (left == 1 || random() % 8 != 0) trace.Run(kernel);
      if (other == 0) trace.Wait(static_cast<int64_t>(other_ns));
      if (other == 1) trace.Copy(other_ns);
      if (other == 2) trace.Spend(SPAN_KIND_JIT_COMPILE, other_ns);
      for (uint32_t changes = random() % 3; changes > 0; --changes) ChangeOneThing(kernel, random);
      launch_ns = launch_ns * OneOf({30, 100, 100, 104, 250}, random) / 100;
      other_ns *= OneOf({1, 1, 4}, random);
    }
  }
  return {traces[0].Bytes(), traces[1].Bytes()};
}

// A sample's two recordings, or now and then those of unrelated programs.
TracePair RecordedPair(std::mt19937& random) {
  const std::set<std::filesystem::path> samples(
      std::filesystem::directory_iterator(FPPROBE_SOURCE_DIR "/samples/traces"), {});
  const auto any = [&] { return *std::next(samples.begin(), random() % samples.size()); };
  const std::filesystem::path first = any();
  return {test::ReadWholeFile(first / "a.pb"),
          test::ReadWholeFile((random() % 4 == 0 ? any() : first) / "b.pb")};
}

class Property : public testing::Test {
 protected:
  static void ForEachPair(const std::function<void(const TracePair&, std::mt19937&)>& check) {
    const char* asked = std::getenv("PROPERTY_TEST_SEEDS");
    const int seeds = asked != nullptr ? std::stoi(asked) : 60;
    for (int seed = 0; seed < seeds; ++seed) {
      SCOPED_TRACE("seed " + std::to_string(seed));
      std::mt19937 random(seed);
      check(seed % 2 == 0 ? MadeUpPair(random) : RecordedPair(random), random);
    }
  }

  // The paths are always the same, so that whole reports can be compared.
  Report Analyze(const std::string& a, const std::string& b) const {
    return ReportOf({Write("a.pb", a), Write("b.pb", b)});
  }
  std::string Write(const char* name, const std::string& bytes) const {
    test::WriteWholeFile(folder_ / name, bytes);
    return folder_ / name;
  }

 private:
  test::ScratchFolder folder_;
};

TEST_F(Property, ATraceAgainstItselfIsTheSame) {
  ForEachPair([&](const TracePair& pair, std::mt19937&) {
    const Report report = Analyze(pair[1], pair[1]);
    EXPECT_EQ(report["verdict"], "same");
    EXPECT_EQ(report["delta_ns"], 0);
    EXPECT_THAT(Ids(report["causes"]), testing::IsEmpty());
    for (const Report& kernel : report["kernels"]) EXPECT_EQ(kernel["a"], kernel["b"]);
  });
}

TEST_F(Property, SwappingTheSidesNegatesTheResult) {
  const std::map<std::string, std::string> opposites = {{"slower", "faster"},
                                                        {"faster", "slower"},
                                                        {"same", "same"},
                                                        {"inconclusive", "inconclusive"}};
  ForEachPair([&](const TracePair& pair, std::mt19937&) {
    const Report forward = Analyze(pair[0], pair[1]);
    const Report backward = Analyze(pair[1], pair[0]);
    EXPECT_EQ(backward["verdict"], opposites.at(forward["verdict"]));
    ExpectMirrored(forward, backward);
    for (const Report& part : forward["parts"]) {
      const Report& mirrored = PartNamed(backward, part["name"]);
      EXPECT_EQ(part["a_ns"], mirrored["b_ns"]);
      EXPECT_EQ(part["significant"], mirrored["significant"]);
    }
  });
}

TEST_F(Property, CausesAddUpAndComeLargestFirst) {
  std::set<std::string> ids;
  ForEachPair([&](const TracePair& pair, std::mt19937&) {
    const Report report = Analyze(pair[0], pair[1]);
    if (report["delta_ns"].is_null()) return;
    int64_t sum_ns = report["unexplained_ns"];
    int64_t last_ns = INT64_MAX;
    int rises = 0;
    for (const Report& cause : report["causes"]) {
      const int64_t delta_ns = cause["delta_ns"];
      sum_ns += delta_ns;
      rises += std::abs(delta_ns) > std::exchange(last_ns, std::abs(delta_ns)) ? 1 : 0;
      ids.insert(cause["id"].get<std::string>());
    }
    EXPECT_EQ(report["delta_ns"], sum_ns);
    // The causes in the steps may lead the others.
    EXPECT_LE(rises, report["step"].is_null() ? 0 : 1);
  });
  EXPECT_GT(ids.size(), 10U) << "the pairs are too alike to show much";
}

TEST_F(Property, TheOrderOfRecordsDoesNotMatter) {
  ForEachPair([&](const TracePair& pair, std::mt19937& random) {
    const std::string a = Reordered(pair[0], random);
    const std::string b = Reordered(pair[1], random);
    EXPECT_EQ(Report::diff(Analyze(pair[0], pair[1]), Analyze(a, b)).dump(), "[]");
  });
}

TEST_F(Property, ACutTraceIsAnalysedWithAWarningOrRefused) {
  ForEachPair([&](const TracePair& pair, std::mt19937& random) {
    const std::string cut = pair[1].substr(0, 1 + random() % (pair[1].size() - 1));
    const test::ShellResult alone = Invoke({Write("cut.pb", cut)});
    if (alone.status == 0) {
      EXPECT_THAT(Analyze(pair[0], cut)["warnings"].dump(), testing::HasSubstr("cut short"));
    } else {
      EXPECT_THAT(alone.err, testing::HasSubstr("cut.pb: the trace is cut short before"));
    }
  });
}

TEST_F(Property, EveryPrefixOfARecordingOpensOrIsRefused) {
  const std::string path = FPPROBE_SOURCE_DIR "/samples/traces/branchless/a.pb";
  for (const std::string packer : {"cat", "gzip", "zstd"}) {
    const std::string whole = test::OutputOf(packer + " < " + test::Quoted(path));
    const std::string file = Write("cut.pb", whole);
    bool opens = true;
    for (size_t size = whole.size() + 1; size-- > 0;) {
      SCOPED_TRACE(packer + " " + std::to_string(size));
      std::filesystem::resize_file(file, size);
      const absl::StatusOr<Side> side = LoadSide(file, {});
      // Once a prefix is too short, so are all that follow.
      ASSERT_TRUE(opens || !side.ok());
      opens = side.ok();
      if (opens) {
        ASSERT_NE(side->runs.at(0).complete, !side->warnings.empty());
      } else {
        ASSERT_LT(size, whole.size());
        ASSERT_THAT(side.status().ToString(),
                    testing::ContainsRegex(size < 4 ? "cut.pb: " : "cut.pb: .*cut short"));
      }
    }
  }
}

}  // namespace
}  // namespace fpprobe::analyzer
