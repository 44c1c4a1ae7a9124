#include "inject/replay/replay_stream.h"

#include <algorithm>
#include <array>
#include <thread>

#include "inject/cuda/later_constants.h"
#include "inject/replay/own_kernels.h"

namespace fpprobe::inject {
namespace {

// The others tie a launch to the program's events and to its neighbours in the stream.
bool ShapesExecution(const CUlaunchAttribute& attribute) {
  return attribute.id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION ||
         attribute.id == CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE ||
         attribute.id == CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW ||
         attribute.id == kCarveoutOfLaunch;
}

}  // namespace

template <typename... Arguments>
void ReplayStream::LaunchOwn(CUfunction function, uint32_t blocks, uint32_t threads,
                             Arguments... arguments) {
  std::array<void*, sizeof...(arguments)> pointers = {&arguments...};
  const CUlaunchConfig config = {blocks, 1, 1, threads, 1, 1, 0, stream_.get()};
  driver_.Check(driver_.cuLaunchKernelEx(&config, function, pointers.data(), nullptr),
                "cuLaunchKernelEx");
}

template <typename Work>
uint64_t ReplayStream::BetweenEventsNs(const Work& work, Duration patience) {
  // Or the time would hold the host's, from one call to the next.
  constexpr uint64_t kPauseCycles = 150'000;
  LaunchOwn(pause_, 1, 1, kPauseCycles);
  driver_.Check(driver_.cuEventRecord(start_.get(), stream_.get()), "cuEventRecord");
  work();
  driver_.cuEventRecord(end_.get(), stream_.get());
  Finish(patience);
  float milliseconds = 0;
  driver_.Check(driver_.cuEventElapsedTime(&milliseconds, start_.get(), end_.get()),
                "cuEventElapsedTime");
  return static_cast<uint64_t>(milliseconds * 1e6);
}

ReplayStream::ReplayStream(const DriverApi& driver, const LaunchCall& call)
    : driver_(driver),
      call_(call),
      own_kernels_(CompilePtx(driver, OwnKernels())),
      pause_(FunctionIn(driver, own_kernels_.get(), "Pause")),
      deadline_(FunctionIn(driver, own_kernels_.get(), "Deadline")),
      compare_(FunctionIn(driver, own_kernels_.get(), "Compare")) {
  std::ranges::copy_if(call.attributes, std::back_inserter(attributes_), ShapesExecution);
  std::array<uint64_t, 5> empty_ns{};
  for (uint64_t& ns : empty_ns) {
    ns = BetweenEventsNs([&] { LaunchOwn(pause_, 1, 1, uint64_t{0}); }, std::chrono::minutes(1));
  }
  // About what CUPTI gives for an empty kernel.
  constexpr uint64_t kEmptyKernelNs = 1000;
  event_cost_ns_ = std::max(std::ranges::min(empty_ns), kEmptyKernelNs) - kEmptyKernelNs;
}

void ReplayStream::Launch(CUfunction function) {
  const auto& [x, y, z] = call_.shape.grid;
  const auto& [width, height, depth] = call_.shape.block;
  const CUlaunchConfig config = {x,
                                 y,
                                 z,
                                 width,
                                 height,
                                 depth,
                                 call_.shape.dynamic_shared_bytes,
                                 stream_.get(),
                                 attributes_.data(),
                                 static_cast<unsigned>(attributes_.size())};
  driver_.Check(driver_.cuLaunchKernelEx(&config, function, *call_.parameters, *call_.extra),
                "cuLaunchKernelEx");
}

void ReplayStream::Copy(CUdeviceptr to, CUdeviceptr from, uint64_t bytes) {
  if (bytes != 0)
    driver_.Check(driver_.cuMemcpyAsync(to, from, bytes, stream_.get()), "cuMemcpyAsync");
}

void ReplayStream::Clear(CUdeviceptr address, uint64_t bytes) {
  driver_.Check(driver_.cuMemsetD8Async(address, 0, bytes, stream_.get()), "cuMemsetD8Async");
}

void ReplayStream::WriteDeadline(CUdeviceptr to, Duration patience) {
  LaunchOwn(deadline_, 1, 1, to, static_cast<uint64_t>(patience.count()));
}

void ReplayStream::Finish(Duration patience) {
  // A sleep lasts longer than most work.
  constexpr std::chrono::microseconds kSpin(2000);
  constexpr std::chrono::microseconds kSleep(100);
  const auto start = std::chrono::steady_clock::now();
  Duration waited{};
  CUresult result = CUDA_SUCCESS;
  while ((result = driver_.cuStreamQuery(stream_.get())) == CUDA_ERROR_NOT_READY &&
         waited < patience) {
    if (waited > kSpin) std::this_thread::sleep_for(kSleep);
    waited = std::chrono::steady_clock::now() - start;
  }
  waited_ += waited;
  if (result == CUDA_SUCCESS) return;
  if (result == CUDA_ERROR_NOT_READY) {
    throw RuinedContext(field::VariantFailure::VARIANT_FAILURE_ENDLESS, "it could not be stopped");
  }
  throw RuinedContext(field::VariantFailure::VARIANT_FAILURE_FAULTED, driver_.NameOf(result));
}

uint64_t ReplayStream::TimeNs(CUfunction function, Duration patience) {
  const uint64_t ns = BetweenEventsNs([&] { Launch(function); }, patience);
  return std::max(ns, event_cost_ns_ + 1) - event_cost_ns_;
}

OutputChange ReplayStream::Compare(std::span<const Compared> all) {
  constexpr uint32_t kThreads = 256;
  constexpr uint64_t kMostBlocks = 1024;
  Clear(change_.address(), sizeof(OutputChange));
  for (const auto& [now, before, types, bytes] : all) {
    LaunchOwn(compare_, std::min(bytes / kThreads + 1, kMostBlocks), kThreads, now, before, types,
              bytes, change_.address());
  }
  OutputChange change;
  Read(std::span(&change, 1), change_.address());
  return change;
}

}  // namespace fpprobe::inject
