#include "analyzer/causes/framework/kernel_traits.h"

#include <re2/re2.h>

#include <algorithm>

#include "analyzer/match/kernel_names.h"
#include "analyzer/match/owner.h"

namespace fpprobe::analyzer {
namespace {

const RE2& SixteenBitType() {
  // cuBLAS's nvjet kernels begin with a letter for their inputs.
  static const RE2 kPattern(
      R"(Half|__half|(?i:bfloat16)|f(?:p|loat)?16|hgemm|nvjet_(?:sm\d+_)?[ht])");
  return kPattern;
}

ProductInputs InputsOfProduct(const KernelProfile& profile) {
  static const RE2 kTf32("tf32|tensorop_s1688(?:gemm|fprop|[dw]grad)");
  static const RE2 kFp32(R"(sgemm|scudnn|f32f32_f32f32|<float, )");
  if (profile.code) {
    const auto& by_type = profile.code->work().tallies.matrix_multiplications;
    const auto most =
        std::ranges::max_element(by_type, {}, [](const auto& entry) { return entry.second; });
    if (most != by_type.end()) {
      return most->first == sass::MatrixType::kSixteenBits ? ProductInputs::kSixteenBits
             : most->first == sass::MatrixType::kTf32      ? ProductInputs::kTf32
                                                           : ProductInputs::kOther;
    }
  }
  const std::string& name = profile.kernel().name.qualified;
  if (RE2::PartialMatch(name, SixteenBitType())) return ProductInputs::kSixteenBits;
  if (RE2::PartialMatch(name, kTf32)) return ProductInputs::kTf32;
  return RE2::PartialMatch(name, kFp32) ? ProductInputs::kFp32 : ProductInputs::kOther;
}

}  // namespace

KernelTraits TraitsOf(const KernelProfile& profile) {
  static const RE2 kFusedOptimizer("Fused(?:Adam|Sgd|Adagrad)");
  static const RE2 kMultiTensor("multi_tensor_apply");
  static const RE2 kFloat(R"(\bfloat\b|f32)");
  static const RE2 kConversion("n(?:chwToNhwc|hwcToNchw)");
  static const RE2 kByLayout("(?i)nchw|nhwc|channels_last|cudnn|batch_norm|pool|upsample");
  // In elements.
  static const RE2 kUnalignedHalves(R"(align[124](?:\D|$))");
  static const RE2 kUnalignedFloats(R"(align[12](?:\D|$))");
  const Kernel& kernel = profile.kernel();
  if (OwnerOf(kernel) != Owner::kLibrary) return {};
  const auto names = [&](const RE2& pattern) {
    return RE2::PartialMatch(kernel.name.qualified, pattern);
  };
  const std::string_view role = RoleNamedBy(kernel.name);
  KernelTraits traits{.is_of_library = true,
                      .is_fused_attention = role == kFusedAttentionRole,
                      .is_softmax = role == kSoftmaxRole,
                      .is_generated = LibraryOf(kernel) == "torch.compile",
                      .is_fused_optimizer = names(kFusedOptimizer),
                      .is_multi_tensor = names(kMultiTensor),
                      .is_convolution = role == kConvolutionRole,
                      .has_sixteen_bits = names(SixteenBitType()),
                      .has_floats = names(kFloat),
                      .converts_layout = names(kConversion)};
  traits.is_product = (traits.is_convolution || role == kMatrixProductRole) &&
                      FamilyOf(kernel.name) == Family::kMathLibrary;
  traits.follows_layout = traits.is_convolution || names(kByLayout);
  if (traits.is_product) traits.inputs = InputsOfProduct(profile);
  traits.has_sixteen_bits |= traits.inputs == ProductInputs::kSixteenBits;
  traits.has_floats |= traits.inputs > ProductInputs::kSixteenBits;
  traits.is_unaligned = (traits.inputs == ProductInputs::kSixteenBits && names(kUnalignedHalves)) ||
                        (traits.inputs == ProductInputs::kTf32 && names(kUnalignedFloats));
  return traits;
}

}  // namespace fpprobe::analyzer
