// What is recorded beside launches: host counters, the CPU's pace, call sites, clocks, ranges,
// migrations and samples.
#include <gmock/gmock.h>
#include <linux/perf_event.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <map>
#include <string>
#include <vector>

#include "inject/host/hardware_counters.h"
#include "inject/host/process.h"
#include "tests/inject/fake/events.h"
#include "tests/inject/recording.h"

namespace fpprobe::inject {
namespace {

using test::Quoted;
using testing::AllOf;
using testing::Each;
using testing::ElementsAre;
using testing::Gt;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Lt;
using testing::Not;
using testing::SizeIs;

using Evidence = RecordingTest;

TEST_F(Evidence, HostCountersDivideTheRunAroundItsGpuWork) {
  Record("", "burn 40 launch Straight burn 120 launch Straight wait - burn 80");
  std::map<Moment, double> cpu_ms;
  for (const HostCounters& reading : Read().host_counters) {
    const uint64_t ns = reading.user_cpu_ns() + reading.system_cpu_ns() - reading.tool_cpu_ns();
    cpu_ms[reading.moment()] = std::max(cpu_ms[reading.moment()], ns / 1e6);
    EXPECT_GT(reading.minor_page_faults(), 0U);
  }
  // The program burns CPU time, which a busy machine doesn't stretch.
  EXPECT_NEAR(cpu_ms.at(MOMENT_FIRST_WORK) - cpu_ms.at(MOMENT_STARTUP_ENDED), 40, 19);
  EXPECT_NEAR(cpu_ms.at(MOMENT_WORK_AWAITED) - cpu_ms.at(MOMENT_FIRST_WORK), 120, 19);
  EXPECT_NEAR(cpu_ms.at(MOMENT_EXIT) - cpu_ms.at(MOMENT_WORK_AWAITED), 80, 19);
}

TEST_F(Evidence, HardwareEventsAreThereOrUnknown) {
  const bool allowed = HardwareCounters().Read().instructions.has_value();
  Record("", "burn 5");
  const HostCounters last = Read().host_counters.back();
  EXPECT_EQ(last.has_instructions(), allowed);
  EXPECT_EQ(last.instructions() > 100'000, allowed);
}

// A software event, since virtual machines seldom have any other kind.
TEST(PerfEvent, CountsUntilTheHostTakesItsDescriptor) {
  const PerfEvent clock(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK, 0);
  if (!clock.Read()) GTEST_SKIP() << "perf_event_open is not allowed here";
  const uint64_t before = clock.Read().value();
  for (const uint64_t start = ThreadCpuNs(); ThreadCpuNs() - start < 2'000'000;) {
  }
  EXPECT_GE(clock.Read().value() - before, 1'000'000U);

  std::array<int, 2> ends{};
  ASSERT_EQ(pipe(ends.data()), 0);
  const std::string data(24, 'x');
  ASSERT_EQ(write(ends[1], data.data(), data.size()), 24);
  constexpr int kItsDescriptor = 700;
  dup2(ends[0], kItsDescriptor);
  EXPECT_EQ(clock.Read(), std::nullopt);
  for (const int descriptor : {ends[0], ends[1], kItsDescriptor}) close(descriptor);
}

// When each sample of the CPU's pace began. Also checks that the samples are whole.
std::vector<int64_t> PaceTimesOf(const Recording& recording) {
  std::vector<int64_t> times_ns;
  for (const HostPace& batch : recording.paces) {
    EXPECT_THAT(batch.chain_ns(), AllOf(SizeIs(batch.time_delta_ns_size()), Each(Gt(0U))));
    EXPECT_THAT(batch.wide_ns(), AllOf(SizeIs(batch.time_delta_ns_size()), Each(Gt(0U))));
    EXPECT_THAT(batch.time_delta_ns(), AllOf(Not(IsEmpty()), Each(Gt(0))));
    int64_t time_ns = 0;
    for (const int64_t delta_ns : batch.time_delta_ns()) times_ns.push_back(time_ns += delta_ns);
  }
  return times_ns;
}

TEST_F(Evidence, ThePaceIsSampledAfterLaunchesOnly) {
  Record("", "copy 64 burn 5 wait -");
  EXPECT_THAT(Read().paces, IsEmpty());
  // Each launch comes when a sample is due.
  Record("", "once Straight burn 5 once Straight burn 5 once Straight burn 5 wait -");
  const Recording recording = Read();
  EXPECT_THAT(PaceTimesOf(recording),
              AllOf(SizeIs(3), Each(Gt(recording.header.process_start_ns())),
                    Each(Lt(recording.end.time_ns()))));
}

TEST_F(Evidence, ManyLaunchesShareASampleOfThePace) {
  constexpr int64_t kLeastGapNs = 1'000'000;
  Record("", "threads 20000 burn 20 launch Straight");
  const Recording recording = Read();
  const std::vector<int64_t> times_ns = PaceTimesOf(recording);
  ASSERT_GE(times_ns.size(), 2U);
  for (size_t i = 1; i < times_ns.size(); ++i) {
    ASSERT_GE(times_ns[i] - times_ns[i - 1], kLeastGapNs) << "sample " << i;
  }
  // The gaps grow, so even a machine that took a minute over the launches would stay below this.
  EXPECT_LT(times_ns.size(), recording.launches.size() / 10);
}

TEST_F(Evidence, AWaitsCallSiteStartsInTheProgram) {
  Record("", "launch Straight wait - wait - wait -");
  const Recording recording = Read();
  uint64_t calls = 0;
  for (const CallSamples& samples : recording.call_samples) {
    for (int i = 0; i < samples.site_id_size(); ++i) {
      const CallSite& site = recording.call_sites.at(samples.site_id(i));
      if (recording.names.at(site.name_id()) != "cuCtxSynchronize") continue;
      calls += samples.weight_calls(i);
      EXPECT_GE(samples.weight_ns(i), 2'000'000U);
      const Frame& frame = site.frame(0);
      EXPECT_EQ(recording.names.at(frame.symbol_name_id()), "WaitForTheGpu");
      EXPECT_EQ(recording.names.at(frame.module_name_id()), recording.header.executable());
      EXPECT_EQ(recording.names.at(frame.build_id_name_id()), recording.header.build_id());
      EXPECT_THAT(test::OutputOf("printf %x " + std::to_string(frame.offset()) +
                                 " | addr2line -f -e " + Quoted(FPPROBE_FAKE_HOST)),
                  testing::StartsWith("WaitForTheGpu"));
    }
  }
  EXPECT_EQ(calls, 3U);
}

TEST_F(Evidence, ClocksComeFromNvmlWhereThereIsOne) {
  // The wait for a range to reach the file leaves time for a sample.
  const std::string steps = "launch Straight nvtx solver await registered";
  Record("LD_LIBRARY_PATH=" + Quoted(FPPROBE_FAKE_FOLDER), steps);
  const ClockSample sample = Read().clocks.at(0);
  EXPECT_EQ(sample.sm_clock_mhz(), fake::kSmClockMhz);
  EXPECT_EQ(sample.throttle_reasons(), fake::kThrottleReasons);
  EXPECT_FALSE(sample.has_memory_clock_mhz());
  EXPECT_THAT(Record("FPPROBE_QUIET=1", steps), IsEmpty());
  EXPECT_THAT(Read().clocks, IsEmpty());
}

// As "domain/name", in the order in which they ended.
std::vector<std::string> RangesOf(const Recording& recording) {
  std::vector<std::string> ranges;
  for (const Ranges& batch : recording.ranges) {
    for (int i = 0; i < batch.name_id_size(); ++i) {
      const uint32_t domain = batch.domain_name_id(i);
      ranges.push_back((domain != 0 ? recording.names.at(domain) : "") + "/" +
                       recording.names.at(batch.name_id(i)));
    }
  }
  return ranges;
}

TEST_F(Evidence, RangesNeedNoVariableOfTheirOwn) {
  Record("", "pop - push open push inner launch Straight pop - nvtx solver");
  EXPECT_THAT(RangesOf(Read()),
              ElementsAre("/inner", "solver/registered", "/na\u00efve \u2192 \U0001F600", "/open"));
}

TEST_F(Evidence, RangesThatBeginBeforeCudaNeedNvtxToKnowOfTheLibrary) {
  const std::string steps = "push early start - launch Straight pop -";
  for (const std::string variable : {"LD_PRELOAD=", "NVTX_INJECTION64_PATH="}) {
    Record(variable + Quoted(FPPROBE_LIBRARY), steps);
    EXPECT_THAT(RangesOf(Read()), ElementsAre("/early"));
    EXPECT_TRUE(Read().header.nvtx_from_start());
  }
  Record("", steps);
  EXPECT_THAT(RangesOf(Read()), IsEmpty());
  EXPECT_FALSE(Read().header.nvtx_from_start());
}

TEST_F(Evidence, AnotherNvtxToolKeepsItsPlace) {
  EXPECT_THAT(Record("FPPROBE_QUIET=1 NVTX_INJECTION64_PATH=" +
                         Quoted(FPPROBE_FAKE_FOLDER "/libfake_nvtx_tool.so"),
                     "push theirs"),
              ElementsAre("the other tool started"));
  const std::string linked = RecordingCommand("", Quoted(FPPROBE_FAKE_FOLDER "/fake_nvtx_host"));
  EXPECT_THAT(test::RunShell(linked, folder().path()).err, HasSubstr("the other tool started"));
}

TEST_F(Evidence, MigrationsAreTransfers) {
  Record("", "managed 8192");
  const Transfers transfers = Read().transfers.at(0);
  EXPECT_THAT(transfers.kind(),
              ElementsAre(TRANSFER_KIND_MIGRATION_TO_DEVICE, TRANSFER_KIND_MIGRATION_TO_HOST));
  EXPECT_THAT(transfers.bytes(), ElementsAre(8192, 8192));
}

TEST_F(Evidence, PcSamplesGoToTheirKernelsAndOtherModulesHaveNone) {
  const std::string steps = "launch Straight reset - launch Straight launch Inlining";
  Record("", steps);
  EXPECT_THAT(Read().pc_samples, IsEmpty());
  EXPECT_THAT(Record("FPPROBE_SAMPLING=1", steps), SizeIs(1));
  const Recording recording = Read();
  std::map<std::string, uint64_t> samples;
  for (const PcSamples& packet : recording.pc_samples) {
    const auto function =
        std::ranges::find(recording.functions, packet.function_id(), &Function::id);
    EXPECT_EQ(packet.period_cycles(), 1024U);
    EXPECT_THAT(packet.address(), testing::Each(fake::kSampledAddress));
    EXPECT_EQ(recording.names.at(packet.reason_name_id(0)), "barrier");
    for (const uint64_t count : packet.samples()) samples[function->name()] += count;
  }
  EXPECT_THAT(samples, ElementsAre(testing::Pair("Inlining", 3 * fake::kSamplesPerLaunch),
                                   testing::Pair("Straight", 6 * fake::kSamplesPerLaunch)));
  EXPECT_THAT(recording.losses, IsEmpty());
}

}  // namespace
}  // namespace fpprobe::inject
