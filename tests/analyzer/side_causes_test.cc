// The causes outside the kernels' code, on made-up programs.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>

#include "tests/analyzer/made_up_program.h"

namespace fpprobe::analyzer {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::UnorderedElementsAre;
using Steps = MadeUpProgram;

constexpr uint64_t kMegabyte = 1 << 20;

Steps Loop(int trips, const std::function<void(Steps&)>& body) {
  return Steps().Repeat(trips, body).Wait();
}

// The host needs 64 µs to prepare a kernel of 100 µs, and so stays ahead.
void PipelinedStep(Steps& p) { p.Compute(60 * kMicro).Launch(); }

// It is the only cause, and leaves next to nothing unexplained.
void ExpectSoleCause(const Report& report, const std::string& id, const std::string& words,
                     const std::string& confidence = "high") {
  ASSERT_THAT(Ids(report["causes"]), ElementsAre(id)) << report["causes"].dump();
  const Report& cause = report["causes"][0];
  EXPECT_EQ(report["verdict"], "slower");
  EXPECT_EQ(cause["confidence"], confidence);
  EXPECT_THAT(cause.dump(), HasSubstr(words));
  EXPECT_GT(cause["delta_ns"].get<double>(), 0.95 * report["delta_ns"].get<double>());
}

TEST(Synchronization, TakesTheHostWorkThatItBringsIntoView) {
  ExpectSoleCause(Compare(Loop(500, PipelinedStep), Loop(500,
                                                         [](Steps& p) {
                                                           PipelinedStep(p);
                                                           p.Wait();
                                                         })),
                  "synchronization", "waits for its kernels 1 → 500 times");
}

TEST(Synchronization, AReadBackIsAWaitAndNotATransfer) {
  const Steps reading = Loop(500, [](Steps& p) {
    PipelinedStep(p);
    p.Copy(TRANSFER_KIND_DEVICE_TO_HOST, 4, 3 * kMicro);
  });
  ExpectSoleCause(Compare(Loop(500, PipelinedStep), reading), "synchronization", ".item()");
}

TEST(Synchronization, SpinningOnAQueryIsAWait) {
  const Steps polling = Loop(200, [](Steps& p) {
    PipelinedStep(p);
    p.Repeat(20, [](Steps& q) { q.Call("cudaStreamQuery", 5 * kMicro); });
  });
  ExpectSoleCause(Compare(Loop(200, PipelinedStep), polling), "synchronization", "cudaStreamQuery");
}

TEST(Synchronization, LeavesAddedHostWorkToHostCode) {
  const Report report = Compare(Loop(200, PipelinedStep),
                                Loop(200, [](Steps& p) { p.Compute(kMilli).Launch().Wait(); }));
  EXPECT_THAT(Ids(report["causes"]), ElementsAre("host-code", "synchronization"));
}

TEST(Synchronization, NamesLaunchBlocking) {
  Steps blocking = Loop(500, [](Steps& p) {
    PipelinedStep(p);
    p.Wait("cudaLaunchKernel");
  });
  Variable& variable = *blocking.header().add_environment();
  variable.set_name("CUDA_LAUNCH_BLOCKING");
  variable.set_value("1");
  ExpectSoleCause(Compare(Loop(500, PipelinedStep), blocking), "synchronization",
                  "CUDA_LAUNCH_BLOCKING");
}

TEST(Synchronization, KernelsThatTakeTurns) {
  const auto on_streams = [](uint32_t second, int64_t ns) {
    return Loop(50, [&](Steps& p) { p.Launch({.ns = ns}).Launch({.ns = ns, .stream = second}); });
  };
  // Alone, each is faster, which must not be told as a gain.
  ExpectSoleCause(Compare(on_streams(2, 1200 * kMicro), on_streams(1, kMilli)), "synchronization",
                  "2 → 1");
}

TEST(Synchronization, OtherKernelsAreNotCreditedWithHavingTheGpuToThemselves) {
  const auto pairs = [](const char* name, uint32_t second, int64_t ns) {
    return Loop(50, [&](Steps& p) {
      p.Launch({.name = name, .ns = ns}).Launch({.name = name, .ns = ns, .stream = second});
      p.Launch({.name = std::string(name) + "_edge", .ns = ns / 100});
    });
  };
  const Report report = Compare(pairs("tiled", 2, 1800 * kMicro), pairs("plain", 1, kMilli));
  ExpectSoleCause(report, "synchronization", "2 → 1");
  EXPECT_NEAR(report["causes"][0]["delta_ns"].get<double>(), report["delta_ns"].get<double>(),
              0.05 * report["delta_ns"].get<double>());
}

TEST(Synchronization, NamesTheVariableOrCallThatMakesStreamsTakeTurns) {
  // The host's pause stands for whatever holds the second stream back.
  const auto two_streams = [](int64_t pause_ns, const char* call = nullptr) {
    return Loop(50, [&](Steps& p) {
      p.Launch({.ns = kMilli}).Compute(pause_ns);
      if (call != nullptr) p.Call(call, kMicro);
      p.Launch({.ns = kMilli, .stream = 2}).Compute(kMilli - 10 * kMicro);
    });
  };
  const auto advice = [&](const Steps& slow) {
    const Report causes = Compare(two_streams(0), slow)["causes"];
    EXPECT_EQ(causes.at(0)["id"], "synchronization");
    return causes.at(0)["advice"].get<std::string>();
  };
  Steps one_connection = two_streams(kMilli);
  EXPECT_THAT(advice(one_connection), HasSubstr("dependent launch"));
  Variable& variable = *one_connection.header().add_environment();
  variable.set_name("CUDA_DEVICE_MAX_CONNECTIONS");
  variable.set_value("1");
  EXPECT_THAT(advice(one_connection), HasSubstr("raise CUDA_DEVICE_MAX_CONNECTIONS"));
  EXPECT_THAT(advice(two_streams(kMilli, "cudaMemset")), HasSubstr("call cudaMemsetAsync"));
  EXPECT_THAT(advice(two_streams(kMilli, "cudaMemsetAsync")), HasSubstr("dependent launch"));
}

TEST(Synchronization, CopiesThatNoLongerOverlap) {
  const auto copying_on = [](uint32_t stream) {
    return Loop(50, [&](Steps& p) {
      p.Launch({.ns = kMilli})
          .Copy(TRANSFER_KIND_HOST_TO_DEVICE, kMegabyte, 900 * kMicro, false, stream);
    });
  };
  ExpectSoleCause(Compare(copying_on(2), copying_on(0)), "synchronization", "copies that overlap");
}

TEST(Transfers, AreToldApart) {
  const auto uploading = [](int pieces, uint64_t bytes, int64_t ns, bool pageable) {
    return Loop(20, [&](Steps& p) {
      p.Repeat(pieces, [&](Steps& q) {
         q.Copy(TRANSFER_KIND_HOST_TO_DEVICE, bytes, ns, pageable);
       }).Launch();
    });
  };
  const Steps plain = uploading(1, 16 * kMegabyte, 400 * kMicro, false);
  ExpectSoleCause(Compare(plain, uploading(1, 16 * kMegabyte, 2 * kMilli, true)), "transfers",
                  "pageable");
  ExpectSoleCause(Compare(plain, uploading(1, 64 * kMegabyte, 1600 * kMicro, false)), "transfers",
                  "more data");
  ExpectSoleCause(Compare(plain, uploading(128, kMegabyte / 8, 10 * kMicro, false)), "transfers",
                  "smaller copies");
}

TEST(Transfers, TakeTheWaitsThatTheyCause) {
  const Steps downloading = Loop(200, [](Steps& p) {
    PipelinedStep(p);
    p.Copy(TRANSFER_KIND_DEVICE_TO_HOST, kMegabyte, 50 * kMicro);
  });
  ExpectSoleCause(Compare(Loop(200, PipelinedStep), downloading), "transfers", "more data");
}

TEST(Transfers, PageFaultsLengthenAKernel) {
  const Steps faulting =
      Loop(20, [](Steps& p) { p.Launch({.ns = 5 * kMilli}).Migrate(16 * kMegabyte); });
  ExpectSoleCause(Compare(Loop(20, [](Steps& p) { p.Launch(); }), faulting), "transfers",
                  "managed memory");
}

TEST(Transfers, AFirstLaunchThatFaultsIsNoStray) {
  const auto rest = [](Steps& p) { p.Launch(); };
  const Steps faulting =
      Steps().Launch({.ns = 20 * kMilli}).Migrate(64 * kMegabyte).Repeat(19, rest).Wait();
  ExpectSoleCause(Compare(Loop(20, rest), faulting), "transfers", "page faults on managed memory");
}

TEST(Transfers, WithinTheGpu) {
  const Steps copying = Loop(100, [](Steps& p) {
    p.Launch().Copy(TRANSFER_KIND_DEVICE_TO_DEVICE, 64 * kMegabyte, 50 * kMicro, false, 1);
  });
  ExpectSoleCause(Compare(Loop(100, [](Steps& p) { p.Launch(); }), copying), "transfers",
                  "within the GPU");
}

Steps AllocatingInTheLoop() {
  return Loop(100, [](Steps& p) {
    p.Call("cudaMalloc", 150 * kMicro);
    PipelinedStep(p);
    p.Wait("cudaFree", 200 * kMicro);
  });
}

TEST(ApiCalls, AllocationTakesTheWaitInFree) {
  ExpectSoleCause(Compare(Loop(100, PipelinedStep), AllocatingInTheLoop()), "api-calls",
                  "calls: cudaFree 0 → 100");
}

TEST(ApiCalls, ASiteWithoutItsBinaryIsToldByName) {
  Steps program = AllocatingInTheLoop();
  CallSite site;
  site.set_id(1);
  site.set_name_id(program.NameId("cudaFree"));
  site.add_frame()->set_symbol_name_id(program.NameId("_Z7ReleasePf"));
  *program.AddPacket().mutable_call_site() = site;
  CallSamples& samples = *program.AddPacket().mutable_call_samples();
  samples.add_site_id(1);
  samples.add_time_delta_ns(program.now_ns() - kMilli);
  samples.add_weight_ns(kMilli);
  ExpectSoleCause(Compare(Loop(100, PipelinedStep), program), "api-calls",
                  "called in Release(float*)");
  EXPECT_THAT(ReportOn({program.Bytes()})["findings"].dump(),
              HasSubstr("many slow calls to cudaFree"));
}

TEST(LaunchCount, FusionLost) {
  const Steps fused = Loop(
      100, [](Steps& p) { p.Compute(20 * kMicro).Launch({.name = "fused", .ns = 30 * kMicro}); });
  const Steps apart = Loop(1000, [](Steps& p) {
    for (const char* name : {"scale", "add"})
      p.Compute(20 * kMicro).Launch({.name = name, .ns = 4 * kMicro});
  });
  ExpectSoleCause(Compare(fused, apart), "launch-count", "fused 3.00 ms in a");
}

TEST(LaunchCount, TheSameKernelInPiecesIsNoFasterKernel) {
  const Steps whole = Loop(10, [](Steps& p) { p.Launch({.ns = kMilli}); });
  const Steps pieces = Loop(1000, [](Steps& p) { p.Launch({.ns = 14 * kMicro}); });
  ExpectSoleCause(Compare(whole, pieces), "launch-count", "more and smaller launches");
}

TEST(LaunchCount, GraphLost) {
  const Steps graph = Loop(50, [](Steps& p) { p.LaunchGraph({.ns = 3 * kMicro}, 40); });
  const Steps eager =
      Loop(2000, [](Steps& p) { p.Compute(15 * kMicro).Launch({.ns = 3 * kMicro}); });
  ExpectSoleCause(Compare(graph, eager), "launch-count", "not as a CUDA graph");
}

TEST(KernelSwapped, ALibrarysHelpersAndVersionsGoWithIt) {
  Steps before = Loop(50, [](Steps& p) { p.Launch({.name = "nvjet_hsh_128x256"}); });
  Steps after = Loop(50, [](Steps& p) {
    p.Launch({.name = "sm80_xmma_gemm_f16", .ns = 300 * kMicro})
        .Launch({.name = "splitKreduce_kernel"});
  });
  before.AddPacket().mutable_libraries()->add_path("/lib/libcublas.so.12");
  after.AddPacket().mutable_libraries()->add_path("/lib/libcublas.so.13");
  ExpectSoleCause(Compare(before, after), "kernel-swapped", "libcublas.so.12 → libcublas.so.13");
}

TEST(KernelSwapped, TakesTheLoadingOfItsKernels) {
  const auto running = [](const char* name, int64_t load_ns, int64_t ns) {
    return Steps()
        .Call("cuLibraryLoadData", load_ns)
        .Repeat(50, [&](Steps& p) { p.Launch({.name = name, .ns = ns}); })
        .Wait();
  };
  ExpectSoleCause(Compare(running("nvjet_tiled", kMilli, 100 * kMicro),
                          running("cutlass_generic", 90 * kMilli, 400 * kMicro)),
                  "kernel-swapped", "89.0 ms for loading");
}

TEST(Communication, ASlowerCollective) {
  const auto reducing = [](int64_t ns) {
    return Loop(
        50, [&](Steps& p) { p.Launch().Launch({.name = "ncclDevKernel_AllReduce", .ns = ns}); });
  };
  ExpectSoleCause(Compare(reducing(50 * kMicro), reducing(500 * kMicro)), "communication",
                  "2.50 ms → 25.0 ms");
}

TEST(HostCode, IsFoundBeforeBetweenAndAfter) {
  const auto program = [](int64_t before_ns, int64_t between_ns, int64_t after_ns) {
    return Steps()
        .Compute(before_ns)
        .Repeat(100, [&](Steps& p) { p.Compute(between_ns).Launch(); })
        .Wait()
        .Compute(after_ns);
  };
  const Steps base = program(20 * kMilli, 50 * kMicro, kMilli);
  ExpectSoleCause(Compare(base, program(200 * kMilli, 50 * kMicro, kMilli)), "host-code",
                  "before the first");
  ExpectSoleCause(Compare(base, program(20 * kMilli, 500 * kMicro, kMilli)), "host-code",
                  "between launches");
  ExpectSoleCause(Compare(base, program(20 * kMilli, 50 * kMicro, 150 * kMilli)), "host-code",
                  "after the last");
}

TEST(HostCode, IsNotBlamedForWorkThatWasHidden) {
  const auto step = [](Steps& p) { p.Compute(90 * kMilli).Launch({.ns = 100 * kMilli}); };
  const Report report = Compare(Loop(3, step), Loop(3, [&](Steps& p) {
                                  step(p);
                                  p.Wait();
                                }));
  EXPECT_EQ(report["verdict"], "slower");
  EXPECT_THAT(Ids(report["causes"]), testing::Not(testing::Contains("host-code")));
}

Steps CpuOnly(int64_t wall_ms, int64_t user_ms, int64_t system_ms, uint64_t faults,
              uint64_t preemptions) {
  Steps program = Steps().Compute(wall_ms * kMilli);
  HostCounters& counters = *program.AddPacket().mutable_host_counters();
  counters.set_user_cpu_ns(user_ms * kMilli);
  counters.set_system_cpu_ns(system_ms * kMilli);
  counters.set_minor_page_faults(faults);
  counters.set_involuntary_context_switches(preemptions);
  return program;
}

TEST(HostCode, CountersSayInWhatWay) {
  const Steps base = CpuOnly(1000, 990, 10, 500, 3);
  ExpectSoleCause(Compare(base, CpuOnly(1500, 1000, 500, 400'000, 3)), "host-code",
                  "page faults on the host");
  ExpectSoleCause(Compare(base, CpuOnly(1500, 990, 10, 500, 3)), "host-code", "waits or sleeps");
  const Report computing = Compare(base, CpuOnly(1500, 1490, 10, 2500, 3));
  ExpectSoleCause(computing, "host-code", "slower host code");
  EXPECT_THAT(computing["not_the_cause"].dump(), HasSubstr("page faults (500 → 2,500, too little"));
  ExpectSoleCause(Compare(base, CpuOnly(1500, 990, 10, 500, 300)), "environment",
                  "preemptions 3 → 300", "medium");
}

Steps AtClock(uint32_t mhz, int64_t ns, char code = 0) {
  Steps program = Loop(100, [&](Steps& p) { p.Launch({.ns = ns, .code = code}); });
  ClockSample& sample = *program.AddPacket().mutable_clock_sample();
  sample.set_time_ns(program.now_ns() - kMilli);
  sample.set_sm_clock_mhz(mhz);
  sample.set_throttle_reasons(mhz < 1900 ? 0x40 : 0);
  return program;
}

TEST(Environment, ALowerClockExplainsOnlyTheSameCodeAndOnlyItsShare) {
  const Steps base = AtClock(2000, kMilli);
  ExpectSoleCause(Compare(base, AtClock(1600, 1250 * kMicro)), "environment", "throttled by heat");
  EXPECT_TRUE(Compare(base, AtClock(1600, 1250 * kMicro, 1))["causes"].empty());
  const Report tripled = Compare(base, AtClock(1800, 3 * kMilli));
  EXPECT_GT(tripled["unexplained_ns"], 150 * kMilli);
}

TEST(Environment, AHostOnWhichEverythingIsSlower) {
  const auto at_pace = [](int64_t factor) {
    return Loop(1000, [&](Steps& p) {
      p.Compute(factor * 20 * kMicro).Launch({.ns = kMicro, .call_ns = factor * 4 * kMicro});
    });
  };
  ExpectSoleCause(Compare(at_pace(1), at_pace(3)), "environment", "whole host", "medium");
}

TEST(Environment, NeedsEvidenceBeyondTheSameCodeTakingLonger) {
  const auto steps = [](int64_t ns, int64_t queued_ns) {
    return Loop(20,
                [&](Steps& p) { p.Launch({.ns = ns}).Wait("cudaStreamSynchronize", queued_ns); });
  };
  const Steps base = steps(5 * kMilli, 5 * kMicro);
  const Report longer = Compare(base, steps(10 * kMilli, 5 * kMicro));
  EXPECT_EQ(longer["verdict"], "slower");
  EXPECT_TRUE(longer["causes"].empty());
  const Report queued = Compare(base, steps(10 * kMilli, 2 * kMilli));
  EXPECT_THAT(Ids(queued["causes"]),
              testing::AllOf(testing::Not(testing::IsEmpty()), testing::Each("environment")));
}

TEST(ApiCalls, APoolThatGivesItsMemoryBackTakesTheLongerWaits) {
  const auto steps = [](int64_t ns) {
    return Loop(100, [&](Steps& p) {
      p.Call("cudaMallocAsync", ns).Launch().Wait("cudaStreamSynchronize", ns);
    });
  };
  ExpectSoleCause(Compare(steps(5 * kMicro), steps(400 * kMicro)), "api-calls",
                  "cudaMemPoolAttrReleaseThreshold", "medium");
}

TEST(LaunchCount, AdvisesAGraphOnlyIfTheGpuIdles) {
  const Steps one = Loop(100, [](Steps& p) { p.Launch({.ns = kMilli}); });
  const Steps two =
      Loop(100, [](Steps& p) { p.Launch({.ns = kMilli}).Launch({.name = "cast", .ns = kMilli}); });
  const Report report = Compare(one, two);
  ExpectSoleCause(report, "launch-count", "added work");
  EXPECT_THAT(report["causes"][0]["advice"].dump(), testing::Not(HasSubstr("graph")));
}

TEST(LaunchCount, NamesAddedWorkByWhatItDoes) {
  const auto title = [](const char* added) {
    const Steps more = Loop(100, [&](Steps& p) { p.Launch().Launch({.name = added}); });
    return Compare(Loop(100, [](Steps& p) { p.Launch(); }), more)["causes"].at(0)["title"];
  };
  EXPECT_EQ(title("at::native::direct_copy_kernel"), "added work (copies and casts)");
  EXPECT_EQ(title("cub::DeviceRadixSortKernel"), "added work (sorting)");
  EXPECT_EQ(title("sort_of_blur"), "added work (sort_of_blur)");
}

TEST(LaunchCount, EagerAttentionNeedsAFusedKernelThatWentAndASoftmaxThatCame) {
  const auto running = [](const std::vector<std::string>& names) {
    return Loop(100, [&](Steps& p) {
      p.Launch();
      for (const std::string& name : names) p.Launch({.name = name});
    });
  };
  const Steps fused = running({"flash_fwd_kernel"});
  const Steps eager = running({"nvjet_tn", "at::native::softmax_forward", "nvjet_nn"});
  const Report causes = Compare(fused, eager)["causes"];
  EXPECT_THAT(Ids(causes), testing::Each("launch-count"));
  for (const Report& cause : causes) {
    EXPECT_EQ(cause["title"], "eager attention in place of a fused kernel");
    EXPECT_THAT(cause["evidence"].dump(), HasSubstr("fused attention 100 → 0, softmax 0 → 100"));
  }
  EXPECT_FALSE(causes.empty());
  const auto says_nothing_of_it = testing::Not(HasSubstr("eager"));
  EXPECT_THAT(Compare(running({}), eager)["causes"].dump(), says_nothing_of_it);
  EXPECT_THAT(Compare(fused, running({"nvjet_tn", "nvjet_nn"}))["causes"].dump(),
              says_nothing_of_it);
}

TEST(Environment, AnotherGpu) {
  Steps other = Loop(100, [](Steps& p) { p.Launch({.ns = 300 * kMicro}); });
  other.device().set_name("Smaller made-up GPU");
  const Report report = Compare(Loop(100, [](Steps& p) { p.Launch(); }), other);
  ExpectSoleCause(report, "environment", "another GPU");
  EXPECT_THAT(report["warnings"].dump(), HasSubstr("different GPUs"));
}

TEST(SideCauses, TwoAtOnceEachGetTheirOwn) {
  const Report report =
      Compare(Loop(200, PipelinedStep), Loop(200, [](Steps& p) {
                p.Call("cudaGetDeviceProperties", 400 * kMicro).Compute(460 * kMicro).Launch();
              }));
  ASSERT_THAT(Ids(report["causes"]), UnorderedElementsAre("api-calls", "host-code"));
  EXPECT_NEAR(report["causes"][0]["delta_ns"].get<double>() / report["delta_ns"].get<double>(), 0.5,
              0.1);
}

}  // namespace
}  // namespace fpprobe::analyzer
