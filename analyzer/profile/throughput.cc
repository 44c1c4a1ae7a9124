#include "analyzer/profile/throughput.h"

#include "analyzer/profile/rates.h"

namespace fpprobe::analyzer {
namespace {

std::optional<double> AboveZero(double value) {
  return value > 0 ? std::optional(value) : std::nullopt;
}

// The decoder knows the shapes of HMMA and HGMMA, and assumes those of the others.
std::optional<double> TensorOperations(const Workload& work, const Gpu& gpu) {
  constexpr uint32_t kFirstWithTensorMemory = 100;
  const Tallies& tallies = work.tallies;
  if (tallies.asynchronous_matrix_instructions > 0 &&
      gpu.limits.compute_capability >= kFirstWithTensorMemory) {
    return std::nullopt;
  }
  double operations = 0;
  for (const auto& [type, multiplications] : tallies.matrix_multiplications) {
    if (type != sass::MatrixType::kSixteenBits && type != sass::MatrixType::kTf32) {
      return std::nullopt;
    }
    operations += 2 * multiplications;
  }
  return operations;
}

std::optional<double> RequestedBytes(const Workload& work) {
  Accesses all = work.GlobalAccesses();
  all.Add(work[AccessKind::kGlobalAtomic]);
  constexpr double kNegligible = 0.05;
  double unplaced_sectors = 0;
  for (const auto& [kind, accesses] : work.unplaced) unplaced_sectors += accesses.transactions;
  if (work.tallies.unsized_accesses > 0 || unplaced_sectors > kNegligible * all.transactions ||
      !(all.Certain() || all.Measured())) {
    return std::nullopt;
  }
  return kSectorBytes * work.total.demand[Resource::kSectors];
}

}  // namespace

const char* NameOf(Limit limit) {
  static constexpr std::array<const char*, kLimitCount> kNames = {
      "FP16",
      "FP32",
      "FP64",
      "tensor cores",
      "global memory",
      "L1 and shared memory",
      "special functions and conversions",
      "instruction issue"};
  return kNames[static_cast<size_t>(limit)];
}

std::optional<Limit> Throughput::MainArithmetic() const {
  std::optional<Limit> main;
  for (const Limit limit : {Limit::kFp16, Limit::kFp32, Limit::kFp64, Limit::kTensor}) {
    const Usage& own = (*this)[limit];
    if (!own.per_ns) return limit;
    if (*own.per_ns > 0 && (!main || own.Share().value_or(*own.per_ns) >
                                         (*this)[*main].Share().value_or(*(*this)[*main].per_ns))) {
      main = limit;
    }
  }
  return main;
}

std::optional<Throughput> ThroughputOf(const KernelProfile& profile) {
  const LaunchTimes& times = profile.run.times;
  if (!profile.code || !profile.code->executed_work || !times.median_ns || times.total_ns <= 0) {
    return std::nullopt;
  }
  const Workload& work = *profile.code->executed_work;
  const Demand& demand = work.total.demand;
  const Gpu& gpu = profile.run.gpu;
  const Rates& rates = RatesOf(gpu.limits.compute_capability);
  const double launch_ns = times.MeanNs() * profile.UnevenFactor(times.MeanNs());
  const double sm_cycles_per_ns = gpu.sm_count * (gpu.sm_clock_khz / 1e6);

  Throughput throughput;
  const auto set = [&](Limit limit, std::optional<double> amount, double peak_per_ns) {
    if (amount) throughput[limit].per_ns = *amount / launch_ns;
    throughput[limit].peak_per_ns = AboveZero(peak_per_ns);
    // Caches can deliver more than DRAM. Beyond any other peak, the amount is wrong.
    if (limit != Limit::kGlobalMemory && throughput[limit].Share() > 1)
      throughput[limit].per_ns.reset();
  };
  const double fp32_peak = 2 * rates.fp32 * sm_cycles_per_ns;
  set(Limit::kFp16, work.tallies.fp16_operations, 4 * rates.fp16 * sm_cycles_per_ns);
  set(Limit::kFp32, work.tallies.fp32_operations, fp32_peak);
  set(Limit::kFp64, work.tallies.fp64_operations,
      gpu.fp32_to_fp64_ratio > 0 ? fp32_peak / gpu.fp32_to_fp64_ratio : 0);
  // The peak is that of the kernel's own mix of types.
  const std::optional<double> tensor = TensorOperations(work, gpu);
  set(Limit::kTensor, tensor,
      tensor > 0 ? *tensor / demand[Resource::kTensor] * kSchedulersPerSm * sm_cycles_per_ns : 0);
  set(Limit::kGlobalMemory, RequestedBytes(work), gpu.memory_bytes_per_ns);
  // Bulk copies and asynchronous products use shared memory by amounts that the code doesn't tell.
  const double l1_cycles = demand[Resource::kLoadStore] / kSchedulersPerSm;
  const bool knows_l1 =
      throughput[Limit::kGlobalMemory].per_ns && work.tallies.asynchronous_matrix_instructions == 0;
  set(Limit::kL1, knows_l1 ? std::optional(l1_cycles) : std::nullopt, sm_cycles_per_ns);
  set(Limit::kSpecial, demand[Resource::kSpecial], kSchedulersPerSm * sm_cycles_per_ns);
  set(Limit::kIssue, demand[Resource::kIssue], kSchedulersPerSm * sm_cycles_per_ns);
  return throughput;
}

}  // namespace fpprobe::analyzer
