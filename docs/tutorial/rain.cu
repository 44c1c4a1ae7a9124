// The program of docs/tutorial.md: raindrops fall through air until drag balances gravity.

#include <cuda_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <vector>

constexpr int kDrops = 1 << 20;
constexpr int kThreads = 256;
constexpr int kFrames = 20;
constexpr int kTicksPerFrame = 1000;

__global__ void Fall(float2* velocities, float dt) {
  const int drop = blockIdx.x * blockDim.x + threadIdx.x;
  float2 v = velocities[drop];
  for (int tick = 0; tick < kTicksPerFrame; ++tick) {
    const float speed = sqrtf(v.x * v.x + v.y * v.y);
    const float drag = 0.23 * speed;
    v.x -= dt * drag * v.x;
    v.y -= dt * (9.81 + drag * v.y);
  }
  velocities[drop] = v;
}

static void Check(cudaError_t status) {
  if (status == cudaSuccess) return;
  std::fprintf(stderr, "rain: %s\n", cudaGetErrorString(status));
  std::exit(EXIT_FAILURE);
}

int main() {
  constexpr float kTickSeconds = 1e-4f;
  constexpr size_t kBytes = kDrops * sizeof(float2);
  std::vector<float2> drops(kDrops);
  for (int i = 0; i < kDrops; ++i) drops[i] = {1.0f + static_cast<float>(i) / kDrops, -1.0f};

  float2* velocities = nullptr;
  Check(cudaMalloc(&velocities, kBytes));
  Check(cudaMemcpy(velocities, drops.data(), kBytes, cudaMemcpyHostToDevice));
  for (int frame = 0; frame < kFrames; ++frame) {
    Fall<<<kDrops / kThreads, kThreads>>>(velocities, kTickSeconds);
    Check(cudaGetLastError());
  }
  Check(cudaMemcpy(drops.data(), velocities, kBytes, cudaMemcpyDeviceToHost));
  Check(cudaFree(velocities));
  std::printf("The first drop falls at %.3f m/s\n", -drops[0].y);
}
