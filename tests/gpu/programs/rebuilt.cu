// Kernels whose real rebuilds, with a flag or a macro, are held against what replays predict. Every
// launch has the same inputs. Each kernel's output goes to FOLDER/KERNEL as floats.

#include <cassert>
#include <fstream>
#include <string>

#include "samples/device_array.h"
#include "samples/random.h"

constexpr int kThreads = 256;
constexpr int kValues = 1 << 19;
constexpr int kLaunches = 8;

#ifdef FLOAT_LITERALS
#define LITERAL(x) x##f
#else
#define LITERAL(x) x
#endif

// An edit of one line is judged by the line that it is used on, so these are macros.
#ifdef FAST_LINES
#define QUOTIENT(a, b) __fdividef(a, b)
#define ROOT(x)                                           \
  ({                                                      \
    float root;                                           \
    asm("sqrt.approx.f32 %0, %1;" : "=f"(root) : "f"(x)); \
    root;                                                 \
  })
#else
#define QUOTIENT(a, b) ((a) / (b))
#define ROOT(x) sqrtf(x)
#endif

#define KERNEL(name) \
  extern "C" __global__ void name(const float* __restrict__ in, float* __restrict__ out, int turns)

__device__ int Index() { return blockIdx.x * blockDim.x + threadIdx.x; }

KERNEL(Attract) {
  const float x = in[Index()];
  float pull = 0;
  for (int i = 0; i < turns; ++i) {
    const float gap = in[i] - x;
    const float squared = gap * gap + 0.01f;
    pull += gap / (squared * sqrtf(squared));
  }
  out[Index()] = pull;
}

KERNEL(Normalise) {
  float x = in[Index()];
  float y = 0.3f;
  for (int i = 0; i < turns; ++i) {
    const float scale = 1.0f / sqrtf(x * x + y * y);
    x = (x + 0.01f) * scale;
    y = (y + 0.02f) * scale;
  }
  out[Index()] = x;
}

KERNEL(ContinuedFraction) {
  const float x = in[Index()];
  float tail = 1;
  for (int i = turns; i > 0; --i) tail = 1.5f + x / tail;
  out[Index()] = tail;
}

KERNEL(ArcLength) {
  const float slope = in[Index()];
  float length = 0;
  for (int i = 0; i < turns; ++i) length += sqrtf(1.0f + slope * static_cast<float>(i));
  out[Index()] = length;
}

KERNEL(Harmonic) {
  float x = in[Index()];
  float sum = 0;
  for (int i = 0; i < turns; ++i, x += 1.0f) sum += 1.0f / x;
  out[Index()] = sum;
}

KERNEL(ThreeRoots) {
  const float start = sqrtf(in[Index()]);
  float sum = 0;
  for (int i = 0; i < turns; ++i) sum += ROOT(start + static_cast<float>(i));
  out[Index()] = sqrtf(sum);
}

KERNEL(TwoQuotients) {
  const float x = in[Index()];
  float sum = 0;
  for (int i = 0; i < turns; ++i) sum += QUOTIENT(x, x + static_cast<float>(i));
  out[Index()] = x / sum;
}

KERNEL(Oscillate) {
  float angle = in[Index()];
  float speed = 0;
  for (int i = 0; i < turns; ++i) {
    speed -= 0.01f * static_cast<float>(angle - LITERAL(0.16667) * angle * angle * angle);
    angle += 0.01f * speed;
  }
  out[Index()] = angle;
}

KERNEL(Saturate) {
  float x = in[Index()];
  for (int i = 0; i < turns; ++i) x = LITERAL(2.5) * x / (LITERAL(1.0) + x);
  out[Index()] = x;
}

KERNEL(Threshold) {
  float x = in[Index()];
  for (int i = 0; i < turns; ++i) x = x > LITERAL(1.7) ? x * LITERAL(0.9) : x + LITERAL(0.001);
  out[Index()] = x;
}

KERNEL(Fade) {
  float level = in[Index()] * 1e-39f;
  for (int i = 0; i < turns; ++i) level = level / in[i] * in[i + 1];
  out[Index()] = level;
}

KERNEL(Polynomial) {
  const float x = in[Index()] * 0.4f;
  float sum = 0;
  for (int i = 0; i < 8 * turns; ++i) sum = sum * x + 0.37f;
  out[Index()] = sum;
}

KERNEL(CheckedGather) {
  float sum = 0;
  for (int i = 0; i < turns; ++i) {
    const int from = Index() % 1024 + 3 * i;
    assert(from < turns * 64);
    assert(in[from] > 0.5f);
    sum += in[from];
  }
  out[Index()] = sum;
}

KERNEL(ManyCells) {
  constexpr int kCells = 40;
  float cells[kCells];
#pragma unroll
  for (int i = 0; i < kCells; ++i) cells[i] = in[(Index() + i) % kValues];
#pragma unroll 1
  for (int turn = 0; turn < turns / 4; ++turn) {
#pragma unroll
    for (int i = 0; i < kCells; ++i) cells[i] = fmaf(0.01f, cells[(i + 1) % kCells], cells[i]);
  }
  float sum = 0;
#pragma unroll
  for (const float cell : cells) sum += cell;
  out[Index()] = sum;
}

KERNEL(Softplus) {
  float x = in[Index()];
  for (int i = 0; i < turns / 4; ++i) x = logf(1.0f + expf(x)) / (1.0f + x);
  out[Index()] = x;
}

int main(int argc, char** argv) {
  constexpr int kTurns = 400;
  if (argc != 2) return 2;
  const sample::DeviceArray<float> in(sample::Random().Uniform(kValues, 1.0f, 2.0f));
  const sample::DeviceArray<float> out(kValues);
  const auto run = [&](const std::string& name, void (*kernel)(const float*, float*, int)) {
    for (int i = 0; i < kLaunches; ++i) {
      kernel<<<kValues / kThreads, kThreads>>>(in.data(), out.data(), kTurns);
    }
    std::ofstream(argv[1] + ("/" + name))
        .write(reinterpret_cast<const char*>(out.Download().data()), kValues * sizeof(float));
  };
#define RUN(kernel) run(#kernel, kernel)
  RUN(Attract);
  RUN(Normalise);
  RUN(ContinuedFraction);
  RUN(ArcLength);
  RUN(Harmonic);
  RUN(ThreeRoots);
  RUN(TwoQuotients);
  RUN(Oscillate);
  RUN(Saturate);
  RUN(Threshold);
  RUN(Fade);
  RUN(Polynomial);
  RUN(CheckedGather);
  RUN(ManyCells);
  RUN(Softplus);
}
