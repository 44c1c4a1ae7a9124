// Which kernels and processes of the two sides are paired, and whose a kernel is. Every time here
// is invented.
#include <absl/strings/str_cat.h>
#include <gmock/gmock.h>

#include <array>
#include <string>
#include <vector>

#include "analyzer/match/owner.h"
#include "tests/analyzer/made_up_program.h"

namespace fpprobe::analyzer {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::UnorderedElementsAre;

TEST(Matching, NamesSurviveWhatABuildChanges) {
  const std::vector<std::array<std::string, 2>> renamed = {
      {"_ZN36_GLOBAL__N__1a2b3c4d_4_a_cu_0badc0de4stepEPf",
       "_ZN36_GLOBAL__N__ffffeeee_4_a_cu_123456784stepEPf"},
      {"_Z4eachIZ4mainEUliE_EvT_", "_Z4eachIZ4mainEUliE0_EvT_"},
      {"_ZN3cub17CUB_200802_SM_9006reduceEv", "_ZN3cub17CUB_300001_SM_9006reduceEv"},
      {"triton_poi_fused_add_0", "triton_poi_fused_add_3"}};
  MadeUpProgram a;
  MadeUpProgram b;
  for (size_t i = 0; i < renamed.size(); ++i) {
    // In another order, so that their places don't help.
    const size_t j = renamed.size() - 1 - i;
    a.Launch({.name = renamed[i][0], .blocks = static_cast<uint32_t>(i + 1)});
    b.Launch({.name = renamed[j][1], .blocks = static_cast<uint32_t>(j + 1)});
  }
  const Report kernels = Compare(a, b)["kernels"];
  ASSERT_EQ(kernels.size(), renamed.size());
  for (const Report& kernel : kernels) {
    EXPECT_EQ(kernel["a"]["shapes"][0]["grid"], kernel["b"]["shapes"][0]["grid"]);
    EXPECT_EQ(kernel["swapped"], false);
  }
}

TEST(Matching, ProcessesPairDespitePathsAndPorts) {
  const auto process = [](std::initializer_list<const char*> command, const char* kernel,
                          int64_t ns) {
    MadeUpProgram program =
        MadeUpProgram()
            .Repeat(10, [&](MadeUpProgram& p) { p.Launch({.name = kernel, .ns = ns}); })
            .Wait();
    program.header().clear_command_line();
    for (const char* word : command) program.header().add_command_line(word);
    return program.Bytes();
  };
  const Report report = ReportOn({process({"/old build/fit", "--data=/old/in.bin"}, "x", kMilli) +
                                      process({"serve", "--port", "29500"}, "x", 2 * kMilli) +
                                      process({"./solver-v1"}, "y", 3 * kMilli),
                                  process({"/new/bin/fit", "--data=/new/in.bin"}, "x", kMilli) +
                                      process({"serve", "--port", "41017"}, "x", 2 * kMilli) +
                                      process({"./solver-v2"}, "y", 4 * kMilli)});
  EXPECT_EQ(report["kernels"].size(), 3);
  EXPECT_EQ(report["delta_ns"], 10 * kMilli);
}

TEST(Matching, VariantsUnderOneNamePairByTheirCode) {
  const MadeUpKernel other = MadeUpKernel{.source = "Divide"}.Taking(3 * kMilli);
  const Report report = Compare(MadeUpTrace().Run({}).Run(other), MadeUpTrace().Run(other).Run({}));
  ASSERT_EQ(report["kernels"].size(), 2);
  for (const Report& kernel : report["kernels"]) EXPECT_EQ(kernel["identical_code"], true);
}

TEST(Matching, ARenamedKernelIsFoundButAGuessIsMarked) {
  const auto confidence = [](const char* a, const char* b) {
    const MadeUpKernel slow = MadeUpKernel{.source = "Promoted", .name = b}.Taking(3 * kMilli);
    return Compare(MadeUpKernel{.name = a}, slow)["causes"].at(0)["confidence"];
  };
  EXPECT_EQ(confidence("_Z4stepIfEvPT_", "_Z4stepIdEvPT_"), "medium");
  EXPECT_EQ(confidence("one", "another"), "low");
}

TEST(Matching, ProcessesPairByLabel) {
  const auto labelled = [](const char* label, uint64_t ns) {
    const auto set = [&](Packet& packet) { packet.mutable_header()->set_label(label); };
    return MadeUpTrace(MadeUpKernel{}.Taking(ns)).Edit(Packet::kHeader, set).Bytes();
  };
  const Report report =
      ReportOn({labelled("x", kMilli) + labelled("y", 5 * kMilli),
                labelled("y", 5 * kMilli) + labelled("x", 2 * kMilli) + labelled("z", kMilli)});
  EXPECT_EQ(report["delta_ns"], 10 * kMilli);
  EXPECT_THAT(report["warnings"].dump(), HasSubstr("'z' ran only in b"));
}

struct KernelInTurn {
  const char* name;
  int launches = 10;
  int64_t us = 100;
};

// "old → new" for each kernel that is paired with one of another name.
std::vector<std::string> Successions(const std::vector<KernelInTurn>& a,
                                     const std::vector<KernelInTurn>& b) {
  const auto bytes = [](const std::vector<KernelInTurn>& kernels, uint32_t blocks) {
    MadeUpProgram program;
    for (const KernelInTurn& kernel : kernels) {
      program.Repeat(kernel.launches, [&](MadeUpProgram& p) {
        p.Launch({.name = kernel.name, .ns = kernel.us * kMicro, .blocks = blocks});
      });
    }
    return program.Bytes();
  };
  const Report report = ReportOn({bytes(a, 64), bytes(b, 4096)});
  std::vector<std::string> pairs;
  for (const Report& kernel : report["kernels"]) {
    if (kernel["a"].is_null() || kernel["b"].is_null()) continue;
    const std::string from = kernel["a"]["mangled_name"];
    const std::string to = kernel["b"]["mangled_name"];
    if (from != to) pairs.push_back(absl::StrCat(from, " → ", to));
  }
  return pairs;
}

TEST(Successors, AreFoundWhateverTheirGridsAndLaunchCounts) {
  EXPECT_THAT(Successions({{"fill", 1}, {"plain", 10}}, {{"fill", 1}, {"tiled", 25}}),
              ElementsAre("plain → tiled"));
  EXPECT_THAT(
      Successions({{"softmax_kernel1", 10}, {"rest", 90}}, {{"rest", 90}, {"softmax_kernel4", 10}}),
      ElementsAre("softmax_kernel1 → softmax_kernel4"));
  EXPECT_THAT(Successions({{"_Z6reduceILi2EEvPf", 30}}, {{"_Z6reduceILi6EEvPf", 20}}),
              ElementsAre("_Z6reduceILi2EEvPf → _Z6reduceILi6EEvPf"));
}

TEST(Successors, MayBringHelpersAndChangeTheirOrder) {
  EXPECT_THAT(Successions({{"sgemm_naive"}}, {{"pack", 10, 5}, {"sgemm_tiled", 10, 50}}),
              ElementsAre("sgemm_naive → sgemm_tiled"));
  EXPECT_THAT(Successions({{"blur_slow"}, {"scan_slow"}}, {{"scan_warp"}, {"blur_tile"}}),
              UnorderedElementsAre("blur_slow → blur_tile", "scan_slow → scan_warp"));
}

TEST(Successors, AreNotMadeUp) {
  // Their place is all that they share.
  EXPECT_THAT(Successions({{"solve", 50}, {"fill", 1}}, {{"solve", 50}, {"check", 20}}), IsEmpty());
  // One was split.
  EXPECT_THAT(Successions({{"scale_shift"}}, {{"scale"}, {"add", 10, 90}}), IsEmpty());
  // A library took over the work.
  EXPECT_THAT(Successions({{"product"}}, {{"nvjet_hsh_128x256"}, {"bias", 10, 9}}), IsEmpty());
  // Two libraries cut the work up differently.
  EXPECT_THAT(Successions({{"triton_poi_fused_add_0"}}, {{"_ZN2at6native4siluEv"}}), IsEmpty());
}

Kernel KernelFrom(const char* symbol, const std::vector<std::string>& files = {}) {
  Kernel kernel{.name = Demangle(symbol), .code = sass::KernelCode{.lines = {.files = files}}};
  if (!files.empty()) kernel.code->lines.positions.push_back({.file = 0, .line = 1});
  return kernel;
}

TEST(Owner, ALibraryIsKnownByItsNames) {
  for (const auto& [symbol, library] : std::vector<std::pair<const char*, const char*>>{
           {"nvjet_sm90_tst_128x64_64x8_1x2_h_bz_NTT", "cuBLAS"},
           {"sm90_xmma_fprop_implicit_gemm_bf16bf16", "cuDNN"},
           {"_ZN7cutlass7Kernel2I4gemmEEvv", "CUTLASS"},
           {"_ZN2at6native4siluEv", "PyTorch"},
           {"_Z4eachIN2at6native3addEEvv", "PyTorch"},
           {"triton_poi_fused_add_0", "torch.compile"},
           {"loop_add_fusion_2", "XLA"},
           {"ncclDevKernel_AllReduce", "NCCL"},
           {"_ZN3cub6reduceEv", "CUB"},
           {"cupy_multiply__float32", "CuPy"}}) {
    EXPECT_EQ(LibraryOf(KernelFrom(symbol)), library) << symbol;
    EXPECT_EQ(OwnerOf(KernelFrom(symbol)), Owner::kLibrary) << symbol;
  }
}

TEST(Owner, SourceFilesTellTheAuthorsKernels) {
  EXPECT_EQ(OwnerOf(KernelFrom("_Z5scaleIN3c104HalfEEvv")), Owner::kUser);
  EXPECT_EQ(OwnerOf(KernelFrom("_Z13winograd_convPf", {"/src/conv.cu"})), Owner::kUser);
  EXPECT_EQ(OwnerOf(KernelFrom("_ZN8__main__3addB2v1B8cw51cXTLE5ArrayIfE")), Owner::kNumba);
  const std::string packages = "/usr/lib/python3/site-packages/";
  EXPECT_EQ(OwnerOf(KernelFrom("triton_softmax",
                               {"/src/softmax.py", packages + "triton/language/standard.py"})),
            Owner::kTriton);
  EXPECT_EQ(LibraryOf(KernelFrom("rms_norm", {packages + "liger_kernel/ops/rms_norm.py"})),
            "liger_kernel");
}

}  // namespace
}  // namespace fpprobe::analyzer
