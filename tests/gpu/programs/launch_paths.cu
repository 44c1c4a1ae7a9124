// Launches kernels in the way that the first argument names. Further arguments are files that
// hold one kernel. Every thread, stream, context and module makes kLaunches launches.

#include <cuda.h>
#include <nvrtc.h>

#include <fstream>
#include <iterator>
#include <map>
#include <string>
#include <thread>
#include <vector>

#include "samples/checksum.h"
#include "samples/device_array.h"
#include "samples/random.h"

constexpr int kLaunches = 6;
constexpr int kBlocks = 8;
constexpr int kThreads = 128;
constexpr int kWorkers = 4;

using Files = std::vector<std::string>;

__global__ void Advance(float* values) {
  const int index = blockIdx.x * blockDim.x + threadIdx.x;
  values[index] = values[index] * 0.75f + 1.0f;
}

__global__ void Reverse(float* values, int offset) {
  extern __shared__ float staging[];
  const int index = blockIdx.x * blockDim.x + threadIdx.x;
  staging[offset + threadIdx.x] = values[index];
  __syncthreads();
  values[index] = 0.5f * values[index] + staging[offset + blockDim.x - 1 - threadIdx.x];
}

// The array that a kernel works on.
class Values {
 public:
  Values() : array_(sample::Random().Uniform(kBlocks * kThreads, 0.0f, 1.0f)) {
    // The upload may still be under way, and non-blocking streams do not wait for it.
    CHECK_CUDA(cudaStreamSynchronize(nullptr));
  }

  float* data() const { return pointer_; }
  void** arguments() { return &argument_; }

  void Print() const {
    CHECK_CUDA(cudaDeviceSynchronize());
    sample::PrintChecksum("values", array_.Download());
  }

 private:
  sample::DeviceArray<float> array_;
  float* pointer_ = array_.data();
  void* argument_ = &pointer_;
};

cudaStream_t NewStream() {
  cudaStream_t stream = nullptr;
  CHECK_CUDA(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return stream;
}

void LaunchAdvance(const Values& values, cudaStream_t stream, int launches = kLaunches) {
  for (int i = 0; i < launches; ++i) Advance<<<kBlocks, kThreads, 0, stream>>>(values.data());
  CHECK_CUDA(cudaGetLastError());
}

void Runtime(const Files&) {
  const Values values;
  LaunchAdvance(values, nullptr);
  values.Print();
}

void LaunchExtended(cudaLaunchConfig_t config) {
  const Values values;
  config.gridDim = kBlocks;
  config.blockDim = kThreads;
  for (int i = 0; i < kLaunches; ++i) {
    CHECK_CUDA(cudaLaunchKernelEx(&config, Advance, values.data()));
  }
  values.Print();
}

void Extended(const Files&) { LaunchExtended({}); }

void Clusters(const Files&) {
  cudaLaunchAttribute cluster = {};
  cluster.id = cudaLaunchAttributeClusterDimension;
  cluster.val.clusterDim = {2, 1, 1};
  cudaLaunchConfig_t config = {};
  config.attrs = &cluster;
  config.numAttrs = 1;
  LaunchExtended(config);
}

void Cooperative(const Files&) {
  Values values;
  for (int i = 0; i < kLaunches; ++i) {
    CHECK_CUDA(cudaLaunchCooperativeKernel(Advance, kBlocks, kThreads, values.arguments()));
  }
  values.Print();
}

// More than 48 KiB needs a function attribute. It is raised again after the first probed launch.
void LargeShared(const Files&) {
  const Values values;
  for (int i = 0; i < kLaunches; ++i) {
    const int bytes = (52 + 2 * i) * 1024;
    CHECK_CUDA(cudaFuncSetAttribute(Reverse, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes));
    Reverse<<<kBlocks, kThreads, bytes>>>(values.data(), bytes / sizeof(float) - kThreads);
    CHECK_CUDA(cudaGetLastError());
  }
  values.Print();
}

void Streams(const Files&) {
  const std::vector<Values> arrays(kWorkers);
  std::vector<cudaStream_t> streams(kWorkers);
  for (cudaStream_t& stream : streams) stream = NewStream();
  for (int i = 0; i < kLaunches * kWorkers; ++i) {
    LaunchAdvance(arrays[i % kWorkers], streams[i % kWorkers], 1);
  }
  for (const Values& values : arrays) values.Print();
}

void Threads(const Files&) {
  const std::vector<Values> arrays(kWorkers);
  std::vector<std::thread> threads;
  threads.reserve(kWorkers);
  for (const Values& values : arrays) {
    threads.emplace_back([&values] {
      LaunchAdvance(values, cudaStreamPerThread);
      CHECK_CUDA(cudaStreamSynchronize(cudaStreamPerThread));
    });
  }
  for (std::thread& thread : threads) thread.join();
  for (const Values& values : arrays) values.Print();
}

template <int kStep>
__global__ void Add(float* values) {
  values[blockIdx.x * blockDim.x + threadIdx.x] += kStep;
}

// Each thread has a kernel of its own, and allocates, sets and copies memory between its launches.
void Crowd(const Files&) {
  const std::vector<Values> arrays(kWorkers);
  std::vector<std::thread> threads;
  for (const auto kernel : {Add<1>, Add<2>, Add<3>, Add<4>}) {
    threads.emplace_back([kernel, values = arrays.at(threads.size()).data()] {
      for (int i = 0; i < kLaunches; ++i) {
        const sample::DeviceArray<float> zeros(1 << 20);
        kernel<<<kBlocks, kThreads, 0, cudaStreamPerThread>>>(values);
        CHECK_CUDA(cudaMemcpyAsync(zeros.data(), values, kThreads, cudaMemcpyDeviceToDevice,
                                   cudaStreamPerThread));
        CHECK_CUDA(cudaStreamSynchronize(cudaStreamPerThread));
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  for (const Values& values : arrays) values.Print();
}

// Replays a graph that holds two launches.
void Replay(cudaGraph_t graph, unsigned flags = 0, bool update = false) {
  cudaGraphExec_t executable = nullptr;
  CHECK_CUDA(cudaGraphInstantiate(&executable, graph, flags));
  cudaGraphExecUpdateResultInfo outcome = {};
  if (update) CHECK_CUDA(cudaGraphExecUpdate(executable, graph, &outcome));
  cudaStream_t stream = NewStream();
  for (int i = 0; i < kLaunches / 2; ++i) CHECK_CUDA(cudaGraphLaunch(executable, stream));
  CHECK_CUDA(cudaStreamSynchronize(stream));
  CHECK_CUDA(cudaGraphExecDestroy(executable));
  CHECK_CUDA(cudaGraphDestroy(graph));
}

cudaGraph_t Capture(const Values& values) {
  cudaStream_t stream = NewStream();
  cudaGraph_t graph = nullptr;
  CHECK_CUDA(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  LaunchAdvance(values, stream, 2);
  CHECK_CUDA(cudaStreamEndCapture(stream, &graph));
  return graph;
}

template <unsigned kFlags, bool kUpdate>
void CapturedGraph(const Files&) {
  const Values values;
  Replay(Capture(values), kFlags, kUpdate);
  values.Print();
}

void AroundGraph(const Files&) {
  const Values values;
  LaunchAdvance(values, nullptr);
  CHECK_CUDA(cudaStreamSynchronize(nullptr));
  Replay(Capture(values));
  LaunchAdvance(values, nullptr);
  values.Print();
}

void ChildGraph(const Files&) {
  const Values values;
  cudaGraph_t parent = nullptr;
  cudaGraphNode_t node = nullptr;
  CHECK_CUDA(cudaGraphCreate(&parent, 0));
  CHECK_CUDA(cudaGraphAddChildGraphNode(&node, parent, nullptr, 0, Capture(values)));
  Replay(parent);
  values.Print();
}

void ExplicitGraph(const Files&) {
  Values values;
  cudaKernelNodeParams parameters = {};
  parameters.func = reinterpret_cast<void*>(Advance);
  parameters.gridDim = kBlocks;
  parameters.blockDim = kThreads;
  parameters.kernelParams = values.arguments();
  cudaGraph_t graph = nullptr;
  cudaGraphNode_t first = nullptr;
  cudaGraphNode_t second = nullptr;
  CHECK_CUDA(cudaGraphCreate(&graph, 0));
  CHECK_CUDA(cudaGraphAddKernelNode(&first, graph, nullptr, 0, &parameters));
  CHECK_CUDA(cudaGraphAddKernelNode(&second, graph, &first, 1, &parameters));
  Replay(graph);
  values.Print();
}

// One node is given other data after the first replay, and the other is switched off and on.
void ChangedNodes(const Files&) {
  Values first;
  Values second;
  cudaKernelNodeParams parameters = {};
  parameters.func = reinterpret_cast<void*>(Advance);
  parameters.gridDim = kBlocks;
  parameters.blockDim = kThreads;
  parameters.kernelParams = first.arguments();
  cudaGraph_t graph = nullptr;
  cudaGraphNode_t switched = nullptr;
  cudaGraphNode_t changed = nullptr;
  cudaGraphExec_t executable = nullptr;
  CHECK_CUDA(cudaGraphCreate(&graph, 0));
  CHECK_CUDA(cudaGraphAddKernelNode(&switched, graph, nullptr, 0, &parameters));
  CHECK_CUDA(cudaGraphAddKernelNode(&changed, graph, &switched, 1, &parameters));
  CHECK_CUDA(cudaGraphInstantiate(&executable, graph, 0));
  CHECK_CUDA(cudaGraphLaunch(executable, nullptr));
  CHECK_CUDA(cudaGraphNodeSetEnabled(executable, switched, 0));
  CHECK_CUDA(cudaGraphLaunch(executable, nullptr));
  parameters.kernelParams = second.arguments();
  CHECK_CUDA(cudaGraphExecKernelNodeSetParams(executable, changed, &parameters));
  CHECK_CUDA(cudaGraphLaunch(executable, nullptr));
  CHECK_CUDA(cudaGraphNodeSetEnabled(executable, switched, 1));
  CHECK_CUDA(cudaGraphLaunch(executable, nullptr));
  first.Print();
  second.Print();
}

std::string ReadFile(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), std::istreambuf_iterator<char>()};
}

// Passes the kernel's one parameter now in one of the driver's two ways, and now in the other.
void LaunchWithDriver(CUfunction function, Values& values) {
  static bool in_buffer = false;
  in_buffer = !in_buffer;
  size_t bytes = sizeof(float*);
  void* extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, *values.arguments(), CU_LAUNCH_PARAM_BUFFER_SIZE,
                   &bytes, CU_LAUNCH_PARAM_END};
  CHECK_CUDA(cuLaunchKernel(function, kBlocks, 1, 1, kThreads, 1, 1, 0, nullptr,
                            in_buffer ? nullptr : values.arguments(), in_buffer ? extra : nullptr));
}

// Loads the images as modules, launches their kernels in turn, and unloads them.
void RunImages(const std::vector<std::string>& images) {
  Values values;
  std::vector<CUmodule> modules(images.size());
  std::vector<CUfunction> functions(images.size());
  for (size_t i = 0; i < images.size(); ++i) {
    CHECK_CUDA(cuModuleLoadData(&modules[i], images[i].c_str()));
    CHECK_CUDA(cuModuleEnumerateFunctions(&functions[i], 1, modules[i]));
    CHECK_CUDA(cuFuncLoad(functions[i]));
  }
  for (int i = 0; i < kLaunches; ++i) {
    for (CUfunction function : functions) LaunchWithDriver(function, values);
  }
  values.Print();
  for (CUmodule module : modules) CHECK_CUDA(cuModuleUnload(module));
}

void Modules(const Files& files) {
  std::vector<std::string> images;
  for (const std::string& file : files) images.push_back(ReadFile(file));
  RunImages(images);
}

// One module after the other, so that the driver may hand out the same handles again.
void Reload(const Files& files) {
  for (const std::string& file : files) Modules({file});
}

void Contexts(const Files& files) {
  CHECK_CUDA(cuInit(0));
  for (const std::string& file : files) {
    CUcontext context = nullptr;
#if CUDA_VERSION >= 13000
    CHECK_CUDA(cuCtxCreate(&context, nullptr, 0, 0));
#else
    CHECK_CUDA(cuCtxCreate(&context, 0, 0));
#endif
    Modules({file});
    CHECK_CUDA(cuCtxDestroy(context));
  }
}

void Library(const Files& files) {
  Values values;
  CUlibrary library = nullptr;
  CUkernel kernel = nullptr;
  CHECK_CUDA(cuLibraryLoadFromFile(&library, files.at(0).c_str(), nullptr, nullptr, 0, nullptr,
                                   nullptr, 0));
  CHECK_CUDA(cuLibraryGetKernel(&kernel, library, "ModuleKernel"));
  for (int i = 0; i < kLaunches; ++i)
    LaunchWithDriver(reinterpret_cast<CUfunction>(kernel), values);
  values.Print();
  CHECK_CUDA(cuLibraryUnload(library));
}

void Nvrtc(const Files& files) {
  cudaDeviceProp device;
  CHECK_CUDA(cudaGetDeviceProperties(&device, 0));
  const std::string target = "-arch=sm_" + std::to_string(10 * device.major + device.minor);
  const char* option = target.c_str();
  nvrtcProgram program = nullptr;
  size_t size = 0;
  CHECK_CUDA(nvrtcCreateProgram(&program, ReadFile(files.at(0)).c_str(), "kernel.cu", 0, nullptr,
                                nullptr));
  CHECK_CUDA(nvrtcCompileProgram(program, 1, &option));
  CHECK_CUDA(nvrtcGetCUBINSize(program, &size));
  std::string cubin(size, '\0');
  CHECK_CUDA(nvrtcGetCUBIN(program, cubin.data()));
  CHECK_CUDA(nvrtcDestroyProgram(&program));
  RunImages({cubin});
}

int main(int argc, char** argv) {
  const std::map<std::string, void (*)(const Files&)> paths = {
      {"around-graph", AroundGraph},
      {"captured-graph", CapturedGraph<0, false>},
      {"child-graph", ChildGraph},
      {"clusters", Clusters},
      {"device-graph", CapturedGraph<cudaGraphInstantiateFlagDeviceLaunch, false>},
      {"updated-graph", CapturedGraph<0, true>},
      {"contexts", Contexts},
      {"cooperative", Cooperative},
      {"crowd", Crowd},
      {"explicit-graph", ExplicitGraph},
      {"changed-nodes", ChangedNodes},
      {"extended", Extended},
      {"large-shared", LargeShared},
      {"library", Library},
      {"modules", Modules},
      {"nvrtc", Nvrtc},
      {"reload", Reload},
      {"runtime", Runtime},
      {"streams", Streams},
      {"threads", Threads},
  };
  const auto path = paths.find(argc > 1 ? argv[1] : "");
  if (path == paths.end()) {
    std::fprintf(stderr, "usage: launch_paths PATH [FILE...]\n");
    return 2;
  }
  path->second(Files(argv + 2, argv + argc));
}
