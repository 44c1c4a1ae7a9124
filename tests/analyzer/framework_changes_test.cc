// Causes and advice in a framework's terms, on made-up scripts. The kernels' names are made after
// the libraries' patterns.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "analyzer/report/wording/remedies.h"
#include "tests/analyzer/made_up_script.h"

namespace fpprobe::analyzer {
namespace {

using testing::HasSubstr;
using testing::Not;

constexpr const char* kHalfProduct = "nvjet_tst_64x64";
constexpr const char* kTf32Product = "sm90_xmma_gemm_f32f32_tf32f32_f32";
constexpr const char* kFloatProduct = "cutlass_80_simt_sgemm_64x64_align1";
constexpr const char* kFusedAttention = "pytorch_flash::flash_fwd_kernel";
constexpr const char* kSoftmax = "at::native::softmax";
constexpr const char* kNhwcConvolution = "sm90_xmma_fprop_bf16_nhwc";
constexpr const char* kToNhwc = "cudnn::nchwToNhwcKernel";

struct NetCall {
  int line = 0;  // Of Net.forward.
  std::string operation;
  std::string kernel;
  int64_t micros = 100;
  std::string through;  // A further frame.
};

// Its first line is the same in every test.
MadeUpScript Net(std::vector<NetCall> calls) {
  calls.insert(calls.begin(), {1, "embedding", "at::native::gather", 300});
  return Stepping([&](MadeUpScript& script) {
    for (const NetCall& call : calls) {
      MadeUpSite site{{"train.py 9 step", "net.py " + std::to_string(call.line) + " Net.forward"},
                      call.operation.empty() ? "" : "aten::" + call.operation};
      if (!call.through.empty()) site.stack.push_back(call.through);
      script.Run(site, call.kernel, call.micros);
    }
  });
}

// It is the first cause, and has the whole change.
void ExpectNetCause(const Report& report, const std::string& id, int line, const std::string& fix) {
  ASSERT_FALSE(report["causes"].empty());
  const Report& cause = report["causes"][0];
  EXPECT_EQ(cause["id"], id);
  EXPECT_EQ(cause["confidence"], "high");
  EXPECT_EQ(cause["callers"][0]["line"], line);
  EXPECT_THAT(cause["advice"], HasSubstr(fix));
  EXPECT_EQ(cause["delta_ns"], report["delta_ns"]);
}

void ExpectNoAdvice(const Report& report, const std::string& fix) {
  EXPECT_EQ(report["verdict"], "slower");
  for (const Report& cause : report["causes"]) EXPECT_THAT(cause["advice"], Not(HasSubstr(fix)));
}

const std::vector<NetCall> kFusedCall = {{5, "scaled_dot_product_attention", kFusedAttention}};
const std::vector<NetCall> kEagerCalls = {
    {5, "matmul", kHalfProduct}, {6, "softmax", kSoftmax, 300}, {7, "matmul", kHalfProduct}};

TEST(FrameworkChange, EagerAttention) {
  ExpectNetCause(Compare(Net(kFusedCall), Net(kEagerCalls)), "launch-count", 6,
                 "call F.scaled_dot_product_attention");
}

TEST(FrameworkChange, AttentionThatFellBackIsNotToldToCallWhatItCalls) {
  const std::string operation = "scaled_dot_product_attention";
  ExpectNetCause(
      Compare(Net(kFusedCall), Net({{5, operation, kHalfProduct}, {5, operation, kSoftmax}})),
      "launch-count", 5, "fell back");
}

TEST(FrameworkChange, ASoftmaxBesideFusedAttentionIsNoAttention) {
  ExpectNoAdvice(Compare(Net(kFusedCall), Net({kFusedCall[0], {6, "softmax", kSoftmax}})),
                 "dot_product");
}

constexpr const char* kInAdam = "@torch/optim/adam.py 7 Adam.step";
const NetCall kFusedStep = {20, "_fused_adam_", "at::native::multi_tensor_apply<FusedAdamMath>",
                            100, kInAdam};
const NetCall kForeachStep = {20, "_foreach_mul_", "at::native::multi_tensor_apply<Mul>", 100,
                              kInAdam};
const NetCall kSingleStep = {20, "mul_", "at::native::elementwise_mul", 100, kInAdam};

TEST(FrameworkChange, AnUnfusedOptimizer) {
  ExpectNetCause(Compare(Net({kFusedStep}), Net({kForeachStep, kForeachStep})), "launch-count", 20,
                 "pass fused=True");
  ExpectNetCause(Compare(Net({kForeachStep}), Net({kSingleStep, kSingleStep})), "launch-count", 20,
                 "drop foreach=False");
}

TEST(FrameworkChange, AnOptimizerThatNeverWasFusedIsNotBlamedForIt) {
  ExpectNoAdvice(Compare(Net({kForeachStep}), Net({kForeachStep, kForeachStep})), "fused=True");
}

TEST(FrameworkChange, TwoChangesOfOneIdStayApart) {
  std::vector<NetCall> slow = kEagerCalls;
  slow.insert(slow.end(), {kForeachStep, kForeachStep});
  const Report report = Compare(Net({kFusedCall[0], kFusedStep}), Net(slow));
  ASSERT_EQ(report["causes"].size(), 2);
  EXPECT_EQ(report["causes"][0]["delta_ns"], 8 * kMilli);
  EXPECT_EQ(report["causes"][1]["delta_ns"], 2 * kMilli);
  EXPECT_THAT(report["causes"][1]["advice"], HasSubstr("fused=True"));
}

const NetCall kCompiledCall = {4, "", "triton_poi_fused_mul_tanh_0", 100,
                               "/tmp/torchinductor_x/c.py 7 call"};

TEST(FrameworkChange, NoCompiler) {
  const MadeUpScript eager =
      Net({{5, "mul", "at::native::mul"}, {6, "tanh", "at::native::tanh", 200}});
  ExpectNetCause(Compare(Net({kCompiledCall}), eager), "launch-count", 6,
                 "compile this module or function with torch.compile");
  ExpectNoAdvice(
      Compare(Net({kCompiledCall}), Net({kCompiledCall, {6, "tanh", "at::native::tanh"}})),
      "compile this module");
}

TEST(FrameworkChange, Float32InPlaceOfSixteenBits) {
  const auto net = [](const char* product, const std::string& type, int64_t micros) {
    return Net({{5, "linear", product, micros},
                {6, "relu", "at::native::relu<" + type + ">", micros / 2}});
  };
  const MadeUpScript half = net(kHalfProduct, "c10::BFloat16", 100);
  const Report report = Compare(half, net(kFloatProduct, "float", 800));
  ExpectNetCause(report, "tensor-cores", 5, "torch.autocast");
  EXPECT_THAT(report["causes"][0]["advice"], HasSubstr("or allow TF32"));
  ExpectNoAdvice(Compare(half, net(kTf32Product, "float", 200)), "TF32");
}

TEST(FrameworkChange, NoTf32) {
  const Report report =
      Compare(Net({{5, "linear", kTf32Product}}), Net({{5, "linear", kFloatProduct, 600}}));
  ExpectNetCause(report, "tensor-cores", 5, "set_float32_matmul_precision");
  ExpectNoAdvice(report, "autocast");
  ExpectNoAdvice(
      Compare(Net({{5, "linear", "ampere_sgemm_64x64"}}), Net({{5, "linear", kFloatProduct, 600}})),
      "TF32");
}

TEST(FrameworkChange, NotChannelsLast) {
  const NetCall convolve = {5, "conv2d", kNhwcConvolution, 200};
  const NetCall convert = {5, "conv2d", kToNhwc};
  ExpectNetCause(Compare(Net({convolve, {6, "batch_norm", "at::native::batch_norm_channels_last"}}),
                         Net({convert, convolve, {6, "batch_norm", "cudnn::bn_fw_tr", 150}})),
                 "kernel-swapped", 5, "memory_format=torch.channels_last");
  ExpectNoAdvice(
      Compare(Net({convert, convolve}), Net({convert, {5, "conv2d", "cudnn::winograd", 600}})),
      "channels_last");
}

TEST(FrameworkChange, UnalignedSizes) {
  const auto net = [](const char* kernel, int64_t micros) {
    return Net({{5, "linear", kernel, micros}});
  };
  ExpectNetCause(Compare(net(kHalfProduct, 100), net("cutlass_75_tensorop_bf16_gemm_align1", 700)),
                 "kernel-swapped", 5, "pad the sizes of this product");
  ExpectNoAdvice(Compare(net(kHalfProduct, 100), net("cutlass_80_tensorop_bf16_gemm_align8", 700)),
                 "pad the sizes of this product");
  // Without tensor cores, every kernel of these is named so.
  ExpectNoAdvice(Compare(net("ampere_sgemm_64x64", 100), net(kFloatProduct, 700)),
                 "pad the sizes of this product");
}

TEST(FrameworkChange, ALostGraphIsToldAtTheUsersLine) {
  const auto script = [](bool as_graph) {
    return Stepping([=](MadeUpScript& s) {
      const MadeUpLaunch tiny{.name = "at::native::mul", .ns = 5 * kMicro};
      s.From({{{"train.py 9 step", "@zoo/net.py 5 Net.forward"}, "aten::mul"}});
      if (as_graph) s.LaunchGraph(tiny, 100);
      for (int i = 0; !as_graph && i < 100; ++i) s.Compute(20 * kMicro).Launch(tiny);
    });
  };
  const Report cause = Compare(script(true), script(false))["causes"][0];
  EXPECT_EQ(cause["id"], "launch-count");
  EXPECT_EQ(cause["source"][0], Report({{"file", "train.py"}, {"line", 9}}));
  EXPECT_THAT(cause["advice"], HasSubstr("torch.cuda.graph"));
}

TEST(FrameworkChange, AnOperatorWrittenOutInPieces) {
  const NetCall fused = {5, "rms_norm", "at::native::rms_norm"};
  const std::vector<NetCall> pieces = {{6, "pow", "at::native::pow"},
                                       {7, "mul", "at::native::mul"}};
  const Report cause = Compare(Net({fused}), Net(pieces))["causes"][0];
  EXPECT_EQ(cause["title"], "several kernels in place of rms_norm()");
  EXPECT_EQ(cause["confidence"], "medium");
  ExpectNoAdvice(Compare(Net({fused}), Net({fused, pieces[0], pieces[1]})), "fused operator");
}

TEST(FrameworkChange, ASlowKernelWithAHelperIsNoLostFusion) {
  ExpectNoAdvice(Compare(Net({{5, "", "whole"}}), Net({{6, "", "x", 900}, {7, "", "y", 10}})),
                 "merge");
}

TEST(FrameworkChange, UnsampledLaunchesCountWithTheRestOfTheirKernel) {
  const MadeUpScript fast = Stepping([](MadeUpScript& s) {
    s.Run({{"train.py 9 step", kInAdam}, "aten::_fused_adam_"}, kFusedStep.kernel, 100);
    s.From({}).Launch({.name = kFusedStep.kernel});
  });
  const MadeUpScript slow = Stepping([](MadeUpScript& s) {
    for (int i = 0; i < 5; ++i)
      s.Run({{"train.py 9 step", kInAdam}, "aten::mul_"}, kSingleStep.kernel, 100);
  });
  const Report report = Compare(fast, slow);
  ExpectNetCause(report, "launch-count", 9, "pass fused=True");
  EXPECT_EQ(report["callers"][1].at("function"), nullptr);
}

TEST(FrameworkChange, LaunchesThatKeepTheGpuIdleHaveTheSameCause) {
  const auto script = [](const NetCall& call, int launches) {
    return Stepping([&](MadeUpScript& s) {
      for (int i = 0; i < launches; ++i) {
        s.Compute(40 * kMicro);
        s.Run({{"train.py 20 step", kInAdam}, "aten::" + call.operation}, call.kernel,
              200 / launches);
      }
    });
  };
  const Report cause = Compare(script(kFusedStep, 5), script(kSingleStep, 100))["causes"][0];
  EXPECT_EQ(cause["title"], "an unfused optimizer");
  EXPECT_EQ(cause["callers"][0]["line"], 20);
}

TEST(FrameworkChange, TheUsersOwnKernelsAreForTheUserToMerge) {
  const Report report =
      Compare(Net({{5, "", "whole"}}), Net({{6, "", "x"}, {7, "", "y"}, {8, "", "z"}}));
  EXPECT_THAT(report["causes"][0]["advice"], HasSubstr("merge these kernels"));
}

TEST(FrameworkAdvice, FusionIsInEachFrameworksTerms) {
  for (const auto& [frame, fix] : {std::pair("@cupy/_math/misc.py 7 clip", "@cupy.fuse"),
                                   std::pair("@jax/_src/pjit.py 7 cache_miss", "jax.jit")}) {
    const MadeUpScript whole = Net({{5, "", "whole", 200, frame}});
    const MadeUpScript pieces = Net({{5, "", "cupy_x", 100, frame},
                                     {6, "", "cupy_y", 100, frame},
                                     {7, "", "cupy_z", 150, frame}});
    const Report cause = Compare(whole, pieces)["causes"][0];
    EXPECT_THAT(cause["advice"], HasSubstr(fix));
    EXPECT_THAT(cause["advice"], Not(HasSubstr("orch")));
  }
}

TEST(FrameworkAdvice, NoneForPyTorchsKernelsNamesACompilersFlag) {
  const Kernel kernel{.name = Demangle("unknown_kernel")};
  const auto first_outside_kernels = static_cast<size_t>(Remedy::kCompareArguments);
  for (size_t index = 0; index < static_cast<size_t>(Remedy::kCount); ++index) {
    const Audience audience{index < first_outside_kernels ? &kernel : nullptr, Framework::kPyTorch,
                            true};
    EXPECT_THAT(WordRemedies(std::array{static_cast<Remedy>(index)}, audience),
                Not(testing::ContainsRegex("nvcc|fast_math|-(ftz|prec|fmad|arch|maxrreg|G|D)")));
  }
}

}  // namespace
}  // namespace fpprobe::analyzer
