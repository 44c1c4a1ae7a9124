#include "ptx/rewrite/asserts.h"

#include <algorithm>
#include <set>

#include "ptx/flow/control_flow.h"
#include "ptx/rewrite/loop_counters.h"
#include "ptx/text/instruction.h"

namespace fpprobe::ptx {
namespace {

std::vector<size_t> FindAsserts(const Function& function, const BuildStyle&) {
  return InstructionsWhere(function, IsFailedAssert);
}

bool OnlyJumps(const Function& function, const Block& block) {
  return block.successors.size() == 1 &&
         std::all_of(function.body.begin() + block.begin, function.body.begin() + block.end,
                     [](const Statement& each) {
                       return each.kind != Statement::kInstruction || each.Is("bra");
                     });
}

// What follows such a call must go too: a trap, or loads of what the call might have changed. So
// the branches to its block are made to go the other way, as they do while the assert holds.
void AvoidDeadEnds(Function& function, const std::vector<size_t>& calls) {
  const ControlFlow flow(function);
  const std::vector<Block>& blocks = flow.blocks();
  std::vector<size_t> pending;
  for (const size_t call : calls) {
    if (function.body[call].guard.empty()) pending.push_back(flow.BlockOf(call));
  }
  for (std::set<size_t> seen; !pending.empty();) {
    const size_t dead_end = pending.back();
    pending.pop_back();
    if (!seen.insert(dead_end).second) continue;
    for (const size_t from : blocks[dead_end].predecessors) {
      Statement& last = function.body[blocks[from].end - 1];
      if (OnlyJumps(function, blocks[from])) {
        pending.push_back(from);
      } else if (last.Is("bra ret") && !last.guard.empty()) {
        if (dead_end == from + 1) {
          last.guard.clear();
        } else {
          last.kind = Statement::kRemoved;
        }
      }
    }
  }
}

bool IsLive(const ControlFlow& flow, size_t block) {
  return block == 0 || !flow.blocks()[block].predecessors.empty();
}

// ptxas would drop these too, but with them a loop's "nounroll" pragma.
void RemoveDeadCode(Function& function) {
  const ControlFlow flow(function);
  Statement* jump = nullptr;
  for (size_t i = 0; i < function.body.size(); ++i) {
    Statement& each = function.body[i];
    const size_t block = flow.BlockOf(i);
    if (each.kind == Statement::kLabel && jump != nullptr && jump->operands[0] == each.text) {
      jump->kind = Statement::kRemoved;
      const std::vector<size_t>& entries = flow.blocks()[block].predecessors;
      const auto live = [&](size_t from) { return IsLive(flow, from); };
      if (std::ranges::count_if(entries, live) == 1) each.kind = Statement::kRemoved;
      jump = nullptr;
    } else if (each.kind == Statement::kLabel && IsLive(flow, block)) {
      jump = nullptr;
    }
    if (each.kind != Statement::kInstruction) continue;
    if (!IsLive(flow, block)) {
      each.kind = Statement::kRemoved;
    } else {
      jump = each.Is("bra") && each.guard.empty() ? &each : nullptr;
    }
  }
  function.Splice();
}

void RemoveAsserts(Function& function, const std::vector<size_t>& sites, const Extent&,
                   const BuildStyle&) {
  AvoidDeadEnds(function, sites);
  RemoveCalls(function, sites);
  function.Splice();
  RemoveDeadCode(function);
  GiveLoopsCounters(function);
}

}  // namespace

const Pass kAssertsPass{FindAsserts, RemoveAsserts};

void RemoveCalls(Function& function, const std::vector<size_t>& calls) {
  std::set<std::string_view> parameters;
  for (const size_t index : calls) {
    const std::optional<Call> call = CallOf(function.body[index]);
    for (const std::string_view name : call->arguments) {
      if (function.Register(name) == nullptr) parameters.insert(name);
    }
    function.body[index].kind = Statement::kRemoved;
  }
  for (Statement& each : function.body) {
    const bool declares = each.text.starts_with(".param");
    if (!declares && !each.Is("st")) continue;
    const auto names = NamesIn(declares ? std::string_view(each.text) : AddressOperand(each));
    if (!names.empty() && parameters.contains(names[0])) each.kind = Statement::kRemoved;
  }
}

}  // namespace fpprobe::ptx
