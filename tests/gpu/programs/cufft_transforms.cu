// Forward and inverse transforms through cuFFT, of sizes that take different algorithms.

#include <cufft.h>

#include "samples/checksum.h"
#include "samples/device_array.h"
#include "samples/random.h"

int main() {
  constexpr int kBatch = 8;
  constexpr int kRounds = 3;
  sample::Random random;
  // A power of two, small factors, a prime, and one too long for a single kernel.
  for (const int size : {1024, 360, 1009, 1 << 17}) {
    const sample::DeviceArray<float> signal(random.Uniform(2 * size * kBatch, -1.0f, 1.0f));
    auto* data = reinterpret_cast<cufftComplex*>(signal.data());
    cufftHandle plan = 0;
    CHECK_CUDA(cufftPlan1d(&plan, size, CUFFT_C2C, kBatch));
    for (int round = 0; round < kRounds; ++round) {
      CHECK_CUDA(cufftExecC2C(plan, data, data, CUFFT_FORWARD));
      CHECK_CUDA(cufftExecC2C(plan, data, data, CUFFT_INVERSE));
    }
    sample::PrintChecksum("signal", signal.Download());
    CHECK_CUDA(cufftDestroy(plan));
  }
}
