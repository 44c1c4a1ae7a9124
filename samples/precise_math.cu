// Dust moves in the gravity of a few thousand stars. Build a has --use_fast_math; build b has the
// default, IEEE division and square root.

#include "samples/harness.h"

constexpr int kGrains = 1 << 18;
constexpr int kStars = 4096;
constexpr int kThreads = 256;
constexpr int kSteps = 12;

// Stars are (x, y, z, mass) and grains are (x, y, z, unused).
__global__ void Gravity(const float4* __restrict__ stars, int star_count, float4* grains) {
  constexpr float kSoftening = 0.01f;
  constexpr float kMobility = 1e-6f;
  const int index = blockIdx.x * blockDim.x + threadIdx.x;
  float4 grain = grains[index];
  float3 pull = {0.0f, 0.0f, 0.0f};
#pragma unroll 4
  for (int i = 0; i < star_count; ++i) {
    const float4 star = stars[i];
    const float dx = star.x - grain.x;
    const float dy = star.y - grain.y;
    const float dz = star.z - grain.z;
    const float squared = kSoftening + dx * dx + dy * dy + dz * dz;
    const float strength = star.w / (squared * sqrtf(squared));
    pull.x += dx * strength;
    pull.y += dy * strength;
    pull.z += dz * strength;
  }
  grain.x += kMobility * pull.x;
  grain.y += kMobility * pull.y;
  grain.z += kMobility * pull.z;
  grains[index] = grain;
}

int main(int argc, char** argv) {
  sample::Harness harness(argc, argv);
  const sample::DeviceArray<float> stars(harness.Inputs(4 * kStars, 1.0f, 2.0f));
  const sample::DeviceArray<float> grains(harness.Inputs(4 * kGrains, 1.0f, 2.0f));
  for (int step = 0; step < kSteps; ++step) {
    harness.Launch("Gravity", Gravity, kGrains / kThreads, kThreads,
                   reinterpret_cast<const float4*>(stars.data()), kStars,
                   reinterpret_cast<float4*>(grains.data()));
  }
  harness.Finish(grains);
}
