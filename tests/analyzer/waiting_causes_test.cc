// What timed evidence may and may not say. The samples' real recordings are edited to make it up.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <functional>
#include <sstream>
#include <string>

#include "tests/analyzer/reports.h"

namespace fpprobe::analyzer {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

using CountsEdit = std::function<void(Packet&)>;

std::string RecordedSample(const std::string& name, const char* side,
                           const CountsEdit& edit = nullptr) {
  return WithPackets(test::ReadWholeFile(SamplePath(name, side)), [&](Packet& packet) {
    if (edit && packet.has_sampled_counts()) edit(packet);
  });
}

Report EditedSample(const std::string& name, const CountsEdit& a, const CountsEdit& b) {
  return ReportOn({RecordedSample(name, "a", a), RecordedSample(name, "b", b)});
}

WarpClocks& ClocksOf(Packet& packet) { return *packet.mutable_sampled_counts()->mutable_clocks(); }
void DropClocks(Packet& packet) { packet.mutable_sampled_counts()->clear_clocks(); }

CountsEdit Relabel(fpprobe::Wait from, fpprobe::Wait to) {
  return [=](Packet& packet) {
    for (int& wait : *ClocksOf(packet).mutable_wait()) {
      if (wait == from) wait = to;
    }
  };
}

std::string BlamedText(const Report& cause) {
  std::istringstream text(test::ReadWholeFile(FPPROBE_SOURCE_DIR "/samples/catalogue/waiting.cu"));
  std::string line;
  for (int number = 0; number < cause["source"].at(0)["line"]; ++number) std::getline(text, line);
  return line;
}

TEST(WaitingCauses, PointAtWhatIsWaitedFor) {
  for (const auto& [name, text] : {std::pair("barriers", "if (kEdited) __syncthreads()"),
                                   {"memory-fences", "__threadfence"},
                                   {"pipelining", "__pipeline_wait_prior"}}) {
    EXPECT_THAT(BlamedText(EditedSample(name, nullptr, nullptr)["causes"].at(0)), HasSubstr(text));
  }
}

TEST(WaitingCauses, ThatShowInTheCodeAreOnlyLikelyWithoutClocks) {
  for (const char* name : {"memory-fences", "pipelining"}) {
    EXPECT_EQ(EditedSample(name, nullptr, nullptr)["causes"].at(0)["confidence"], "high");
    const Report cause = EditedSample(name, DropClocks, DropClocks)["causes"].at(0);
    EXPECT_EQ(cause["id"], name);
    EXPECT_EQ(cause["confidence"], "medium");
  }
}

TEST(WaitingCauses, ThatOnlyClocksShowAreNotGuessedWithoutThem) {
  for (const char* name : {"cache-misses", "load-imbalance"}) {
    const Report report = EditedSample(name, DropClocks, DropClocks);
    EXPECT_THAT(report["causes"], IsEmpty()) << name;
    EXPECT_THAT(report["unexplained_notes"].dump(),
                HasSubstr("not measured: cache misses, waits at barriers, imbalance"));
  }
}

TEST(WaitingCauses, AreVetoedIfTheirWaitDidNotGrowAndTheRestHasItsLine) {
  const Report report = EditedSample("pipelining", nullptr, Relabel(WAIT_COPY, WAIT_RUNNING));
  EXPECT_THAT(report["causes"], IsEmpty());
  EXPECT_THAT(report["unexplained_notes"].dump(), HasSubstr("time by line: waiting.cu:"));
}

TEST(WaitingCauses, DoNotRestOnTimedLaunchesThatWereNoSlower) {
  const auto quicken = [](Packet& packet) {
    WarpClocks& clocks = ClocksOf(packet);
    clocks.set_launch_ns(clocks.launch_ns() / 2);
    for (uint32_t& ns : *clocks.mutable_warp_duration_ns()) ns /= 2;
  };
  const Report report = EditedSample("cache-misses", nullptr, quicken);
  EXPECT_THAT(report["causes"], IsEmpty());
  EXPECT_THAT(report["unexplained_notes"].dump(), testing::Not(HasSubstr("(timed)")));
}

TEST(WaitingCauses, KeepTheirEvidenceBesideExactCounts) {
  const auto make_exact = [](Packet& packet) {
    ProbeCounts counts = packet.sampled_counts().estimate();
    for (auto* column : {counts.mutable_access_requests(), counts.mutable_access_threads(),
                         counts.mutable_access_spread()}) {
      column->Clear();
    }
    counts.clear_access_address();
    *packet.mutable_probe_counts() = counts;
  };
  const auto as_count_run = [](Packet& packet) {
    if (!packet.has_header()) return;
    packet.mutable_header()->set_run_id(packet.header().run_id() + 1);
    packet.mutable_header()->set_mode(MODE_COUNT);
  };
  for (const char* name : {"load-imbalance", "constant-memory"}) {
    const auto both = [&](const char* side) {
      return RecordedSample(name, side) +
             WithPackets(RecordedSample(name, side, make_exact), as_count_run);
    };
    const Report report = ReportOn({both("a"), both("b")});
    EXPECT_TRUE(report["kernels"][0]["b"]["instructions"].at("relative_error").is_null());
    EXPECT_THAT(Ids(report["causes"]), ElementsAre(name));
  }
}

TEST(WaitingCauses, AreFindingsOfOneBuildWhereTheWasteIsPlain) {
  for (const char* name : {"load-imbalance", "constant-memory"}) {
    const auto findings = [&](const char* side) {
      return Ids(ReportOn({RecordedSample(name, side)})["findings"]);
    };
    EXPECT_THAT(findings("b"), testing::Contains(name));
    EXPECT_THAT(findings("a"), testing::Not(testing::Contains(name)));
  }
}

TEST(WaitingCauses, IncludeATreeWithABarrierForEachHalvingFromTheCodeAlone) {
  const Report cause = Compare(MadeUpKernel{"ShuffleSum"}.Taking(100'000),
                               MadeUpKernel{"TreeSum"}.Taking(180'000))["causes"]
                           .at(0);
  EXPECT_EQ(cause["id"], "barriers");
  EXPECT_EQ(cause["facts"].at(0)["metric"], "barriers_per_warp");
  EXPECT_EQ(cause["facts"].at(0)["b"], 1 + 8);
  EXPECT_THAT(cause["advice"].get<std::string>(), HasSubstr("shuffles"));
}

TEST(WaitingCauses, TakeOneWarpReductionForATreesWorthOfShuffles) {
  const Report causes = Compare(MadeUpKernel{"ReduxSum"}.Taking(100'000),
                                MadeUpKernel{"TreeSum"}.Taking(180'000))["causes"];
  EXPECT_EQ(causes.at(0)["id"], "barriers");
  EXPECT_THAT(causes.at(0)["advice"].get<std::string>(), HasSubstr("shuffles"));
}

TEST(WaitingCauses, HaveClocksThatAreRefusedIfDamaged) {
  const auto error = [](const CountsEdit& edit) {
    return InvokeOn({RecordedSample("pipelining", "b", edit)}).err;
  };
  EXPECT_THAT(error([](Packet& packet) { ClocksOf(packet).add_cycles(1); }), HasSubstr("columns"));
  EXPECT_THAT(error([](Packet& packet) { ClocksOf(packet).set_address(0, 1 << 30); }),
              HasSubstr("outside the kernel's code"));
  EXPECT_THAT(error([](Packet& packet) { ClocksOf(packet).Clear(); }), HasSubstr("of no warps"));
}

}  // namespace
}  // namespace fpprobe::analyzer
