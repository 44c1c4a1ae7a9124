// Launches that a replay must undo, refuse or survive. The argument names one. Each changes its
// data in place, so a replay that wasn't undone shows in the checksum.

#include <cuda.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <atomic>
#include <cassert>
#include <functional>
#include <map>
#include <string>
#include <thread>

#include "samples/checksum.h"
#include "samples/device_array.h"
#include "samples/random.h"

constexpr int kThreads = 256;
constexpr int kBlocks = 256;
constexpr int kValues = kThreads * kBlocks;
constexpr size_t kBytes = kValues * sizeof(float);
constexpr int kLaunches = 4;

__device__ int Index() { return blockIdx.x * blockDim.x + threadIdx.x; }
__device__ float Stepped(float x) { return x + 1.0f / sqrtf(x + 3.0f); }

extern "C" __global__ void Step(float* values) { values[Index()] = Stepped(values[Index()]); }

std::vector<float> Inputs() { return sample::Random().Uniform(kValues, 1.0f, 2.0f); }

void Print(const float* device) {
  std::vector<float> values(kValues);
  CHECK_CUDA(cudaMemcpy(values.data(), device, kBytes, cudaMemcpyDefault));
  sample::PrintChecksum("values", values);
}

// `launch` runs a kernel on `values`.
void RunOn(float* values, const std::function<void()>& launch) {
  CHECK_CUDA(cudaMemcpy(values, Inputs().data(), kBytes, cudaMemcpyDefault));
  for (int i = 0; i < kLaunches; ++i) launch();
  CHECK_CUDA(cudaGetLastError());
  CHECK_CUDA(cudaDeviceSynchronize());
  Print(values);
}

void Run(void (*kernel)(float*), float* values) {
  RunOn(values, [&] { kernel<<<kBlocks, kThreads>>>(values); });
}

float* Allocate(size_t bytes = kBytes) {
  float* values = nullptr;
  CHECK_CUDA(cudaMalloc(&values, bytes));
  return values;
}

size_t FreeBytes() {
  size_t free = 0;
  size_t total = 0;
  CHECK_CUDA(cudaMemGetInfo(&free, &total));
  return free;
}

// Kinds of memory

void Pool() {
  float* values = nullptr;
  CHECK_CUDA(cudaMallocAsync(&values, kBytes, nullptr));
  Run(Step, values);
}

// The values straddle two mappings.
void Mappings() {
  constexpr size_t kPage = 2 << 20;
  CHECK_CUDA(cudaFree(nullptr));
  CUmemAllocationProp properties = {};
  properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  CUdeviceptr start = 0;
  CHECK_CUDA(cuMemAddressReserve(&start, 4 * kPage, 0, 0, 0));
  for (size_t offset : {size_t{0}, kPage}) {
    CUmemGenericAllocationHandle handle = 0;
    CHECK_CUDA(cuMemCreate(&handle, kPage, &properties, 0));
    CHECK_CUDA(cuMemMap(start + offset, kPage, 0, handle, 0));
  }
  const CUmemAccessDesc access = {properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  CHECK_CUDA(cuMemSetAccess(start, 2 * kPage, &access, 1));
  Run(Step, reinterpret_cast<float*>(start + kPage - kBytes / 2));
}

__device__ float state[kValues];
__constant__ float scale;

extern "C" __global__ void StepState() { state[Index()] = scale * Stepped(state[Index()]); }

void Variables() {
  const float half = 0.5f;
  CHECK_CUDA(cudaMemcpyToSymbol(scale, &half, sizeof(half)));
  void* values = nullptr;
  CHECK_CUDA(cudaGetSymbolAddress(&values, state));
  RunOn(static_cast<float*>(values), [] { StepState<<<kBlocks, kThreads>>>(); });
}

extern "C" __global__ void StepRows(float* const* rows) {
  float* value = rows[blockIdx.x % 8] + Index();
  *value = Stepped(*value);
}

// No argument points to what it writes.
void PointerTable() {
  std::vector<float*> rows(8);
  for (float*& row : rows) {
    row = Allocate();
    CHECK_CUDA(cudaMemcpy(row, Inputs().data(), kBytes, cudaMemcpyDefault));
    Allocate();
  }
  const sample::DeviceArray<float*> table(rows);
  RunOn(rows[0], [&] { StepRows<<<kBlocks, kThreads>>>(table.data()); });
  for (const float* row : rows) Print(row);
}

// One allocation takes nearly all, and the launch writes a little of it. What is left must still be
// there afterwards.
void FullGpu() {
  constexpr size_t kLeft = 96 << 20;
  Run(Step, Allocate());
  const size_t count = (FreeBytes() - kLeft) / sizeof(float);
  Run(Step, Allocate(count * sizeof(float)) + count / 2);
  Allocate(kLeft - (16 << 20));
}

// Another thread counts in the same allocation meanwhile.
void Neighbour() {
  float* values = Allocate(kBytes + sizeof(int));
  int* counter = reinterpret_cast<int*>(values + kValues);
  std::atomic<bool> done = false;
  int lost = 0;
  std::thread neighbour([&] {
    for (int count = 1; !done; ++count) {
      int found = 0;
      CHECK_CUDA(cudaMemcpy(counter, &count, sizeof(count), cudaMemcpyDefault));
      CHECK_CUDA(cudaMemcpy(&found, counter, sizeof(found), cudaMemcpyDefault));
      lost += found != count;
    }
  });
  Run(Step, values);
  done = true;
  neighbour.join();
  std::printf("lost %d\n", lost);
}

#if __CUDA_ARCH__ >= 900
#define IN_CLUSTERS __cluster_dims__(2, 1, 1)
#else
#define IN_CLUSTERS
#endif

extern "C" __global__ void IN_CLUSTERS StepInClusters(float* values) {
  extern __shared__ float staged[];
  staged[threadIdx.x] = values[Index()];
  __syncthreads();
  values[Index()] = Stepped(staged[kThreads - 1 - threadIdx.x]);
}

void Attributes() {
  constexpr int kSharedBytes = 60 << 10;
  CHECK_CUDA(cudaFuncSetAttribute(StepInClusters, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                  kSharedBytes));
  float* values = Allocate();
  RunOn(values, [&] { StepInClusters<<<kBlocks, kThreads, kSharedBytes>>>(values); });
}

// Types

struct Record {
  double wide;
  float narrow;
  __half half;
  __nv_bfloat16 brain;
  int rank;
  int unwritten;
};

// The quotient is 1 if subnormals are kept, and else NaN. The product is subnormal.
extern "C" __global__ void StoreEveryType(float* values, Record* records, float tiny) {
  const float product = tiny * values[Index()];
  const float quotient = product / (values[Index()] * tiny + 0 * product);
  Record& record = records[Index()];
  record.wide = quotient;
  record.narrow = product;
  record.half = __float2half(quotient);
  record.brain = __float2bfloat16(product > 0 ? values[Index()] : 2 * values[Index()]);
  record.rank = product > 0 ? Index() : -1;
}

void Types() {
  float* values = Allocate();
  const sample::DeviceArray<Record> records(kValues);
  RunOn(values, [&] { StoreEveryType<<<kBlocks, kThreads>>>(values, records.data(), 1e-40f); });
  sample::PrintChecksum("records", records.Download());
}

// Launches to refuse

void MappedHost() {
  float* values = nullptr;
  CHECK_CUDA(cudaHostAlloc(&values, kBytes, cudaHostAllocMapped));
  Run(Step, values);
}

void Managed() {
  float* values = nullptr;
  CHECK_CUDA(cudaMallocManaged(&values, kBytes));
  Run(Step, values);
}

void Shared() {
  float* values = Allocate();
  cudaIpcMemHandle_t handle;
  CHECK_CUDA(cudaIpcGetMemHandle(&handle, values));
  Run(Step, values);
}

extern "C" __global__ void StepAndPrint(float* values) {
  values[Index()] = Stepped(values[Index()]);
  if (Index() == 0) printf("%g\n", values[0]);
}

void BesideCapture() {
  float* values = Allocate();
  CHECK_CUDA(cudaMemcpy(values, Inputs().data(), kBytes, cudaMemcpyDefault));
  cudaStream_t streams[2];
  for (cudaStream_t& stream : streams) {
    CHECK_CUDA(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  }
  CHECK_CUDA(cudaStreamBeginCapture(streams[0], cudaStreamCaptureModeGlobal));
  for (cudaStream_t stream : streams) Step<<<kBlocks, kThreads, 0, stream>>>(values);
  cudaGraph_t graph = nullptr;
  CHECK_CUDA(cudaStreamEndCapture(streams[0], &graph));
  CHECK_CUDA(cudaDeviceSynchronize());
  Print(values);
}

// Kernels that flushing subnormals ruins

__device__ float Subnormal(const float* values) { return values[Index()] * 1e-40f; }

// Once flushed it doubles 0, until it gives up after about 15 seconds.
extern "C" __global__ void DoubleUntilNormal(float* values) {
  float x = Subnormal(values);
  for (unsigned turn = 0; x < 1.0f && turn < 1'000'000'000; ++turn) x *= 2.0f;
  values[Index()] = x;
}

extern "C" __global__ void AssertPositive(float* values) {
  assert(Subnormal(values) > 0.0f);
  values[Index()] += 1.0f;
}

extern "C" __global__ void StoreFarAway(float* values) {
  values[Subnormal(values) > 0.0f ? Index() : int64_t{1} << 40] = 1.5f;
}

extern "C" __global__ void LoadFarAway(float* values) {
  values[Index()] += values[Subnormal(values) > 0.0f ? Index() : int64_t{1} << 40];
}

int main(int argc, char** argv) {
  const std::map<std::string, void (*)()> cases = {
      {"malloc", [] { Run(Step, Allocate()); }},
      {"pool", Pool},
      {"mappings", Mappings},
      {"variables", Variables},
      {"pointer-table", PointerTable},
      {"full-gpu", FullGpu},
      {"neighbour", Neighbour},
      {"attributes", Attributes},
      {"types", Types},
      {"mapped-host", MappedHost},
      {"managed", Managed},
      {"shared", Shared},
      {"printf", [] { Run(StepAndPrint, Allocate()); }},
      {"capture", BesideCapture},
      {"endless", [] { Run(DoubleUntilNormal, Allocate()); }},
      {"assert", [] { Run(AssertPositive, Allocate()); }},
      {"stray", [] { Run(StoreFarAway, Allocate()); }},
      {"fault", [] { Run(LoadFarAway, Allocate()); }},
  };
  if (argc != 2 || cases.count(argv[1]) == 0) return 2;
  cases.at(argv[1])();
}
