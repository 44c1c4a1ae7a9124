#include "inject/replay/variant_loader.h"

#include <algorithm>
#include <atomic>
#include <future>
#include <utility>

#include "inject/host/quiet_io.h"

namespace fpprobe::inject {

VariantLoader::VariantLoader(ReplayStream& stream, FunctionSettings& settings,
                             const LaunchCall& call, const Kernel& kernel, ptx::Kernel source)
    : stream_(stream),
      settings_(settings),
      call_(call),
      kernel_(kernel),
      source_(std::move(source)) {
  driver_.Check(driver_.cuFuncLoad(kernel.function), "cuFuncLoad");
  for (const ptx::Variable& variable : source_.Variables()) {
    if (variable.compilers) continue;
    CUdeviceptr address = 0;
    size_t bytes = 0;
    if (driver_.cuModuleGetGlobal(&address, &bytes, kernel.module_handle, variable.name.c_str()) !=
        CUDA_SUCCESS) {
      throw ReplayRefusal("the driver doesn't say where its variable " + variable.name + " is");
    }
    if (variable.space == ptx::Variable::kConstant) {
      constants_.push_back({variable.name, {address, address + bytes}});
      continue;
    }
    source_.Bind(variable.name, address);
    if (PrivateAllocationAt(driver_, address)) variables_.push_back({address, address + bytes});
  }
}

std::vector<AddressRange> VariantLoader::LikelyWritten() const {
  std::vector<AddressRange> likely = AllocationsInArguments(driver_, call_, kernel_.function);
  likely.insert(likely.end(), variables_.begin(), variables_.end());
  return likely;
}

void VariantLoader::CapRegisters(uint32_t registers) {
  source_ = ptx::Edited(source_, Edits{{.kind = KindOfEdit::kRegisterCap, .amount = registers}});
}

LoadedVariant VariantLoader::Compile(const std::string& text, const Edits& edits) const {
  LoadedVariant variant = {.module = CompilePtx(driver_, text)};
  variant.function = FunctionIn(driver_, variant.module.get(), kernel_.name);
  if (!settings_.Copy(kernel_, *call_.function, variant.function)) {
    throw DriverError("it can't be given the kernel's attributes");
  }
  for (const ptx::Edit& edit : edits) {
    if (edit.kind != KindOfEdit::kCarveout) continue;
    const int percent =
        edit.amount ? static_cast<int>(*edit.amount) : CU_SHAREDMEM_CARVEOUT_DEFAULT;
    driver_.Check(
        driver_.cuFuncSetAttribute(variant.function,
                                   CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, percent),
        "cuFuncSetAttribute");
  }
  if (driver_.FunctionAttribute(variant.function, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK) <
      call_.shape.ThreadsPerBlock()) {
    throw DriverError("it needs too many registers for the launch's block size");
  }
  for (const auto& [name, original] : constants_) {
    CUdeviceptr copy = 0;
    size_t bytes = 0;
    // An edit may have removed its last use.
    const CUresult result =
        driver_.cuModuleGetGlobal(&copy, &bytes, variant.module.get(), name.c_str());
    if (result == CUDA_ERROR_NOT_FOUND) continue;
    driver_.Check(result, "cuModuleGetGlobal");
    stream_.Copy(copy, original.begin, std::min<uint64_t>(bytes, SizeOf(original)));
  }
  return variant;
}

LoadedVariant VariantLoader::Load(const Edits& edits) const {
  return Compile(ptx::Edited(source_, edits).Text(), edits);
}

LoadedVariant VariantLoader::LoadFenced(const Edits& edits) const {
  return CompileFenced(ptx::Edited(source_, edits), edits);
}

LoadedVariant VariantLoader::LoadProbed(const ptx::ProbedKernel& probed) const {
  LoadedVariant variant = CompileFenced(probed.kernel, {});
  CUdeviceptr address = 0;
  size_t bytes = 0;
  driver_.Check(
      driver_.cuModuleGetGlobal(&address, &bytes, variant.module.get(), ptx::kCountersVariable),
      "cuModuleGetGlobal");
  variant.counters = {address, address + bytes};
  return variant;
}

LoadedVariant VariantLoader::CompileFenced(const ptx::Kernel& kernel, const Edits& edits) const {
  const ptx::FencedKernel fenced = ptx::Fence(kernel, call_.shape.ThreadsPerBlock());
  LoadedVariant variant = Compile(fenced.text, edits);
  variant.store_sites = fenced.store_sites;
  driver_.Check(
      driver_.cuModuleGetGlobal(&variant.fence, nullptr, variant.module.get(), ptx::kFenceVariable),
      "cuModuleGetGlobal");
  return variant;
}

size_t VariantLoader::InParallel(size_t count, std::chrono::steady_clock::time_point deadline,
                                 const std::function<void(size_t)>& job) const {
  constexpr size_t kMostThreads = 8;
  std::atomic<size_t> next = 0;
  const auto work = [&] {
    const CallRouter::OwnCalls own;
    driver_.Check(driver_.cuCtxPushCurrent(call_.context), "cuCtxPushCurrent");
    for (size_t index = 0;
         std::chrono::steady_clock::now() < deadline && (index = next++) < count;) {
      job(index);
    }
  };
  std::vector<std::future<void>> threads;
  {
    const SignalBlock block;
    while (threads.size() < std::min(count, kMostThreads)) {
      threads.push_back(std::async(std::launch::async, work));
    }
  }
  for (std::future<void>& thread : threads) thread.get();
  return std::min(next.load(), count);
}

}  // namespace fpprobe::inject
