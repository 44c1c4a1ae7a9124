#include "ptx/rewrite/loop_counters.h"

#include <algorithm>

#include "ptx/flow/control_flow.h"
#include "ptx/flow/uses.h"
#include "ptx/text/instruction.h"
#include "ptx/text/phrases.h"

namespace fpprobe::ptx {
namespace {

// Consecutive blocks that are entered only at the top, and repeated only by the last.
struct Loop {
  size_t begin = 0;
  size_t last_block_begin = 0;
  size_t end = 0;

  bool Holds(size_t statement) const { return statement >= begin && statement < end; }
  bool EndsWith(size_t statement) const { return statement >= last_block_begin && statement < end; }
};

std::optional<Loop> LoopAt(const Function& function, const std::vector<Block>& blocks,
                           size_t head) {
  const std::vector<size_t>& entries = blocks[head].predecessors;
  if (entries.size() != 2 || entries[0] + 1 != head || entries[1] < head) return std::nullopt;
  const Statement& before = function.body[blocks[head].begin - 1];
  if (EndsBlock(before) && before.guard.empty()) return std::nullopt;
  const size_t last = entries[1];
  for (size_t inner = head + 1; inner <= last; ++inner) {
    for (const size_t from : blocks[inner].predecessors) {
      if (from < head || from > last) return std::nullopt;
    }
  }
  return Loop{blocks[head].begin, blocks[last].begin, blocks[last].end};
}

bool IsAddition(const Statement& each) {
  return each.Spelling() == "add.s32" && each.operands.size() == 3 && each.guard.empty();
}

// A register's value plus a number, and the statement that read the register.
struct Sum {
  std::string_view base;
  uint64_t offset = 0;
  size_t read_at = 0;
};

// The name's one writer in the loop, if it runs on every turn that reads the name after it.
std::optional<size_t> WriterIn(const Uses& uses, const Loop& loop, std::string_view name) {
  const std::span<const size_t> writers = uses.Writers(name);
  const auto in_loop = [&](size_t statement) { return loop.Holds(statement); };
  if (std::ranges::count_if(writers, in_loop) != 1) return std::nullopt;
  const size_t writer = *std::ranges::find_if(writers, in_loop);
  return writers.size() == 1 || loop.EndsWith(writer) ? std::optional(writer) : std::nullopt;
}

// Follows additions of numbers back to the start of the turn.
std::optional<Sum> Traced(const Function& function, const Uses& uses, const Loop& loop, Sum sum) {
  while (const std::optional<size_t> writer = WriterIn(uses, loop, sum.base)) {
    if (*writer >= sum.read_at) return sum;
    const Statement& each = function.body[*writer];
    const auto number = IsAddition(each) ? IntegerIn(each.operands[2]) : std::nullopt;
    if (!number) break;
    sum = {each.operands[1], sum.offset + *number, *writer};
  }
  return std::nullopt;
}

// Whether it makes addresses from an index, and doesn't only step pointers.
bool WidensIndex(const Function& function, const Uses& uses, const Loop& loop) {
  return std::any_of(
      function.body.begin() + loop.begin, function.body.begin() + loop.end,
      [&](const Statement& each) {
        const bool widens = each.Has("wide") || (each.Is("cvt") && each.Has("s64 u64"));
        return widens && each.operands.size() > 1 && WriterIn(uses, loop, each.operands[1]);
      });
}

void GiveCounter(Function& function, const Uses& uses, const Loop& loop,
                 std::map<size_t, std::vector<Statement>>& before) {
  const std::optional<size_t> test = uses.SoleWriter(function.body[loop.end - 1].guard);
  if (!test || !loop.EndsWith(*test)) return;
  Statement& comparison = function.body[*test];
  if (comparison.Spelling() != "setp.ne.s32" || comparison.operands.size() != 3) return;
  const std::optional<size_t> adder = uses.SoleWriter(comparison.operands[1]);
  if (!adder || !loop.EndsWith(*adder) || *adder > *test) return;
  const Statement& addition = function.body[*adder];
  if (!IsAddition(addition)) return;
  const auto in_loop = [&](size_t statement) { return loop.Holds(statement); };
  for (const size_t side : {1, 2}) {
    const std::string& fixed = addition.operands[side];
    const auto index = Traced(function, uses, loop, {addition.operands[3 - side], 0, *adder});
    if (!index || std::ranges::any_of(uses.Writers(fixed), in_loop)) continue;
    const auto step = Traced(function, uses, loop, {index->base, 0, loop.end});
    if (!step || step->base != index->base) continue;

    const std::string counter = function.NewRegister("b32");
    const auto add = [&](uint64_t number) {
      return Instruction(
          "add.s32", {counter, counter, std::to_string(static_cast<int32_t>(number))}, addition);
    };
    before[loop.begin] = {
        Instruction("add.s32", {counter, std::string(index->base), fixed}, addition),
        add(index->offset - step->offset)};
    before[*adder].push_back(add(step->offset));
    comparison.operands[1] = counter;
    return;
  }
}

}  // namespace

void GiveLoopsCounters(Function& function) {
  const ControlFlow flow(function);
  const Uses uses(function);
  std::map<size_t, std::vector<Statement>> before;
  for (size_t head = 1; head < flow.blocks().size(); ++head) {
    const std::optional<Loop> loop = LoopAt(function, flow.blocks(), head);
    if (loop && !WidensIndex(function, uses, *loop)) GiveCounter(function, uses, *loop, before);
  }
  function.Splice(std::move(before));
}

}  // namespace fpprobe::ptx
