// Kernels with one floating-point instruction each, launched once on operands from a file. The
// file has a line for each thread: a repeat count, three floats and three doubles.

#include <cmath>
#include <cstdio>
#include <vector>

#include "samples/checksum.h"
#include "samples/device_array.h"

// -ftz=true does not reach inline PTX, so that build also defines FLUSHING.
#ifdef FLUSHING
#define FLUSH ".ftz"
#else
#define FLUSH ""
#endif

constexpr int kThreads = 96;

template <typename T>
struct Operands {
  T x;
  T y;
  T z;
  int repeats;
};

struct Add {
  template <typename T>
  __device__ T operator()(Operands<T> in) const {
    return in.x + in.y;
  }
};

struct Multiply {
  template <typename T>
  __device__ T operator()(Operands<T> in) const {
    return in.x * in.y;
  }
};

struct Fuse {
  template <typename T>
  __device__ T operator()(Operands<T> in) const {
    return fma(in.x, in.y, in.z);
  }
};

// Multiplies under a guard predicate, in threads with an odd repeat count.
struct Predicated {
  __device__ float operator()(Operands<float> in) const {
    asm("{ .reg .pred odd; setp.ne.s32 odd, %2, 0; @odd mul" FLUSH ".f32 %0, %0, %1; }"
        : "+f"(in.x)
        : "f"(in.y), "r"(in.repeats & 1));
    return in.x;
  }
  __device__ double operator()(Operands<double> in) const {
    // ptxas turns this branch into a guard, whereas a guarded mul.f64 would become a selection.
    asm("{ .reg .pred even; setp.eq.s32 even, %2, 0; @even bra done; mul.f64 %0, %0, %1; done: }"
        : "+d"(in.x)
        : "d"(in.y), "r"(in.repeats & 1));
    return in.x;
  }
};

// Lanes leave the loop at different times, and the result overwrites an input.
struct Divergent {
  template <typename T>
  __device__ T operator()(Operands<T> in) const {
#pragma unroll 1
    for (int i = 0; i < in.repeats; ++i) in.x *= in.y;
    return in.x;
  }
};

// The special-function unit flushes its input whatever the flags.
struct InverseRoot {
  __device__ float operator()(Operands<float> in) const {
    asm("rsqrt.approx.ftz.f32 %0, %0;" : "+f"(in.x));
    return in.x;
  }
};

struct Narrow {
  __device__ double operator()(Operands<double> in) const {
    float narrow = 0.0f;
    asm("cvt.rn.f32.f64 %0, %1;" : "=f"(narrow) : "d"(in.x));
    return __hiloint2double(0, __float_as_int(narrow));
  }
};

template <typename Operation, typename T>
__global__ void Apply(const Operands<T>* operands, int count, T* results) {
  const int index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index < count) results[index] = Operation()(operands[index]);
}

template <typename Operation, typename T>
void Run(const std::vector<Operands<T>>& rows) {
  const int count = static_cast<int>(rows.size());
  const sample::DeviceArray<Operands<T>> operands(rows);
  const sample::DeviceArray<T> results(count);
  Apply<Operation>
      <<<(count + kThreads - 1) / kThreads, kThreads>>>(operands.data(), count, results.data());
  CHECK_CUDA(cudaGetLastError());
  sample::PrintChecksum("results", results.Download());
}

template <typename T>
void RunArithmetic(const std::vector<Operands<T>>& rows) {
  Run<Add>(rows);
  Run<Multiply>(rows);
  Run<Fuse>(rows);
  Run<Predicated>(rows);
  Run<Divergent>(rows);
}

int main(int argc, char** argv) {
  std::FILE* file = argc == 2 ? std::fopen(argv[1], "r") : nullptr;
  if (file == nullptr) {
    std::fprintf(stderr, "usage: planted OPERAND_FILE\n");
    return 2;
  }
  std::vector<Operands<float>> floats;
  std::vector<Operands<double>> doubles;
  Operands<float> f = {};
  Operands<double> d = {};
  while (std::fscanf(file, "%d %f %f %f %lf %lf %lf", &f.repeats, &f.x, &f.y, &f.z, &d.x, &d.y,
                     &d.z) == 7) {
    d.repeats = f.repeats;
    floats.push_back(f);
    doubles.push_back(d);
  }
  std::fclose(file);

  RunArithmetic(floats);
  RunArithmetic(doubles);
  Run<InverseRoot>(floats);
  Run<Narrow>(doubles);
}
