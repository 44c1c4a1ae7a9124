// The causes in which kernels are launched and how often, on made-up programs.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>

#include "tests/analyzer/run_causes.h"

namespace fpprobe::analyzer::run_causes {
namespace {

using testing::HasSubstr;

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

}  // namespace
}  // namespace fpprobe::analyzer::run_causes
