// The causes in how the host gives the GPU its work, on made-up programs: waits, copies and calls.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>

#include "analyzer/model/call_kinds.h"
#include "tests/analyzer/run_causes.h"

namespace fpprobe::analyzer::run_causes {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::UnorderedElementsAre;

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

TEST(Synchronization, OfAGreenContextIsAWaitAndARecaptureIsNot) {
  EXPECT_EQ(TraitsOfCall("cudaExecutionCtxSynchronize").kind, CallKind::kWait);
  EXPECT_EQ(TraitsOfCall("cuStreamBeginRecaptureToGraph").kind, CallKind::kOther);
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

TEST(ApiCalls, APoolThatGivesItsMemoryBackTakesTheLongerWaits) {
  const auto steps = [](int64_t ns) {
    return Loop(100, [&](Steps& p) {
      p.Call("cudaMallocAsync", ns).Launch().Wait("cudaStreamSynchronize", ns);
    });
  };
  ExpectSoleCause(Compare(steps(5 * kMicro), steps(400 * kMicro)), "api-calls",
                  "cudaMemPoolAttrReleaseThreshold", "medium");
}

TEST(SideCauses, ThoseOfMuchSlowerStepsLeadInEveryFormat) {
  const std::string slow = Steps()
                               .Compute(900 * kMilli)
                               .Repeat(500,
                                       [](Steps& p) {
                                         PipelinedStep(p);
                                         p.Wait();
                                       })
                               .Bytes();
  const std::vector<std::string> sides = {Loop(500, PipelinedStep).Bytes(), slow};
  EXPECT_THAT(Ids(ReportOn(sides)["causes"]), ElementsAre("synchronization", "host-code"));
  for (const char* format : {"--format=text", "--format=markdown"}) {
    const std::string text = InvokeOn(sides, {format}).out;
    EXPECT_THAT(text, HasSubstr("slower host code"));
    EXPECT_LT(text.find("waiting for the GPU"), text.find("slower host code")) << text;
  }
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
}  // namespace fpprobe::analyzer::run_causes
