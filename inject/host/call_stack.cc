#include "inject/host/call_stack.h"

#include <unwind.h>

#include <utility>

#include "inject/host/symbol_table.h"

namespace fpprobe::inject {

// glibc's backtrace would load libgcc_s into the host. This unwinder is linked in.
CallStack TakeCallStack(size_t most_frames, const LoadedObject* last_object) {
  struct Walk {
    CallStack stack;
    const LoadedObject* last_object;
  } walk{{}, last_object};
  walk.stack.reserve(most_frames);
  _Unwind_Backtrace(
      [](_Unwind_Context* frame, void* data) {
        auto& [stack, last] = *static_cast<Walk*>(data);
        const uintptr_t return_address = _Unwind_GetIP(frame);
        if (stack.size() == stack.capacity() || return_address == 0 ||
            (last != nullptr && last->Holds(return_address))) {
          return _URC_END_OF_STACK;
        }
        stack.push_back(return_address - 1);
        return _URC_NO_REASON;
      },
      &walk);
  return std::move(walk.stack);
}

void FrameNames::Learn(std::span<const uintptr_t> addresses) {
  std::vector<uintptr_t> unknown;
  for (const uintptr_t address : addresses) {
    if (frames_.try_emplace(address).second) unknown.push_back(address);
  }
  if (unknown.empty()) return;
  for (const LoadedObject& object : LoadedObjects()) {
    std::map<uintptr_t, std::string> symbols;
    for (const uintptr_t address : unknown) {
      if (object.Holds(address)) symbols.try_emplace(address);
    }
    if (symbols.empty()) continue;
    const bool beneath_api =
        object.IsCudaLibrary() || object.Holds(reinterpret_cast<uintptr_t>(&TakeCallStack));
    if (!beneath_api) SymbolTable(object).NameFunctions(symbols);
    const std::string path = object.Path();
    for (auto& [address, symbol] : symbols) {
      frames_[address] = {path, object.build_id, address - object.bias, std::move(symbol),
                          beneath_api};
    }
  }
}

}  // namespace fpprobe::inject
