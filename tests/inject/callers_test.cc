// Who launched a kernel: in C++, in each CPython, and under PyTorch.
#include <cuda.h>
#include <gmock/gmock.h>

#include <cstdlib>
#include <filesystem>
#include <sstream>

#include "inject/callers/origin_policy.h"
#include "inject/callers/origin_table.h"
#include "inject/callers/torch_names.h"
#include "tests/inject/recording.h"

namespace fpprobe::inject {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

const CallSite& SiteOf(const Recording& recording, uint32_t origin) {
  const auto found = recording.origin_sites.find(origin);
  if (found == recording.origin_sites.end()) throw std::runtime_error("the origin has no sample");
  return found->second;
}

std::vector<std::string> NamesOf(const Recording& recording, const auto& ids) {
  std::vector<std::string> names;
  for (const uint32_t id : ids) names.push_back(recording.names.at(id));
  return names;
}

// With the functions that were inlined.
std::string FunctionsAt(const CallSite& site) {
  return test::OutputOf("printf %x " + std::to_string(site.frame(0).offset()) +
                        " | addr2line -fiC -e " + test::Quoted(FPPROBE_FAKE_HOST));
}

using Callers = RecordingTest;

TEST_F(Callers, ALaunchHasItsSiteAndRanges) {
  Record("NVTX_INJECTION64_PATH=" + test::Quoted(FPPROBE_LIBRARY),
         "push outer push inner deep Straight pop - pop - long Inlining copy 64");
  const Recording recording = Read();
  const CallSite& first = SiteOf(recording, recording.launches.at(0).origin);
  EXPECT_THAT(FunctionsAt(first), HasSubstr("LaunchAlongZ"));
  EXPECT_THAT(NamesOf(recording, first.range_name_id()), ElementsAre("outer", "inner"));
  EXPECT_THAT(first.python_frame(), IsEmpty());
  const CallSite& second = SiteOf(recording, recording.launches.at(1).origin);
  EXPECT_NE(second.frame(0).offset(), first.frame(0).offset());
  EXPECT_THAT(second.range_name_id(), IsEmpty());
  const CallSite& copy = SiteOf(recording, recording.transfers.at(0).origin_id(0));
  EXPECT_EQ(recording.names.at(copy.name_id()), "cuMemcpyHtoD");
}

TEST_F(Callers, AKernelInAGraphHasTheCallThatAddedIt) {
  Record("", "instantiate '5 6' wait - graph - graph -");
  const Recording recording = Read();
  ASSERT_EQ(recording.launches.size(), 4U);
  for (const Recording::Launch& launch : recording.launches) {
    const CallSite& site = SiteOf(recording, launch.origin);
    EXPECT_EQ(recording.names.at(site.name_id()), "cuGraphAddKernelNode");
    EXPECT_THAT(FunctionsAt(site), HasSubstr("InstantiateGraph"));
  }
}

TEST_F(Callers, FewSamplesCoverALongRunAndItsUntracedLaunches) {
  Record("FAKE_LAUNCH_NS=3000", "until-off 2 quick 20000");
  const Recording recording = Read();
  ASSERT_THAT(recording.untraced_launches, testing::Not(IsEmpty()));
  for (const Recording::Launch& launch : recording.untraced_launches) {
    ASSERT_TRUE(recording.origin_sites.contains(launch.origin));
  }
  EXPECT_LT(recording.origin_sites.size(), 100U);
}

TEST_F(Callers, OnlyAnEventThatCanBeTimedEndsTheWarmUp) {
  for (const unsigned flags : {CU_EVENT_DEFAULT, CU_EVENT_DISABLE_TIMING}) {
    const std::string file = std::to_string(flags) + ".pb";
    Record("FAKE_LAUNCH_NS=1000 FPPROBE_OUTPUT=" + file,
           "once Straight event " + std::to_string(flags) + " long Straight");
    const Recording recording = Read(file);
    EXPECT_EQ(recording.origin_sites.contains(recording.launches.at(1).origin),
              flags == CU_EVENT_DISABLE_TIMING);
  }
}

TEST_F(Callers, CanBeSwitchedOff) {
  Record("FPPROBE_CALLERS=0", "launch Straight wait - wait -");
  const Recording recording = Read();
  EXPECT_THAT(recording.call_sites, IsEmpty());
  EXPECT_EQ(recording.launches.at(0).origin, 0U);
}

TEST(OriginPolicy, ATimedLaunchAfterAWarmUpIsLeftAlone) {
  OriginPolicy policy;
  EXPECT_TRUE(policy.IsDue({.launches = 1, .in_a_row = 1, .loads_kernel = true}));
  EXPECT_TRUE(policy.IsDue({.launches = 1, .in_a_row = 2}));
  policy.NoteTimingMark();
  for (uint32_t launches = 1; launches < 32; ++launches) {
    EXPECT_FALSE(policy.IsDue({.now_ns = 1'000'000'000, .launches = launches, .in_a_row = 5}));
  }
  EXPECT_TRUE(policy.IsDue({.launches = 1, .in_a_row = 1, .builds_graph = true}));
}

TEST(OriginPolicy, AKernelThatAlwaysSeemsNewIsNotAlwaysSampled) {
  OriginPolicy policy;
  EXPECT_TRUE(policy.IsDue({.launches = 1, .loads_kernel = true}));
  EXPECT_FALSE(policy.IsDue({.launches = 2, .next_sample = 3, .loads_kernel = true}));
}

TEST(OriginPolicy, EverNewOriginsTakeABoundedShareOfTheTime) {
  constexpr uint64_t kSampleNs = 200'000;
  for (const auto& [launches, share] : {std::pair(2U, 0.0154), {100U, 0.005}}) {
    OriginPolicy policy;
    uint64_t now_ns = 0;
    uint64_t sampling_ns = 0;
    for (uint32_t launch = 0; launch < 1'000'000; ++launch, now_ns += 5000) {
      if (!policy.IsDue({.now_ns = now_ns, .launches = launches, .in_a_row = launch})) continue;
      policy.NoteSample(now_ns, now_ns + kSampleNs);
      now_ns += kSampleNs;
      sampling_ns += kSampleNs;
    }
    EXPECT_NEAR(static_cast<double>(sampling_ns) / now_ns, share, 0.0001);
  }
}

TEST(OriginTable, KeepsFrequentOriginsAmongEverNewOnes) {
  constexpr uint64_t kMixer = 0x9e3779b97f4a7c15;
  OriginTable table;
  OriginTable::Origin* frequent = table.Find(kMixer);
  const uint32_t id = frequent->id();
  frequent->launches = 100;
  for (uint64_t key = 2; key < 200'000; ++key) {
    OriginTable::Origin* rare = table.Find(key * kMixer);
    ASSERT_EQ(rare->id(), key);
    rare->launches = 1;
  }
  EXPECT_EQ(table.Find(kMixer)->id(), id);
}

TEST(TorchNames, AreThoseThatUsersKnow) {
  EXPECT_EQ(OperatorOfSymbol("_ZN2at4_ops11add__Tensor4callERNS_6TensorE"), "aten::add_");
  EXPECT_EQ(OperatorOfSymbol("_ZN2at4_ops15sum_dim_IntList4callEv"), "aten::sum");
  EXPECT_EQ(OperatorOfSymbol("_ZN2at4_ops15to_dtype_layout10redispatchEv"), "aten::to");
  EXPECT_EQ(OperatorOfSymbol("_ZN2at4_ops13_fused_adamw_4callEv"), "aten::_fused_adamw_");
  EXPECT_EQ(OperatorOfSymbol("_ZN2at6native3mulEv"), "");
  EXPECT_EQ(BackwardStepOfType("N5torch8autograd9generated12MulBackward0E"), "MulBackward0");
  EXPECT_EQ(BackwardStepOfType("N5torch8autograd7CppNodeI4MineEE"), "CppNode");
  EXPECT_TRUE(IsBackwardOf("LogSoftmaxBackward0", "aten::_log_softmax"));
  EXPECT_TRUE(IsBackwardOf("NllLossBackward0", "aten::nll_loss_forward"));
  EXPECT_FALSE(IsBackwardOf("AddBackward0", "aten::addmm"));
}

// scripts/fetch-python installs these. Python's own account of its stack is the oracle.
class PythonCallers : public RecordingTest, public testing::WithParamInterface<std::string> {
 protected:
  static std::string Python() {
    return FPPROBE_SOURCE_DIR "/.tools/python-" + GetParam() + "/bin/python3";
  }

  void SetUp() override {
    if (std::getenv("CI") == nullptr && !std::filesystem::exists(Python())) {
      GTEST_SKIP() << "scripts/fetch-python installs " << Python();
    }
  }

  // The stacks that the scene printed, by name.
  std::map<std::string, std::string> Play(const std::string& scene,
                                          const std::string& variables = "") {
    const test::ShellResult result = test::RunShell(
        "timeout 120 " + RecordingCommand("FPPROBE_QUIET=1 " + variables,
                                          test::Quoted(Python()) + " -W ignore " +
                                              test::Quoted(FPPROBE_SOURCE_DIR
                                                           "/tests/inject/fake/python_host.py") +
                                              " " + test::Quoted(FPPROBE_FAKE_CUDA) + " " +
                                              test::Quoted(FPPROBE_TEST_CUBIN) + " " + scene),
        folder().path());
    EXPECT_EQ(result.status, 0) << result.err;
    std::map<std::string, std::string> stacks;
    std::istringstream lines(result.out);
    for (std::string name; lines >> name;) std::getline(lines, stacks[name]);
    return stacks;
  }
};

std::string TextOfStack(const Recording& recording, const auto& frames) {
  std::string text;
  for (const fpprobe::PythonFrame& frame : frames) {
    text += " " + recording.names.at(frame.file_name_id()) + ":" + std::to_string(frame.line()) +
            ":" + recording.names.at(frame.function_name_id());
  }
  return text;
}

TEST_P(PythonCallers, AreWhatPythonItselfSees) {
  const std::map<std::string, std::string> stacks = Play("shapes");
  const Recording recording = Read();
  ASSERT_EQ(recording.launches.size(), 10U);
  for (const Recording::Launch& launch : recording.launches) {
    EXPECT_EQ(TextOfStack(recording, SiteOf(recording, launch.origin).python_frame()),
              stacks.at(launch.kernel));
  }
  std::vector<std::string> waits;
  for (const auto& [id, site] : recording.call_sites) {
    if (recording.names.at(site.name_id()) != "cuCtxSynchronize") continue;
    waits.push_back(TextOfStack(recording, site.python_frame()));
  }
  EXPECT_THAT(waits, Contains(stacks.at("cuCtxSynchronize")));
}

TEST_P(PythonCallers, SurviveAForkAndAShutdownUnderDaemonThreads) {
  for (int run = 0; run < 3; ++run) {
    Play("shutdown", "FPPROBE_OUTPUT=" + std::to_string(run) + ".pb");
    const Recording recording = Read(std::to_string(run) + ".pb");
    EXPECT_TRUE(recording.ended);
    EXPECT_GT(SiteOf(recording, recording.launches.at(0).origin).python_frame_size(), 200);
  }
}

INSTANTIATE_TEST_SUITE_P(Each, PythonCallers,
                         testing::Values("3.10", "3.11", "3.12", "3.13", "3.14"));

using UnknownPythonCallers = PythonCallers;

TEST_P(UnknownPythonCallers, HaveNoStack) {
  Play("shapes");
  const Recording recording = Read();
  ASSERT_EQ(recording.launches.size(), 10U);
  ASSERT_THAT(recording.call_sites, testing::Not(IsEmpty()));
  for (const auto& [id, site] : recording.call_sites) EXPECT_THAT(site.python_frame(), IsEmpty());
}

INSTANTIATE_TEST_SUITE_P(FreeThreaded, UnknownPythonCallers, testing::Values("3.14t"));

using TorchCallers = PythonCallers;

TEST_P(TorchCallers, HaveOperatorsAndForwardLines) {
  const std::map<std::string, std::string> stacks =
      Play("training", "LD_PRELOAD=" + test::Quoted(FPPROBE_FAKE_FOLDER "/libfake_blas.so"));
  const Recording recording = Read();
  ASSERT_EQ(recording.launches.size(), 4U);
  const auto site = [&](int launch) {
    return SiteOf(recording, recording.launches[launch].origin);
  };
  EXPECT_EQ(TextOfStack(recording, site(0).python_frame()), stacks.at("first"));
  EXPECT_THAT(NamesOf(recording, site(0).operator_name_id()),
              ElementsAre("aten::linear", "aten::addmm"));
  EXPECT_FALSE(site(0).has_backward_name_id());
  EXPECT_THAT(NamesOf(recording, site(1).operator_name_id()), Contains("aten::mm"));
  EXPECT_EQ(recording.names.at(site(2).backward_name_id()), "MmBackward0");
  EXPECT_EQ(TextOfStack(recording, site(2).forward_frame()), stacks.at("second"));
  EXPECT_EQ(recording.names.at(site(3).backward_name_id()), "AddmmBackward0");
  EXPECT_EQ(TextOfStack(recording, site(3).forward_frame()), stacks.at("first"));
}

INSTANTIATE_TEST_SUITE_P(Each, TorchCallers, testing::Values("3.11", "3.13"));

}  // namespace
}  // namespace fpprobe::inject
