// tensor-cores: matrix products left the tensor cores, or use them in a slower way. The kernel is
// then written quite differently, so every other difference is an effect.

#include <absl/strings/match.h>
#include <absl/strings/str_format.h>

#include <algorithm>
#include <array>

#include "analyzer/explain/cost_model.h"
#include "analyzer/explain/figures.h"

namespace fpprobe::analyzer {
namespace {

using sass::MatrixType;

constexpr const char* kTf32Advice =
    "allow TF32 (in PyTorch, torch.set_float32_matmul_precision('high') and "
    "torch.backends.cudnn.allow_tf32; CUBLAS_TF32_TENSOR_OP_MATH; no NVIDIA_TF32_OVERRIDE=0), "
    "which rounds inputs to 10 bits of mantissa in place of 23";

// The type of most of its multiplications. Absent if tensor cores do little of the arithmetic.
std::optional<MatrixType> MainMatrixType(const Workload& work) {
  const auto& by_type = work.tallies.matrix_multiplications;
  const auto most =
      std::ranges::max_element(by_type, {}, [](const auto& entry) { return entry.second; });
  if (most == by_type.end() || 2 * most->second < work.tallies.arithmetic) return std::nullopt;
  return most->first;
}

bool IsAsynchronous(const Workload& work) {
  return work.tallies.asynchronous_matrix_instructions > work.tallies.matrix_instructions / 2;
}

double ProductsPerWait(const Workload& work) {
  return work.tallies.asynchronous_matrix_instructions / std::max(work.tallies.matrix_waits, 1e-9);
}

std::string HowItMultiplies(const Build& build) {
  static constexpr std::array kTypes = {"8-bit", "FP16 or BF16", "TF32", "FP64"};
  const Tallies& tallies = build.work->tallies;
  const std::optional<MatrixType> type = MainMatrixType(*build.work);
  if (type) {
    return absl::StrFormat(
        "%s multiplies %s matrices on tensor cores (%s)", build.side,
        kTypes[static_cast<size_t>(*type)],
        IsAsynchronous(*build.work) ? "asynchronously, as with wgmma" : "with mma.sync");
  }
  const Mix& mix = build.profile->code->mix().all;
  return absl::StrFormat(
      "%s has %s tensor instructions; %s of its instructions are ordinary floating point (%s)",
      build.side, tallies.matrix_instructions > 0 ? "few" : "no",
      FormatShare((mix[sass::InstructionClass::kFp16] + mix[sass::InstructionClass::kFp32] +
                   mix[sass::InstructionClass::kFp64]) /
                  mix.total),
      NameOf(build.profile->code->work().basis));
}

std::string AdviceFor(MatrixType wanted) {
  switch (wanted) {
    case MatrixType::kTf32:
      return kTf32Advice;
    case MatrixType::kSixteenBits:
      return "keep the inputs in FP16 or BF16 (10 or 7 bits of mantissa), aligned and in sizes "
             "that are multiples of 8, and multiply with cuBLAS, wmma or mma";
    case MatrixType::kEightBits:
      return "keep the inputs in 8 bits, in sizes that are multiples of 16, if that is precise "
             "enough";
    default:
      return "multiply with cuBLAS or wmma, whose FP64 tensor instructions lose no precision";
  }
}

std::optional<Claim> ClaimTensorCores(const KernelChange& change) {
  if (change.slow.work == nullptr) return std::nullopt;
  const Workload& fast = *change.fast.work;
  const Workload& slow = *change.slow.work;
  const std::optional<MatrixType> before = MainMatrixType(fast);
  const std::optional<MatrixType> after = MainMatrixType(slow);
  if (!before) return std::nullopt;
  Claim claim{.account = {.evidence = {HowItMultiplies(change.fast), HowItMultiplies(change.slow)},
                          .source = HeaviestLines(slow[Purpose::kBase].line_cycles),
                          .advice = AdviceFor(*before)},
              .kind = Claim::Kind::kRoot,
              .confidence = Confidence::kHigh};
  Account& account = claim.account;
  if (!after) {
    account.title = "matrix products without tensor cores";
  } else if (*after > *before) {
    account.title = "tensor cores in a slower precision";
  } else if (IsAsynchronous(fast) && !IsAsynchronous(slow)) {
    account.title = "older tensor instructions";
    account.advice =
        "build for this GPU's own features (-arch=sm_90a on Hopper), and give libraries "
        "16-byte aligned matrices; results change only by the order of sums";
    claim.confidence = Confidence::kMedium;
  } else if (IsAsynchronous(fast) && ProductsPerWait(fast) >= 2 * ProductsPerWait(slow)) {
    account.title = "tensor instructions serialised by waits";
    account.evidence = {"wgmma instructions between waits: " +
                        change.FromTo([](const Build& build) {
                          return FormatCount(ProductsPerWait(*build.work));
                        })};
    account.advice =
        "leave the accumulators alone between wgmma instructions, inline the functions "
        "around them, and heed ptxas's note C7510; results don't change";
    claim.kind = Claim::Kind::kElastic;
    claim.expected_ns = claim.at_most_ns = change.slow.launch_ns;
    claim.confidence = Confidence::kMedium;
  } else {
    return std::nullopt;
  }
  return claim;
}

// Machine code doesn't show that a loop of FMAs is a matrix product, but a library's names do.
std::optional<Observation> InspectTensorCores(const KernelProfile& profile) {
  constexpr uint32_t kFirstWithTf32 = 80;
  if (!profile.code || profile.run.gpu.limits.compute_capability < kFirstWithTf32 ||
      !absl::StrContains(profile.kernel().name.full, "gemm")) {
    return std::nullopt;
  }
  const Workload& work = profile.code->work();
  if (work.tallies.matrix_instructions > 0 ||
      work.total.demand[Resource::kFp32] < work.total.demand[Resource::kIssue] / 2) {
    return std::nullopt;
  }
  Spending products;
  for (const Resource resource : {Resource::kIssue, Resource::kFp32, Resource::kLatency}) {
    products.demand[resource] = work.total.demand[Resource::kFp32] / Fp32Cycles(profile.run.gpu);
  }
  Build build = BuildOf(profile);
  build.side = "it";
  return Observation{{.title = "a matrix product without tensor cores",
                      .evidence = {HowItMultiplies(build)},
                      .advice = kTf32Advice},
                     ShareOfTime(profile, products)};
}

}  // namespace

extern const Cause kTensorCores = {"tensor-cores", ClaimTensorCores, InspectTensorCores};

}  // namespace fpprobe::analyzer
