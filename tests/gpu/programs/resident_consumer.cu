// A consumer stays resident on every SM and waits for ordinary kernels, which fit beside it with
// fewer registers to spare than a twin takes. Each case submits the two in another way. A wait
// gives up after a while, so that a deadlock fails the program and leaves the GPU usable.

#include <atomic>
#include <chrono>
#include <functional>
#include <map>
#include <string>
#include <thread>

#include "samples/checksum.h"
#include "samples/device_array.h"

constexpr int kThreads = 1024;
constexpr int kHeldValues = 24;
constexpr unsigned kItems = 4;
constexpr int kRounds = 3;
constexpr size_t kCopyBytes = 256 << 20;

struct Mailbox {
  unsigned produced;
  unsigned consumers;
  unsigned timeouts;
};

// For a few seconds. clock64() would jump when the GPU takes turns between programs.
__device__ void WaitUntilAtLeast(const volatile unsigned* counter, unsigned target, Mailbox* box) {
  for (int i = 0; i < 2'000'000; ++i) {
    if (*counter >= target) return;
    __nanosleep(1000);
  }
  box->timeouts = 1;
}

__global__ void __maxnreg__(40) Consume(Mailbox* box, unsigned items, volatile float* values) {
  float held[kHeldValues];
#pragma unroll
  for (int i = 0; i < kHeldValues; ++i) held[i] = values[threadIdx.x + i * kThreads];
  if (threadIdx.x == 0) {
    atomicAdd(&box->consumers, 1);
    WaitUntilAtLeast(&box->produced, items, box);
  }
  __syncthreads();
#pragma unroll
  for (int i = 0; i < kHeldValues; ++i) values[threadIdx.x + i * kThreads] = held[i];
}

__global__ void Produce(Mailbox* box, float* products) {
  products[threadIdx.x] = products[threadIdx.x] * 0.5f + static_cast<float>(threadIdx.x);
  __syncthreads();
  if (threadIdx.x == 0) atomicAdd(&box->produced, 1);
}

__global__ void AwaitConsumers(Mailbox* box, unsigned count) {
  WaitUntilAtLeast(&box->consumers, count, box);
}

// Keeps its stream busy for some 20 ms, without reading memory.
__global__ void Dawdle() {
  for (int i = 0; i < 20'000; ++i) __nanosleep(1000);
}

cudaStream_t NewStream() {
  cudaStream_t stream = nullptr;
  CHECK_CUDA(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return stream;
}

void LetConsumerSettle() { std::this_thread::sleep_for(std::chrono::milliseconds(10)); }

struct Rig {
  sample::DeviceArray<Mailbox> box{1};
  sample::DeviceArray<float> values{kHeldValues * kThreads};
  sample::DeviceArray<float> products{kThreads};
  cudaStream_t consuming = NewStream();
  cudaStream_t producing = NewStream();
  sample::DeviceArray<char> target{kCopyBytes};
  void* source = nullptr;
  int sm_count = 0;

  void Consumer(cudaStream_t stream) const {
    Consume<<<sm_count, kThreads, 0, stream>>>(box.data(), kItems, values.data());
  }
  void Producers(cudaStream_t stream) const {
    for (unsigned i = 0; i < kItems; ++i) {
      Produce<<<1, kThreads, 0, stream>>>(box.data(), products.data());
    }
  }
  void LateProducers(cudaStream_t stream) const {
    Dawdle<<<1, 1, 0, stream>>>();
    Producers(stream);
  }
  // For when the consumer may be first, and leave no room for Dawdle.
  void ProducersBehindCopy(cudaStream_t stream) const {
    CHECK_CUDA(cudaMemcpyAsync(target.data(), source, kCopyBytes, cudaMemcpyDefault, stream));
    Producers(stream);
  }
};

// Destroys the graph, as frameworks do, and keeps only the executable one.
cudaGraphExec_t Captured(cudaStream_t stream, const std::function<void()>& work) {
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  CHECK_CUDA(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  work();
  CHECK_CUDA(cudaStreamEndCapture(stream, &graph));
  CHECK_CUDA(cudaGraphInstantiate(&executable, graph, 0));
  CHECK_CUDA(cudaGraphDestroy(graph));
  return executable;
}

void ConsumerFirst(const Rig& rig) {
  rig.Consumer(rig.consuming);
  LetConsumerSettle();
  rig.Producers(rig.producing);
}

void ProducersFirst(const Rig& rig) {
  rig.LateProducers(rig.producing);
  rig.Consumer(rig.consuming);
}

void BehindCopy(const Rig& rig) {
  rig.ProducersBehindCopy(rig.producing);
  rig.Consumer(rig.consuming);
}

void BehindHostFunction(const Rig& rig) {
  static std::atomic<bool> open;
  open = false;
  const auto gate = [](void*) {
    for (int i = 0; i < 300 && !open; ++i) LetConsumerSettle();
  };
  CHECK_CUDA(cudaLaunchHostFunc(rig.producing, gate, nullptr));
  rig.Producers(rig.producing);
  rig.Consumer(rig.consuming);
  LetConsumerSettle();
  open = true;
}

void Handshake(const Rig& rig) {
  AwaitConsumers<<<1, 1, 0, rig.producing>>>(rig.box.data(), rig.sm_count);
  rig.Producers(rig.producing);
  rig.Consumer(rig.consuming);
}

void DestroyedStream(const Rig& rig) {
  cudaStream_t stream = NewStream();
  rig.Consumer(stream);
  CHECK_CUDA(cudaStreamDestroy(stream));
  LetConsumerSettle();
  rig.Producers(rig.producing);
}

void Threads(const Rig& rig) {
  std::atomic<int> ready = 0;
  const auto run = [&](const std::function<void()>& launch) {
    // Makes the thread's stream, which could wait for the GPU later.
    CHECK_CUDA(cudaMemsetAsync(rig.target.data(), 0, 1, cudaStreamPerThread));
    CHECK_CUDA(cudaStreamSynchronize(cudaStreamPerThread));
    ++ready;
    for (int i = 0; i < 300 && ready < 2; ++i) LetConsumerSettle();
    launch();
    CHECK_CUDA(cudaStreamSynchronize(cudaStreamPerThread));
  };
  std::thread consumer(run, [&] { rig.Consumer(cudaStreamPerThread); });
  std::thread producer(run, [&] { rig.ProducersBehindCopy(cudaStreamPerThread); });
  consumer.join();
  producer.join();
}

void ProducersInGraph(const Rig& rig) {
  static cudaGraphExec_t graph = Captured(rig.producing, [&] { rig.Producers(rig.producing); });
  rig.Consumer(rig.consuming);
  LetConsumerSettle();
  CHECK_CUDA(cudaGraphLaunch(graph, rig.producing));
}

void GraphFirst(const Rig& rig) {
  static cudaGraphExec_t graph = Captured(rig.producing, [&] { rig.LateProducers(rig.producing); });
  CHECK_CUDA(cudaGraphLaunch(graph, rig.producing));
  rig.Consumer(rig.consuming);
}

void ConsumerInGraph(const Rig& rig) {
  static cudaGraphExec_t graph = Captured(rig.consuming, [&] { rig.Consumer(rig.consuming); });
  CHECK_CUDA(cudaGraphLaunch(graph, rig.consuming));
  LetConsumerSettle();
  rig.Producers(rig.producing);
}

void BothInOneGraph(const Rig& rig) {
  const auto order = [](cudaStream_t first, cudaStream_t second) {
    cudaEvent_t event = nullptr;
    CHECK_CUDA(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
    CHECK_CUDA(cudaEventRecord(event, first));
    CHECK_CUDA(cudaStreamWaitEvent(second, event));
  };
  static cudaGraphExec_t graph = Captured(rig.consuming, [&] {
    order(rig.consuming, rig.producing);
    rig.Consumer(rig.consuming);
    rig.ProducersBehindCopy(rig.producing);
    order(rig.producing, rig.consuming);
  });
  CHECK_CUDA(cudaGraphLaunch(graph, rig.consuming));
}

// Also loads the kernel: doing that lazily could wait for the GPU even without fpprobe.
template <typename Kernel>
int AllottedRegisters(Kernel kernel) {
  cudaFuncAttributes attributes;
  CHECK_CUDA(cudaFuncGetAttributes(&attributes, kernel));
  return (attributes.numRegs + 7) / 8 * 8;
}

int main(int argc, char** argv) {
  const std::map<std::string, void (*)(const Rig&)> cases = {
      {"consumer-first", ConsumerFirst},
      {"producers-first", ProducersFirst},
      {"behind-copy", BehindCopy},
      {"behind-host-function", BehindHostFunction},
      {"handshake", Handshake},
      {"destroyed-stream", DestroyedStream},
      {"threads", Threads},
      {"producers-in-graph", ProducersInGraph},
      {"graph-first", GraphFirst},
      {"consumer-in-graph", ConsumerInGraph},
      {"both-in-one-graph", BothInOneGraph}};
  if (argc != 2 || cases.count(argv[1]) == 0) {
    std::fprintf(stderr, "usage: resident_consumer CASE\n");
    return 2;
  }
  AllottedRegisters(AwaitConsumers);
  AllottedRegisters(Dawdle);
  const int spare = 65536 / kThreads - AllottedRegisters(Consume) - AllottedRegisters(Produce);
  if (spare < 0 || spare >= 16) {
    std::fprintf(stderr, "%d registers a thread are to spare, so this tests nothing\n", spare);
    return 2;
  }
  Rig rig;
  CHECK_CUDA(cudaDeviceGetAttribute(&rig.sm_count, cudaDevAttrMultiProcessorCount, 0));
  CHECK_CUDA(cudaMallocHost(&rig.source, kCopyBytes));
  CHECK_CUDA(cudaDeviceSynchronize());
  // A kernel's first launch is never probed in auto mode.
  Produce<<<1, kThreads, 0, rig.producing>>>(rig.box.data(), rig.products.data());
  for (int round = 0; round < kRounds; ++round) {
    CHECK_CUDA(cudaDeviceSynchronize());
    CHECK_CUDA(cudaMemset(rig.box.data(), 0, sizeof(Mailbox)));
    CHECK_CUDA(cudaDeviceSynchronize());
    cases.at(argv[1])(rig);
    CHECK_CUDA(cudaGetLastError());
    CHECK_CUDA(cudaDeviceSynchronize());
    if (rig.box.Download()[0].timeouts == 0) continue;
    std::fprintf(stderr, "deadlock in round %d\n", round);
    return 1;
  }
  // With nothing waiting, probes go on.
  rig.Producers(rig.producing);
  CHECK_CUDA(cudaDeviceSynchronize());
  sample::PrintChecksum("products", rig.products.Download());
}
