// Matrix products by wgmma whose results include subnormals, NaN and infinities. For each kernel it
// prints "planted KERNEL SUBNORMALS NANS INFINITIES NEGATIVE_INFINITIES", counted in its output.

#include <cstdint>
#include <cstdio>
#include <vector>

#include "samples/checksum.h"
#include "samples/device_array.h"

constexpr int kThreads = 128;
constexpr int kWords = 8;  // Of accumulators, in a thread.
constexpr int kTileWords = 512;

// Every word of a block's two factors is the same, so their layout doesn't matter.
struct Factors {
  uint32_t a;
  uint32_t b;
};

__device__ uint64_t FillTile(uint32_t* tile, uint32_t word) {
  for (int i = threadIdx.x; i < kTileWords; i += kThreads) tile[i] = word;
  // Its address and two strides, in units of 16 bytes.
  return __cvta_generic_to_shared(tile) >> 4 | uint64_t{128 >> 4} << 16 | uint64_t{256 >> 4} << 32;
}

#ifdef __CUDA_ARCH_FEAT_SM90_ALL
#define WGMMA(...) asm volatile(__VA_ARGS__)
#else
#define WGMMA(...) (void)(a + b)
#endif

#define PRODUCT(name, types, layouts)                                                             \
  extern "C" __global__ void name(const Factors* factors, int steps, uint32_t* results) {         \
    __shared__ alignas(128) uint32_t tiles[2][kTileWords];                                        \
    const uint64_t a = FillTile(tiles[0], factors[blockIdx.x].a);                                 \
    const uint64_t b = FillTile(tiles[1], factors[blockIdx.x].b);                                 \
    WGMMA("fence.proxy.async;" ::: "memory");                                                     \
    __syncthreads();                                                                              \
    uint32_t d[kWords] = {};                                                                      \
    for (int step = 0; step < steps; ++step) {                                                    \
      WGMMA("wgmma.fence.sync.aligned;");                                                         \
      WGMMA("wgmma.mma_async.sync.aligned." types                                                 \
            " {%0,%1,%2,%3,%4,%5,%6,%7}, %8, %9, 1, 1, 1" layouts ";"                             \
            : "+r"(d[0]), "+r"(d[1]), "+r"(d[2]), "+r"(d[3]), "+r"(d[4]), "+r"(d[5]), "+r"(d[6]), \
              "+r"(d[7])                                                                          \
            : "l"(a), "l"(b));                                                                    \
      WGMMA("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 1;");                 \
    }                                                                                             \
    WGMMA("wgmma.wait_group.sync.aligned 0;" ::: "memory");                                       \
    for (int i = 0; i < kWords; ++i) {                                                            \
      results[(blockIdx.x * kThreads + threadIdx.x) * kWords + i] = d[i];                         \
    }                                                                                             \
  }

PRODUCT(Fp16IntoFp16, "m64n32k16.f16.f16.f16", ", 0, 0")
PRODUCT(Bf16IntoFp32, "m64n16k16.f32.bf16.bf16", ", 0, 0")
PRODUCT(Tf32IntoFp32, "m64n16k8.f32.tf32.tf32", "")
PRODUCT(Fp8IntoFp16, "m64n32k32.f16.e5m2.e5m2", "")

// `small` is such that a sum of its squares is subnormal, and one of `large`'s overflows.
void Run(const char* name, void (*kernel)(const Factors*, int, uint32_t*), bool sums_in_fp16,
         uint32_t one, uint32_t small, uint32_t large, uint32_t infinity, uint32_t signs) {
  const std::vector<Factors> cases = {{one, one},     {small, small},         {large, large},
                                      {large, large}, {large, large | signs}, {infinity, 0}};
  const sample::DeviceArray<Factors> factors(cases);
  const sample::DeviceArray<uint32_t> results(cases.size() * kThreads * kWords);
  kernel<<<cases.size(), kThreads>>>(factors.data(), 5, results.data());
  const std::vector<uint32_t> words = results.Download();
  sample::PrintChecksum(name, words);

  const uint32_t sign = sums_in_fp16 ? 0x8000 : 0x80000000;
  const uint32_t exponent = sums_in_fp16 ? 0x7c00 : 0x7f800000;
  int subnormals = 0, nans = 0, infinities = 0, negative_infinities = 0;
  for (const uint32_t word : words) {
    for (int shift = 0; shift < 32; shift += sums_in_fp16 ? 16 : 32) {
      const uint32_t magnitude = word >> shift & (sign - 1);
      subnormals += magnitude != 0 && (magnitude & exponent) == 0;
      nans += magnitude > exponent;
      infinities += magnitude == exponent;
      negative_infinities += magnitude == exponent && (word >> shift & sign) != 0;
    }
  }
  std::printf("planted %s %d %d %d %d\n", name, subnormals, nans, infinities, negative_infinities);
}

int main() {
  Run("Fp16IntoFp16", Fp16IntoFp16, true, 0x3c003c00, 0x10001000, 0x58005800, 0x7c007c00,
      0x80008000);
  Run("Bf16IntoFp32", Bf16IntoFp32, false, 0x3f803f80, 0x1c801c80, 0x60006000, 0x7f807f80,
      0x80008000);
  Run("Tf32IntoFp32", Tf32IntoFp32, false, 0x3f800000, 0x1c800000, 0x60000000, 0x7f800000,
      0x80000000);
  Run("Fp8IntoFp16", Fp8IntoFp16, true, 0x3c3c3c3c, 0x10101010, 0x58585858, 0x7c7c7c7c, 0x80808080);
}
