// Programs that repeat a step, each limited by something else. KERNEL_SCALE, COPY_SCALE and
// HOST_SCALE multiply that kind of work in a step, so that both sides have one binary and command.

#include <cstdlib>
#include <thread>
#include <vector>

#include "samples/catalogue/program.h"

namespace sample {
namespace {

constexpr int kSteps = 120;
constexpr int kMebibyte = 1 << 20;

int Scaled(const char* variable, int amount) {
  const char* text = std::getenv(variable);
  return text == nullptr ? amount : static_cast<int>(std::strtod(text, nullptr) * amount);
}
int KernelRounds(int rounds) { return Scaled("KERNEL_SCALE", rounds); }
int CopyBytes(int bytes) { return Scaled("COPY_SCALE", bytes); }
int HostRounds(int rounds) { return Scaled("HOST_SCALE", rounds); }

// Each stage is a kernel of its own.
template <int kStage>
__global__ void Relax(float* values, int rounds) {
  float value = values[ThreadIndex()];
#pragma unroll 4
  for (int i = 0; i < rounds; ++i) value = value * 0.75f + kStage;
  values[ThreadIndex()] = value;
}

template <int kStage>
void Stage(float* values, int rounds, int blocks = kBlocks, cudaStream_t stream = nullptr) {
  Relax<kStage><<<blocks, kThreads, 0, stream>>>(values, rounds);
}

cudaStream_t NewStream() {
  cudaStream_t stream = nullptr;
  CHECK_CUDA(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return stream;
}

char* Pinned(size_t bytes) {
  char* data = nullptr;
  CHECK_CUDA(cudaMallocHost(&data, bytes));
  return data;
}

PROGRAM(Kernels, "kernels") {
  float* values = Zeros(kItems);
  const int rounds = KernelRounds(10'000);
  Repeat(kSteps, [&] {
    Stage<1>(values, rounds);
    Stage<2>(values, 2 * rounds);
    Stage<3>(values, rounds);
    Synchronize();
  });
}

// The host runs far ahead.
PROGRAM(Queued, "queued") {
  float* values = Zeros(kItems);
  const int rounds = KernelRounds(10'000);
  Repeat(kSteps, [&] {
    CHECK_CUDA(cudaMemsetAsync(values, 0, kItems * sizeof(float)));
    for (const int blocks : {kBlocks, kBlocks / 2, kBlocks / 8}) Stage<1>(values, rounds, blocks);
    Stage<2>(values, 2 * rounds);
  });
}

PROGRAM(Host, "host") {
  float* values = Zeros(kItems);
  const int rounds = HostRounds(500'000);
  Repeat(kSteps, [&] {
    WorkOnHost(rounds);
    Stage<1>(values, 2'000);
    Synchronize();
  });
}

PROGRAM(Copies, "copies") {
  const int bytes = CopyBytes(48 * kMebibyte);
  float* values = Zeros(32 * kMebibyte);
  const char* source = Pinned(bytes);
  Repeat(kSteps, [&] {
    CHECK_CUDA(cudaMemcpy(values, source, bytes, cudaMemcpyHostToDevice));
    Stage<1>(values, 2'000);
  });
}

// About a third each in the host's code, a copy and a kernel.
PROGRAM(Pipeline, "pipeline") {
  const int host_rounds = HostRounds(200'000);
  const int bytes = CopyBytes(20 * kMebibyte);
  const int rounds = KernelRounds(25'000);
  float* values = Zeros(16 * kMebibyte);
  const char* source = Pinned(bytes);
  Repeat(kSteps, [&] {
    WorkOnHost(host_rounds);
    CHECK_CUDA(cudaMemcpyAsync(values, source, bytes, cudaMemcpyHostToDevice));
    Stage<1>(values, rounds);
    Synchronize();
  });
}

PROGRAM(Pageable, "pageable") {
  std::vector<char> buffer(CopyBytes(8 * kMebibyte), 1);
  float* values = Zeros(buffer.size());
  Repeat(kSteps, [&] {
    CHECK_CUDA(cudaMemcpy(values, buffer.data(), buffer.size(), cudaMemcpyHostToDevice));
    Stage<1>(values, 10'000);
    CHECK_CUDA(cudaMemcpy(buffer.data(), values, buffer.size() / 4, cudaMemcpyDeviceToHost));
  });
}

// Kernels of about 3 µs.
PROGRAM(Graph, "graph") {
  float* values = Zeros(kItems);
  const int rounds = KernelRounds(400);
  cudaStream_t stream = NewStream();
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  CHECK_CUDA(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  for (int layer = 0; layer < 15; ++layer) {
    Stage<1>(values, rounds, 128, stream);
    Stage<2>(values, rounds, 128, stream);
  }
  CHECK_CUDA(cudaStreamEndCapture(stream, &graph));
  CHECK_CUDA(cudaGraphInstantiate(&executable, graph, 0));
  Repeat(kSteps, [&] { CHECK_CUDA(cudaGraphLaunch(executable, stream)); });
}

// Four streams whose kernels and copies overlap, and which meet only at the end.
PROGRAM(Streams, "streams") {
  constexpr int kBytes = 2 * kMebibyte;
  struct Lane {
    cudaStream_t stream = NewStream();
    float* values = Zeros(kBytes);
    char* buffer = Pinned(kBytes);
  };
  const std::vector<Lane> lanes(4);
  const int rounds = KernelRounds(80'000);
  Repeat(kSteps, [&] {
    for (const auto& [stream, values, buffer] : lanes) {
      CHECK_CUDA(cudaMemcpyAsync(values, buffer, kBytes, cudaMemcpyHostToDevice, stream));
      Stage<1>(values, rounds, 128, stream);
      CHECK_CUDA(cudaMemcpyAsync(buffer, values, kBytes, cudaMemcpyDeviceToHost, stream));
    }
  });
}

PROGRAM(HostThreads, "threads") {
  const int rounds = KernelRounds(20'000);
  std::vector<std::thread> threads(4);
  const Stopwatch stopwatch;
  for (std::thread& thread : threads) {
    thread = std::thread([rounds, values = Zeros(kItems), stream = NewStream()] {
      for (int step = 0; step < kSteps; ++step) {
        Stage<1>(values, rounds, 256, stream);
        Stage<2>(values, rounds, 256, stream);
        CHECK_CUDA(cudaStreamSynchronize(stream));
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  stopwatch.Print();
}

// The pages go to the host and back in every step.
PROGRAM(Managed, "managed") {
  float* values = nullptr;
  CHECK_CUDA(cudaMallocManaged(&values, kItems * sizeof(float)));
  const int rounds = KernelRounds(20'000);
  Repeat(kSteps, [&] {
    for (int i = 0; i < kItems; i += 1024) values[i] = 0;
    Stage<1>(values, rounds);
    Synchronize();
  });
}

// Each kernel is shorter than its launch.
PROGRAM(TinyLaunches, "launches") {
  float* values = Zeros(kThreads);
  Repeat(kSteps, [&] {
    for (int layer = 0; layer < 8; ++layer) {
      Stage<1>(values, 1, 1);
      Stage<2>(values, 1, 1);
    }
    Stage<3>(values, 1, 1);
  });
}

PROGRAM(Allocations, "allocations") {
  const int rounds = KernelRounds(20'000);
  Repeat(kSteps, [&] {
    float* values = nullptr;
    CHECK_CUDA(cudaMalloc(&values, 16 * kMebibyte));
    Stage<1>(values, rounds);
    CHECK_CUDA(cudaFree(values));
  });
}

// Reads its residual back in every tenth step.
PROGRAM(Solver, "solver") {
  float* values = Zeros(kItems);
  const int rounds = KernelRounds(2'000);
  int step = 0;
  Repeat(2 * kSteps, [&] {
    Stage<1>(values, 4 * rounds);
    Stage<2>(values, rounds);
    Stage<3>(values, rounds);
    Stage<2>(values, rounds);
    if (++step % 10 != 0) return;
    float residual = 0;
    Stage<4>(values, rounds);
    CHECK_CUDA(cudaMemcpy(&residual, values, sizeof residual, cudaMemcpyDeviceToHost));
  });
}

}  // namespace
}  // namespace sample
