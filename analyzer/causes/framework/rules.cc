#include "analyzer/causes/framework/rules.h"

#include <algorithm>
#include <array>
#include <functional>
#include <map>
#include <tuple>

#include "analyzer/match/kernel_names.h"

namespace fpprobe::analyzer {
namespace {

using Test = CalledKernels::Test;
using Diagnosed = std::optional<FrameworkCause>;

Fact LaunchesFact(const Meeting& all, const Test& test = CalledKernels::Any,
                  std::string_view subject = "") {
  return {Metric::kLaunches,
          {all.fast.Launches(test), all.slow.Launches(test)},
          Grounds::kRecorded,
          std::string(subject)};
}

// Null if there is no product among them.
const CalledKernel* LongestProduct(const CalledKernels& kernels, const Test& test) {
  const auto ns = [&](const CalledKernel& kernel) {
    return kernel.is_product && test(kernel) ? kernel.ns : 0;
  };
  const auto longest = std::ranges::max_element(kernels, {}, ns);
  return longest != kernels.end() && ns(*longest) > 0 ? &*longest : nullptr;
}

// torch.compile

bool IsCompiledWork(const CalledKernel& kernel) {
  return kernel.is_generated || kernel.path->is_compiled;
}

bool ShowsEagerMode(const Meeting& here, const Tuning& tuning) {
  return tuning.FarMore(here.fast.Launches(IsCompiledWork), here.slow.Launches(IsCompiledWork));
}

Diagnosed DiagnoseEagerMode(const Meeting& all, const Tuning&) {
  const auto is_eager = [](const CalledKernel& kernel) { return kernel.path->in_operator; };
  if (all.slow.Launches(is_eager) <= all.fast.Launches()) return std::nullopt;
  // Compiled code calls the same libraries for these, though from no line of the model.
  const auto is_fusible = [](const CalledKernel& kernel) {
    return !kernel.is_product && !kernel.is_fused_attention;
  };
  return FrameworkCause{CauseId::kLaunchCount,
                        {Symptom::kNotCompiled,
                         {LaunchesFact(all), LaunchesFact(all, IsCompiledWork, "compiled")},
                         {Remedy::kCompile}},
                        is_fusible};
}

// Attention

bool ShowsEagerAttention(const Meeting& here, const Tuning& tuning) {
  const Test fused = &CalledKernel::is_fused_attention;
  const Test softmax = &CalledKernel::is_softmax;
  return tuning.MuchMore(here.fast.Launches(fused), here.slow.Launches(fused)) &&
         here.slow.Launches(softmax) > here.fast.Launches(softmax);
}

Diagnosed DiagnoseEagerAttention(const Meeting& all, const Tuning&) {
  const bool falls_back = all.slow.Launches([](const CalledKernel& kernel) {
    return kernel.is_softmax && kernel.path->operation.ends_with("dot_product_attention");
  }) > 0;
  return FrameworkCause{
      CauseId::kLaunchCount,
      {Symptom::kUnfusedAttention,
       {LaunchesFact(all, &CalledKernel::is_fused_attention, kFusedAttentionRole),
        LaunchesFact(all, &CalledKernel::is_softmax, kSoftmaxRole)},
       {falls_back ? Remedy::kAdmitFusedAttention : Remedy::kCallFusedAttention}}};
}

// Optimizers

bool ShowsUnfusedOptimizer(const Meeting& here, const Tuning& tuning) {
  const auto launches = [](const CalledKernels& kernels, bool KernelTraits::*trait) {
    return kernels.Launches([&](const CalledKernel& kernel) {
      return kernel.path->in_optimizer && (trait == nullptr || kernel.*trait);
    });
  };
  const auto is_lost = [&](bool KernelTraits::*trait) {
    return launches(here.fast, trait) > 0 && launches(here.slow, trait) == 0;
  };
  return (is_lost(&KernelTraits::is_fused_optimizer) || is_lost(&KernelTraits::is_multi_tensor)) &&
         tuning.ClearlyMore(launches(here.slow, nullptr), launches(here.fast, nullptr));
}

Diagnosed DiagnoseUnfusedOptimizer(const Meeting& all, const Tuning&) {
  const bool was_fused = all.fast.Launches(&CalledKernel::is_fused_optimizer) > 0;
  return FrameworkCause{CauseId::kLaunchCount,
                        {Symptom::kUnfusedOptimizer,
                         {LaunchesFact(all)},
                         {was_fused ? Remedy::kFuseOptimizer : Remedy::kBatchOptimizer}}};
}

// Precision

Test HasInputs(ProductInputs inputs) {
  return [=](const CalledKernel& kernel) { return kernel.inputs == inputs; };
}

bool ShowsWiderData(const Meeting& here, const Tuning& tuning) {
  const Test narrow = &CalledKernel::has_sixteen_bits;
  return tuning.FarMore(here.fast.Launches(narrow), here.slow.Launches(narrow)) &&
         (here.slow.empty() || here.slow.Launches(&CalledKernel::has_floats) > 0);
}

std::vector<Fact> InputsFacts(const CalledKernel& fast, const CalledKernel& slow) {
  static constexpr std::array kTypes = {"other", "FP16/BF16", "TF32", "FP32"};
  const auto type = [](const CalledKernel& kernel) {
    return std::string(kTypes[static_cast<size_t>(kernel.inputs)]);
  };
  return {{Metric::kProductInputs, {type(fast), type(slow)}}};
}

Diagnosed DiagnoseWiderData(const Meeting& all, const Tuning& tuning) {
  // With many more launches, something else was written another way.
  if (all.slow.empty() || tuning.FarMore(all.slow.Launches(), all.fast.Launches()))
    return std::nullopt;
  FrameworkCause cause{CauseId::kKernelSwapped,
                       {Symptom::kWiderData, {}, {Remedy::kSixteenBitData}}};
  const CalledKernel* fast = LongestProduct(all.fast, HasInputs(ProductInputs::kSixteenBits));
  const CalledKernel* slow = LongestProduct(all.slow, &CalledKernel::has_floats);
  if (fast == nullptr || slow == nullptr ||
      all.GrowthNs(&CalledKernel::is_product) < tuning.minor_share * all.GrowthNs()) {
    return cause;
  }
  cause.id = CauseId::kTensorCores;
  cause.diagnosis.facts = InputsFacts(*fast, *slow);
  if (slow->inputs == ProductInputs::kFp32)
    cause.diagnosis.remedies.push_back(Remedy::kOrAllowTf32);
  return cause;
}

bool ShowsNoTf32(const Meeting& here, const Tuning& tuning) {
  const Test tf32 = HasInputs(ProductInputs::kTf32);
  return tuning.FarMore(here.fast.Launches(tf32), here.slow.Launches(tf32)) &&
         here.GrowthNs(HasInputs(ProductInputs::kFp32)) > 0;
}

Diagnosed DiagnoseNoTf32(const Meeting& all, const Tuning&) {
  const CalledKernel* fast = LongestProduct(all.fast, HasInputs(ProductInputs::kTf32));
  const CalledKernel* slow = LongestProduct(all.slow, HasInputs(ProductInputs::kFp32));
  if (fast == nullptr || slow == nullptr) return std::nullopt;
  return FrameworkCause{CauseId::kTensorCores,
                        {Symptom::kNoTensorCores, InputsFacts(*fast, *slow), {Remedy::kAllowTf32}}};
}

// Memory format

bool ShowsOtherLayout(const Meeting& here, const Tuning&) {
  const auto is_replaced = [](const CalledKernel& kernel) {
    return kernel.alone && kernel.follows_layout;
  };
  return here.GrowthNs(&CalledKernel::converts_layout) > 0 ||
         (here.fast.Launches(is_replaced) > 0 && here.slow.Launches(is_replaced) > 0);
}

// Tensor cores convolve in NHWC, so cuDNN converts any other tensor there and back.
Diagnosed DiagnoseChannelsFirst(const Meeting& all, const Tuning& tuning) {
  const Test converts = &CalledKernel::converts_layout;
  if (all.fast.Launches(&CalledKernel::is_convolution) == 0 ||
      !tuning.FarMore(all.slow.Ns(converts), all.fast.Ns(converts)) ||
      all.GrowthNs(converts) < tuning.least_share * all.GrowthNs()) {
    return std::nullopt;
  }
  return FrameworkCause{
      CauseId::kKernelSwapped,
      {Symptom::kChannelsFirst,
       {{Metric::kConversionTime, {all.fast.Ns(converts), all.slow.Ns(converts)}}},
       {Remedy::kChannelsLast}}};
}

// Alignment

bool ShowsUnalignedSizes(const Meeting& here, const Tuning& tuning) {
  const Test unaligned = &CalledKernel::is_unaligned;
  return here.fast.Ns(&CalledKernel::is_product) > 0 &&
         tuning.FarMore(here.slow.Ns(unaligned), here.fast.Ns(unaligned));
}

Diagnosed DiagnoseUnalignedSizes(const Meeting& all, const Tuning& tuning) {
  const CalledKernel* fast = LongestProduct(all.fast, CalledKernels::Any);
  const CalledKernel* slow = LongestProduct(all.slow, &CalledKernel::is_unaligned);
  if (fast == nullptr || slow == nullptr ||
      all.GrowthNs(&CalledKernel::is_unaligned) < tuning.sure_share * all.GrowthNs()) {
    return std::nullopt;
  }
  return FrameworkCause{
      CauseId::kKernelSwapped,
      {Symptom::kUnalignedSizes,
       {{Metric::kKernelName, {fast->profile->short_name, slow->profile->short_name}}},
       {Remedy::kPadSizes}}};
}

// Fusion of any other kind

// One kernel that is slow is no lost fusion, whatever helpers come with it.
bool IsInPieces(const CalledKernels& kernels, const Tuning& tuning) {
  std::map<const KernelProfile*, double> by_kernel;
  double longest_ns = 0;
  for (const CalledKernel& kernel : kernels) {
    if (!kernel.is_product)
      longest_ns = std::max(longest_ns, by_kernel[kernel.profile] += kernel.ns);
  }
  return longest_ns < (1 - tuning.minor_share) * kernels.Ns(std::not_fn(&CalledKernel::is_product));
}

bool ShowsLostFusion(const Meeting& here, const Tuning& tuning) {
  const Test product = &CalledKernel::is_product;
  return here.fast.Ns(&CalledKernel::alone) >
             tuning.sure_share * here.fast.Ns(std::not_fn(product)) &&
         tuning.MuchMore(here.slow.Launches(), here.fast.Launches()) &&
         IsInPieces(here.slow, tuning) &&
         here.slow.Launches(product) == here.fast.Launches(product) &&
         !tuning.MuchMore(here.slow.Ns(product), here.fast.Ns(product));
}

// Only their place says that the kernels do one job.
Diagnosed DiagnoseLostFusion(const Meeting& all, const Tuning&) {
  const CalledKernel& fused =
      *std::ranges::max_element(all.fast, {}, [](const CalledKernel& kernel) {
        return std::tuple(kernel.alone, !kernel.path->is_backward, kernel.ns);
      });
  const auto is_frameworks = [](const CalledKernel& kernel) {
    return kernel.is_of_library || kernel.path->in_operator;
  };
  const Remedy remedy = 2 * all.slow.Ns(is_frameworks) < all.slow.Ns() ? Remedy::kMergeKernels
                                                                       : Remedy::kCallFusedOperator;
  const std::string_view operation = fused.path->operation;
  return FrameworkCause{.id = CauseId::kLaunchCount,
                        .diagnosis = {.symptom = Symptom::kLostFusion,
                                      .facts = {LaunchesFact(all)},
                                      .remedies = {remedy},
                                      .subject = operation.empty() ? fused.profile->short_name
                                                                   : std::string(operation)},
                        .confidence = Confidence::kMedium};
}

}  // namespace

std::span<const FrameworkRule> FrameworkRules() {
  static constexpr auto kRules = std::to_array<FrameworkRule>({
      {ShowsEagerMode, DiagnoseEagerMode},
      {ShowsEagerAttention, DiagnoseEagerAttention},
      {ShowsUnfusedOptimizer, DiagnoseUnfusedOptimizer},
      {ShowsWiderData, DiagnoseWiderData},
      {ShowsNoTf32, DiagnoseNoTf32},
      {ShowsOtherLayout, DiagnoseChannelsFirst},
      {ShowsUnalignedSizes, DiagnoseUnalignedSizes},
      {ShowsLostFusion, DiagnoseLostFusion},
  });
  return kRules;
}

}  // namespace fpprobe::analyzer
