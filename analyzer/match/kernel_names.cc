#include "analyzer/match/kernel_names.h"

#include <re2/re2.h>

#include <array>

namespace fpprobe::analyzer {

std::string StableName(const KernelName& name) {
  static const RE2 kPrivateScope(
      R"((?:\(anonymous namespace\)|\b(?:_GLOBAL__N_|_INTERNAL_|_NV_ANON_NAMESPACE)\w*|)"
      R"(\b(?:CUB|THRUST|_V)_\d+\w*|\b__\d+)::)");
  static const RE2 kLambdaNumber(R"(#\d+\}|\$_\d+)");
  // An extended lambda's tag ends in its number within the enclosing function.
  static const RE2 kLambdaTag(R"((__nv_\w*dl_\w*tag<.*?), \d+u>)");
  static const RE2 kGeneratedNumber(R"(^(triton_\w+|\w*fusion\w*?)[_.]\d+$)");
  std::string text = name.full;
  RE2::GlobalReplace(&text, kPrivateScope, "");
  RE2::GlobalReplace(&text, kLambdaNumber, "}");
  RE2::GlobalReplace(&text, kLambdaTag, R"(\1>)");
  RE2::Replace(&text, kGeneratedNumber, R"(\1)");
  return text;
}

std::string NameWithoutTypes(const KernelName& name) {
  static const RE2 kTypeOrNumber(
      R"(\b(?:float\d?|double\d?|__half2?|__nv_bfloat162?|c10::(?:Half|BFloat16)|\d+[ul]*)\b)"
      R"(|float(?:16|32|64))");
  std::string text = StableName(name);
  RE2::GlobalReplace(&text, kTypeOrNumber, "T");
  return text;
}

const Library* LibraryNamedBy(const KernelName& name) {
  struct Signature {
    Library library;
    RE2 bare_name;
  };
  using enum Family;
  // The first that fits. The math libraries borrow kernels from each other.
  static const std::array<Signature, 18> kSignatures = {{
      {{"PyTorch", kFramework},
       R"(^(?:at|c10|at_cuda_detail)::|^\(anonymous namespace\)::softmax_warp_)"},
      {{"torch.compile", kFramework}, R"(^triton_(?:(?:poi|per|red|tem|for|spl|unk)_|$))"},
      {{"NCCL", kCommunication}, "(?i)^(?:nccl|msccl)"},
      {{"NVSHMEM", kCommunication}, "(?i)^nvshmem"},
      {{"vLLM", kCommunication}, "cross_device_reduce"},
      {{"cuDNN", kMathLibrary},
       R"(cudnn|winograd|implicit_convolve|n(?:chwToNhwc|hwcToNchw)|^[dw]grad(?:2d)?_|)"
       R"(xmma_(?:fprop|[dw]grad))"},
      {{"cuSPARSE", kMathLibrary}, "cusparse"},
      {{"cuSOLVER", kMathLibrary}, "cusolver"},
      {{"cuBLAS", kMathLibrary},
       R"(cublas|xmma|nvjet|^(?:sm\d+|ampere|hopper|turing|volta|maxwell)_|^gemmSN_|^gemm[kN]\d|)"
       R"(^gemv(?:2[NT]|x|NSP)_?|^internal::gemvx|splitKreduce)"},
      {{"CUTLASS", kMathLibrary}, "cutlass|fmha"},
      {{"FlashAttention", kMathLibrary}, "flash_[fb]wd"},
      {{"MAGMA", kMathLibrary}, "magma_"},
      {{"cuFFT", kMathLibrary}, "^(?:regular|vector|composite_2way|multi_bluestein)_fft"},
      {{"CUB", kFramework}, "^cub::"},
      {{"Thrust", kFramework}, "^thrust::"},
      {{"Eigen", kFramework}, "^Eigen::"},
      {{"CuPy", kFramework}, "^cupyx?_"},
      {{"XLA", kFramework}, R"(^(?:(?:loop|input|gemm)_\w*)?fusion(?:_dot\w*|[_.]\d+)?$)"},
  }};
  for (const Signature& signature : kSignatures) {
    if (RE2::PartialMatch(name.bare, signature.bare_name)) return &signature.library;
  }
  // PyTorch keeps some templates outside its namespaces, but not the operations that they are
  // given.
  return name.qualified.find("at::native::") == std::string::npos ? nullptr
                                                                  : &kSignatures[0].library;
}

Family FamilyOf(const KernelName& name) {
  const Library* library = LibraryNamedBy(name);
  return library == nullptr ? Family::kOwn : library->family;
}

std::string_view RoleNamedBy(const KernelName& name) {
  struct Role {
    std::string_view title;
    RE2 pattern;
  };
  // The first that fits. A fused kernel is named after all that it does.
  static const std::array<Role, 11> kRoles = {{
      {kFusedAttentionRole, "flash_|fmha|_sdpa_"},
      {kSoftmaxRole, "(?i)softmax"},
      {kConvolutionRole, "(?i)conv(?:olve|[123]d|_)|winograd|fprop|[dw]grad"},
      {kMatrixProductRole, "(?i)gemm|gemv|nvjet"},
      {"normalisation", "(?i)(?:layer|batch|group|rms)_?norm|bn_[fb]w"},
      {"sorting", "(?i)sort"},
      {"reductions", "(?i)reduce"},
      {"copies and casts", "(?i)copy|nchwToNhwc|nhwcToNchw"},
      {"fills", "FillFunctor"},
      {"indexing", "(?i)index_|indexSelect|gather|scatter"},
      {"element-wise arithmetic", "elementwise|^triton_poi_"},
  }};
  const Family family = FamilyOf(name);
  if (family == Family::kOwn || family == Family::kCommunication) return "";
  for (const Role& role : kRoles) {
    if (RE2::PartialMatch(name.qualified, role.pattern)) return role.title;
  }
  return "";
}

}  // namespace fpprobe::analyzer
