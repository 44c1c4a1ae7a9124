// Swings a few hundred thousand pendulums. Every variable is a float, but in build b two literals
// lack their `f`, which pulls their expression into double precision.

#include "samples/harness.h"

constexpr int kPendulums = 1 << 18;
constexpr int kStepsPerLaunch = 10'000;
constexpr int kThreads = 256;
constexpr int kLaunches = 12;

__global__ void Swing(float* angles, float* speeds, float dt, int steps) {
  const int index = blockIdx.x * blockDim.x + threadIdx.x;
  float angle = angles[index];
  float speed = speeds[index];
#pragma unroll 8
  for (int step = 0; step < steps; ++step) {
    const float squared = angle * angle;
#ifdef DOUBLE_LITERALS
    const float sine = angle + angle * squared * (squared * 0.00833 - 0.16667);
#else
    const float sine = angle + angle * squared * (squared * 0.00833f - 0.16667f);
#endif
    speed -= dt * sine;
    angle += dt * speed;
  }
  angles[index] = angle;
  speeds[index] = speed;
}

int main(int argc, char** argv) {
  constexpr float kTimeStep = 1e-3f;
  sample::Harness harness(argc, argv);
  const sample::DeviceArray<float> angles(harness.Inputs(kPendulums, 0.1f, 1.0f));
  const sample::DeviceArray<float> speeds(kPendulums);
  for (int launch = 0; launch < kLaunches; ++launch) {
    harness.Launch("Swing", Swing, kPendulums / kThreads, kThreads, angles.data(), speeds.data(),
                   kTimeStep, kStepsPerLaunch);
  }
  harness.Finish(angles);
}
