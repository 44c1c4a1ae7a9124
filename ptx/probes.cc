#include "ptx/probes.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "ptx/fence/fusion.h"
#include "ptx/flow/control_flow.h"
#include "ptx/flow/uses.h"
#include "ptx/probes/accesses.h"
#include "ptx/probes/float_work.h"
#include "ptx/probes/keepers.h"
#include "ptx/probes/slow_operands.h"
#include "ptx/probes/value_checks.h"
#include "ptx/rewrite/register_cap.h"

namespace fpprobe::ptx {
namespace {

// What a pass has added has no place in the text.
bool IsOperation(const Statement& statement) {
  return statement.kind == Statement::kInstruction && statement.offset != 0;
}

// ptxas folds a change of sign into the operations that read it, and they do the flushing.
void LeaveFlushingToReaders(Function& function) {
  const Uses uses(function);
  const auto flushes = [&](size_t reader) {
    return function.body[reader].Has("ftz") || function.body[reader].Is("neg abs");
  };
  for (Statement& each : function.body) {
    if (each.Is("neg abs") && !each.operands.empty() &&
        std::ranges::all_of(uses.Readers(each.operands[0]), flushes)) {
      std::erase(each.modifiers, "ftz");
    }
  }
}

// Takes away the functions that call none of the rest, until only cycles are left.
bool IsRecursive(const Module& module) {
  std::map<std::string_view, std::vector<std::string_view>> rest;
  for (const Function& function : module.functions) rest[function.name] = OuterNames(function);
  const auto is_left = [&](std::string_view name) { return rest.contains(name); };
  while (std::erase_if(rest, [&](const auto& each) {
           return std::ranges::none_of(each.second, is_left);
         }) > 0) {
  }
  return !rest.empty();
}

// A copy fills whole lines of the cache.
void LayOutCounters(uint32_t used, ProbeMap& map) {
  constexpr uint32_t kLineCounters = 16;
  constexpr uint32_t kMostCopies = 128;
  constexpr uint32_t kMostCounters = 1 << 18;
  map.counters = (used / kLineCounters + 1) * kLineCounters;
  map.copies = std::bit_floor(std::clamp(kMostCounters / map.counters, 1U, kMostCopies));
}

class Prober {
 public:
  explicit Prober(Module module) : module_(std::move(module)) {
    map_.checked_types.set();
    for (const auto type : {sass::CheckedType::kOtherTensor, sass::CheckedType::kAtomic}) {
      map_.checked_types.reset(static_cast<size_t>(type));
    }
  }

  ProbedKernel Run() && {
    for (Function& function : module_.functions) {
      if (function.defined) ProbeFunction(function);
    }
    LayOutCounters(shared_.counters, map_);
    for (Function& function : module_.functions) {
      function.Splice({{0, {Verbatim(FindCounters(map_) + ChooseMeasuredBlocks())}}});
    }
    for (Function& helper : shared_.helpers) module_.functions.push_back(std::move(helper));
    module_.variables.push_back({.head = ".visible .global .align 128 .u64 " +
                                         std::string(kCountersVariable) + "[" +
                                         std::to_string(map_.counters * map_.copies) + "]"});
    for (const auto& [address, offset] : module_.origins) {
      const auto found = by_offset_.find(offset);
      map_.origins[address] =
          found != by_offset_.end() ? std::optional(found->second) : std::nullopt;
    }
    return {Kernel(std::move(module_)), std::move(map_)};
  }

 private:
  void ProbeFunction(Function& function) {
    FuseAsPtxasWould(function);
    LeaveFlushingToReaders(function);
    const ControlFlow flow(function);
    const std::vector<Keepers> keepers = FindKeepers(function, flow);
    ProbeCode code(function, shared_);
    for (const Block& block : flow.blocks()) {
      bool is_counted = false;
      for (size_t i = block.begin; i < block.end; ++i) {
        if (!IsOperation(function.body[i])) continue;
        if (!std::exchange(is_counted, true)) {
          map_.blocks.push_back(code.Allocate(kLaneCounters));
          code.Before(i, CountLanes(map_.blocks.back(), ""));
        }
        ProbeOperation(code, i, keepers[i]);
      }
    }
    std::move(code).Insert();
  }

  void ProbeOperation(ProbeCode& code, size_t index, const Keepers& keepers) {
    const Statement& statement = code.function().body[index];
    by_offset_[statement.offset] = map_.operations.size();
    ProbedOperation& operation = map_.operations.emplace_back(
        ProbedOperation{.spelling = statement.Spelling(),
                        .line = statement.line,
                        .block = static_cast<uint32_t>(map_.blocks.size() - 1)});
    if (!statement.guard.empty() && !EndsBlock(statement)) {
      operation.guard = code.Allocate(kLaneCounters);
      code.Before(index, CountLanes(*operation.guard, statement.guard));
    }
    operation.access = ProbeAccess(code, index);
    operation.slow_operands = ProbeSlowOperands(code, index);
    const FloatWork work = FloatWorkOf(statement);
    map_.checked_types &= ~work.unchecked_types;
    if (!work.operations.empty()) operation.values = ProbeValues(code, index, work, keepers);
  }

  Module module_;
  ProbeMap map_;
  SharedByProbes shared_;
  std::map<size_t, uint32_t> by_offset_;
};

}  // namespace

std::optional<std::string> WhyNotProbed(const Kernel& kernel) {
  // The driver would compile for minutes.
  constexpr size_t kMostStatements = 30'000;
  // ptxas ignores setmaxnreg in a kernel that makes calls, as probes do.
  if (SharesOutRegisters(kernel.module())) return "its warps hand registers to each other";
  size_t statements = 0;
  for (const Function& function : kernel.module().functions) statements += function.body.size();
  if (statements > kMostStatements) return "its PTX has over 30,000 statements";
  if (IsRecursive(kernel.module())) return "it is recursive, and probes could overflow its stack";
  return std::nullopt;
}

ProbedKernel Probe(const Kernel& kernel) { return Prober(kernel.module()).Run(); }

}  // namespace fpprobe::ptx
