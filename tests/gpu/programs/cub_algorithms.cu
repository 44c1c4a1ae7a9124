// A sort, a scan and a reduction through CUB. In the first two, blocks poll for earlier blocks.

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>

#include "samples/checksum.h"
#include "samples/device_array.h"
#include "samples/random.h"

// Asks the algorithm for its scratch size, then runs it a few times.
template <typename Algorithm>
void Run(const Algorithm& algorithm) {
  constexpr int kRounds = 4;
  size_t bytes = 0;
  CHECK_CUDA(algorithm(nullptr, bytes));
  const sample::DeviceArray<char> scratch(bytes);
  for (int round = 0; round < kRounds; ++round) CHECK_CUDA(algorithm(scratch.data(), bytes));
  CHECK_CUDA(cudaDeviceSynchronize());
}

int main() {
  constexpr int kCount = 1'000'003;
  const sample::DeviceArray<float> values(sample::Random().Uniform(kCount, -1.0f, 1.0f));
  const sample::DeviceArray<float> sorted(kCount);
  const sample::DeviceArray<unsigned> prefixes(kCount);
  const sample::DeviceArray<float> total(1);
  // A scan of floats is not deterministic, so this one adds their bits.
  const auto* bits = reinterpret_cast<const unsigned*>(values.data());

  Run([&](void* scratch, size_t& bytes) {
    return cub::DeviceRadixSort::SortKeys(scratch, bytes, values.data(), sorted.data(), kCount);
  });
  Run([&](void* scratch, size_t& bytes) {
    return cub::DeviceScan::InclusiveSum(scratch, bytes, bits, prefixes.data(), kCount);
  });
  Run([&](void* scratch, size_t& bytes) {
    return cub::DeviceReduce::Sum(scratch, bytes, values.data(), total.data(), kCount);
  });
  sample::PrintChecksum("sorted", sorted.Download());
  sample::PrintChecksum("prefixes", prefixes.Download());
  sample::PrintChecksum("total", total.Download());
}
