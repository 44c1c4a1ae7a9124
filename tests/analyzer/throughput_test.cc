// How near a kernel is to the GPU's limits. The code is real, and times and counts are made up.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/analyzer/reports.h"

namespace fpprobe::analyzer {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

constexpr double kMadeUpThreads = 8448.0 * 256;

// Its DRAM delivers 2 TB/s.
std::string OnGpuWithDram(const MadeUpKernel& kernel) {
  const auto add_dram = [](Packet& packet) {
    packet.mutable_device()->set_memory_clock_khz(2'000'000);
    packet.mutable_device()->set_memory_bus_bits(4000);
  };
  return MadeUpTrace(kernel).Edit(Packet::kDevice, add_dram).Bytes();
}

Report ThroughputIn(const std::string& trace) {
  return ReportOn({trace})["kernels"][0]["a"].at("throughput");
}

TEST(Throughput, IsOperationsOverTimeAgainstThePeak) {
  const std::string trace = OnGpuWithDram(MadeUpKernel{"Polynomial"}.Taking(250'000).Probed());
  const Report fp32 = ThroughputIn(trace)["fp32"];
  // Two multiply-adds a trip, and 128 of them a cycle on each of 132 SMs at 2 GHz.
  const double rate = kMadeUpThreads * 1000 * 4 / 250e-6;
  EXPECT_NEAR(fp32["per_second"], rate, rate / 1000);
  EXPECT_EQ(fp32["peak_per_second"], 2 * 128 * 132 * 2e9);
  EXPECT_EQ(ThroughputIn(trace)["fp64"]["share"], 0);
  EXPECT_THAT(InvokeOn({trace}).out, HasSubstr("FP32 34.6 TFLOP/s (51%)"));
}

TEST(Throughput, OfASampledLaunchIsOverThatLaunchsTime) {
  MadeUpKernel uneven =
      MadeUpKernel{"Polynomial"}.Taking(25'000).Probed({.sample = MadeUpSample()});
  uneven.launch_ns[1] = 250'000;
  EXPECT_NEAR(ThroughputIn(OnGpuWithDram(uneven))["fp32"]["share"], 0.51, 0.01);
  // The times are then those of a repeat that sampled nothing.
  const std::string plain = OnGpuWithDram(MadeUpKernel{"Polynomial"}.Taking(25'000));
  EXPECT_NEAR(ThroughputIn(plain + plain + OnGpuWithDram(uneven))["fp32"]["share"], 0.51, 0.01);
  // The counts are then the process's, and the times a test's that began after the sample.
  const auto mark = [](Packet& packet) {
    packet.mutable_test_mark()->set_name("late");
    packet.mutable_test_mark()->set_time_ns(1'000'300'000);
  };
  const Report suite =
      ReportOn({MadeUpTrace(uneven).Edit(Packet::kTestMark, mark).Bytes()}, {"--test", "late"});
  EXPECT_NEAR(suite["kernels"].at(0)["a"]["throughput"]["fp32"]["share"], 0.51, 0.01);
}

TEST(Throughput, BeyondAPeakIsUnknown) {
  const Report impossible =
      ThroughputIn(OnGpuWithDram(MadeUpKernel{"Polynomial"}.Taking(100'000).Probed()));
  EXPECT_EQ(impossible["fp32"].at("per_second"), nullptr);
  EXPECT_EQ(impossible["issue"].at("share"), nullptr);
  EXPECT_EQ(impossible.at("summary"), nullptr);
}

TEST(Throughput, NamesThePeakThatIsNearOrSaysThatNoneIs) {
  const auto taking = [](uint64_t ns) {
    return ThroughputIn(OnGpuWithDram(MadeUpKernel{"Coalesced"}.Taking(ns).Probed()));
  };
  const Report streaming = taking(5'000'000);
  EXPECT_NEAR(streaming["global_memory"]["share"], kMadeUpThreads * 1001 * 4 / 5e-3 / 2e12, 0.01);
  EXPECT_EQ(streaming["summary"], "near the peak of DRAM, unless caches serve it");
  EXPECT_EQ(taking(2'500'000)["summary"], "served by caches");
  EXPECT_EQ(taking(50'000'000)["summary"], "far from every peak");
}

TEST(Throughput, ThatIsUnknownIsNotZero) {
  EXPECT_EQ(ThroughputIn(OnGpuWithDram({})), nullptr);
  EXPECT_EQ(ThroughputIn(MadeUpTrace(MadeUpKernel{}.Probed()).InCountMode().Bytes()), nullptr);

  const Report without_dram = ThroughputIn(MadeUpTrace(MadeUpKernel{}.Probed()).Bytes());
  EXPECT_GT(without_dram["global_memory"]["per_second"], 0);
  EXPECT_EQ(without_dram["global_memory"].at("share"), nullptr);
  EXPECT_EQ(without_dram.at("summary"), nullptr);

  const std::string textured = OnGpuWithDram(MadeUpKernel{"Textured"}.Probed());
  EXPECT_EQ(ThroughputIn(textured)["global_memory"].at("per_second"), nullptr);
  EXPECT_THAT(InvokeOn({textured}).out,
              AllOf(HasSubstr("global memory unknown"), Not(HasSubstr("far from"))));
}

TEST(Throughput, OfGlobalMemoryIsUnknownWhereLoadsMayBeToSharedMemory) {
  const auto rate = [](const char* source) {
    const std::string trace = OnGpuWithDram(MadeUpKernel{source}.Probed());
    return ThroughputIn(trace)["global_memory"].at("per_second");
  };
  EXPECT_EQ(rate("RowsGeneric"), nullptr);
  EXPECT_GT(rate("RowsGlobal").get<double>(), 0);
}

TEST(Throughput, AProductThatLoadsEachOperandIsAFindingAndAGatherIsNot) {
  const auto findings = [](const char* source) {
    return ReportOn({OnGpuWithDram(MadeUpKernel{source}.Taking(700'000).Probed())})["findings"]
        .dump();
  };
  EXPECT_THAT(findings("PlainProduct"),
              AllOf(HasSubstr("little reuse of loaded data"),
                    HasSubstr("per 100 multiply-adds: 200; FP32 9% of the peak")));
  for (const char* source : {"IndexedRows", "Coalesced", "Polynomial"}) {
    EXPECT_THAT(findings(source), Not(HasSubstr("reuse"))) << source;
  }
}

}  // namespace
}  // namespace fpprobe::analyzer
