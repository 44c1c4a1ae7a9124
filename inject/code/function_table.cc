#include "inject/code/function_table.h"

#include <algorithm>

#include "inject/code/function_packet.h"

namespace fpprobe::inject {

uint32_t FunctionTable::Intern(std::string_view name, const std::shared_ptr<const Module>& module) {
  Entry entry{.name = std::string(name), .module = module};
  if (module != nullptr) {
    entry.module_hash = module->Hash();
    entry.registers = module->cubin().Resources(module->cubin().FindKernel(name).value()).registers;
  }
  const std::lock_guard lock(mutex_);
  std::vector<uint32_t>& ids = ids_by_name_[entry.name];
  for (const uint32_t id : ids) {
    if (entries_[id - 1].module_hash == entry.module_hash) return id;
  }
  entries_.push_back(std::move(entry));
  return ids.emplace_back(entries_.size());
}

// The functions of that name that have code, narrowed by their registers if there are several.
std::vector<uint32_t> FunctionTable::Namesakes(std::string_view name, uint32_t registers) {
  // A launch gets at least this many, whatever the compiler asked for.
  constexpr uint32_t kLeastRegisters = 16;
  const std::lock_guard lock(mutex_);
  const auto found = ids_by_name_.find(name);
  if (found == ids_by_name_.end()) return {};
  std::vector<uint32_t> ids = found->second;
  std::erase_if(ids, [&](uint32_t id) { return !entries_[id - 1].module_hash; });
  if (ids.size() > 1) {
    std::erase_if(ids, [&](uint32_t id) {
      return std::max(entries_[id - 1].registers.value_or(0), kLeastRegisters) != registers;
    });
  }
  return ids;
}

uint32_t FunctionTable::Identify(uint32_t correlation, std::string_view name, uint32_t registers) {
  if (const uint32_t id = recent_launches_.Find(correlation).value_or(0); id != 0) {
    const std::lock_guard lock(mutex_);
    if (entries_[id - 1].name == name) return id;
  }
  std::vector<uint32_t> ids = Namesakes(name, registers);
  if (ids.empty()) {
    for (const auto& module : modules_.AllWith(name)) Intern(name, module);
    ids = Namesakes(name, registers);
  }
  return ids.size() == 1 ? ids[0] : Intern(name, nullptr);
}

void FunctionTable::Write(uint32_t id) {
  const std::lock_guard write_lock(write_mutex_);
  std::unique_lock lock(mutex_);
  Entry& entry = entries_.at(id - 1);
  if (entry.written) return;
  entry.written = true;
  const std::shared_ptr<const Module> module = std::move(entry.module);
  lock.unlock();
  writer_.Add(field::Packet::function, EncodeFunction(id, entry.name, module.get()));
  if (module != nullptr) module->Evict();
}

}  // namespace fpprobe::inject
