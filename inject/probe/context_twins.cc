#include "inject/probe/context_twins.h"

#include <algorithm>

#include "sass/analysis/occupancy.h"

namespace fpprobe::inject {

ContextTwins::Lookup ContextTwins::Find(const Kernel& kernel, uint32_t threads_per_block) const {
  const auto found = entries_.find({kernel.module_handle, kernel.name});
  if (found == entries_.end()) return {};
  const Entry& entry = found->second;
  const uint32_t most_registers = sass::MostRegistersFor(threads_per_block);
  for (const std::shared_ptr<LoadedTwin>& twin : entry.twins) {
    if (twin->code.registers <= most_registers) return {.twin = twin};
  }
  return {.refusal = most_registers <= entry.refused_registers ? entry.refusal : ""};
}

void ContextTwins::LoadEntry(CUmodule handle, const std::shared_ptr<const Module>& module,
                             const std::string& name, uint32_t most_registers) {
  Entry& entry = entries_[{handle, name}];
  try {
    if (module == nullptr) throw sass::Refusal("its module has been unloaded");
    if (!readback_ && services_.settings.mode == Mode::kCount) readback_.emplace(services_, log_);
    const auto twin = LoadedTwin::Load(services_, module, handle, name, most_registers);
    if (readback_) readback_->Reserve(*twin);
    twins_.push_back(twin);
    entry.twins.push_back(twin);
  } catch (const std::runtime_error& error) {
    entry.refusal = error.what();
    entry.refused_registers = most_registers;
  }
}

void ContextTwins::Load(const Kernel& kernel, uint32_t threads_per_block) {
  const Lookup known = Find(kernel, threads_per_block);
  if (known.twin != nullptr || !known.refusal.empty()) return;
  LoadEntry(kernel.module_handle, kernel.module.lock(), kernel.name,
            sass::MostRegistersFor(threads_per_block));
}

void ContextTwins::LoadAll(CUmodule handle, const std::shared_ptr<const Module>& module,
                           size_t most_kernels) {
  // Libraries' modules hold many large kernels, few of which are ever launched.
  constexpr uint32_t kLargestBlock = 1024;
  constexpr size_t kBytesPerKernel = 16 << 10;
  if (!modules_with_neighbours_.insert(handle).second) return;
  const sass::Cubin& cubin = module->cubin();
  size_t bytes = 0;
  for (const uint32_t symbol : cubin.kernels())
    bytes += cubin.elf().symbols()[symbol].entry.st_size;
  if (cubin.kernels().size() > most_kernels || bytes > most_kernels * kBytesPerKernel) return;
  const uint32_t probe_registers = sass::RegistersForAllProbes();
  for (const uint32_t symbol : cubin.kernels()) {
    const std::string name(cubin.elf().symbols()[symbol].name);
    if (entries_.contains({handle, name}) || !filter_.Matches(name)) continue;
    // Its block size is unknown, so it is made for the largest that leaves room for all probes.
    const sass::KernelResources resources = cubin.Resources(symbol);
    uint32_t threads = resources.max_threads_per_block.value_or(kLargestBlock);
    while (threads > 1 &&
           sass::MostRegistersFor(threads) < resources.registers.value_or(0) + probe_registers) {
      threads /= 2;
    }
    LoadEntry(handle, module, name, sass::MostRegistersFor(threads));
  }
}

void ContextTwins::Harvest() {
  if (readback_) readback_->Harvest();
}

bool ContextTwins::NeedsTidying() const {
  return !retired_.empty() || std::ranges::any_of(twins_, [](const auto& twin) {
    return twin->unread.launches != 0 || twin->overlapped;
  });
}

void ContextTwins::Tidy(uint32_t correlation) {
  if (readback_) readback_->ReadNow(twins_, correlation);
  for (const std::shared_ptr<LoadedTwin>& twin : std::exchange(retired_, {})) {
    services_.driver.cuModuleUnload(twin->module);
    std::erase(twins_, twin);
  }
}

uint64_t ContextTwins::UnreadLaunches() const {
  uint64_t launches = readback_ ? readback_->LaunchesUnderWay() : 0;
  for (const std::shared_ptr<LoadedTwin>& twin : twins_) launches += twin->unread.launches;
  return launches;
}

void ContextTwins::Retire(CUmodule module) {
  modules_with_neighbours_.erase(module);
  std::erase_if(entries_, [&](const auto& item) {
    if (item.first.first != module) return false;
    retired_.insert(item.second.twins.begin(), item.second.twins.end());
    return true;
  });
}

}  // namespace fpprobe::inject
