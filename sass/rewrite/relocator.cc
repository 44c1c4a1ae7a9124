#include "sass/rewrite/relocator.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "sass/isa/branch_target.h"
#include "sass/isa/traits.h"
#include "sass/rewrite/refusal.h"

namespace fpprobe::sass {
namespace {

class Relocator {
 public:
  Relocator(const SourceSection& section, const RegisterPlan& plan, Inserter& inserter,
            Assembler& code)
      : instructions_(section.instructions),
        flow_(section.flow),
        begin_(section.begin),
        end_(section.end),
        plan_(plan),
        inserter_(inserter),
        code_(code),
        base_(code.size()) {}

  std::vector<uint32_t> Run() {
    for (uint32_t i = begin_; i < end_; ++i) code_.Add(ops::Branch());
    for (uint32_t i = begin_; i < end_; i = flow_.blocks[flow_.block_of[i]].end) {
      AddBlock(flow_.block_of[i]);
    }
    inserter_.AddOutOfLine();
    const uint32_t entry = begin_ == 0 ? AddEntry() : landing_[0];
    AddPadding();

    for (uint32_t i = 0; i < end_ - begin_; ++i) {
      code_.Aim(base_ + i, i == 0 ? entry : landing_[i]);
      Retarget(i);
    }
    return std::move(new_index_);
  }

 private:
  uint32_t AddEntry() {
    const uint32_t entry = code_.size();
    inserter_.PlaceScratch(plan_.block_scratch.front());
    inserter_.AddEntry();
    inserter_.FillScratch();
    code_.Aim(code_.Add(ops::Branch()), landing_[0]);
    return entry;
  }

  // Scratch registers survive neither a function of the driver's nor a change of place.
  bool LosesScratch(uint32_t b) const {
    const Block& block = flow_.blocks[b];
    if (block.begin != begin_ && CallsDriver(instructions_[block.begin - 1])) return true;
    return std::ranges::any_of(block.predecessors, [&](uint32_t predecessor) {
      return plan_.block_scratch[predecessor] != plan_.block_scratch[b];
    });
  }

  void AddBlock(uint32_t b) {
    const Block& block = flow_.blocks[b];
    inserter_.PlaceScratch(plan_.block_scratch[b]);
    code_.StartBlock();
    const uint32_t start = code_.size();
    const bool open = !IsInCollective(instructions_, block);
    uint32_t next = block.begin;
    if (MustLeadBlock(instructions_[next])) {
      landing_.push_back(start);
      new_index_.push_back(code_.AddOriginal(instructions_[next++]));
    }
    if (open) {
      if (LosesScratch(b)) inserter_.FillScratch();
      inserter_.StartBlock(block);
    } else {
      inserter_.SkipBlock(block);
    }
    for (uint32_t i = next; i < block.end; ++i) {
      landing_.push_back(i == block.begin ? start : code_.size());
      new_index_.push_back(open ? AddInstruction(i) : code_.AddOriginal(instructions_[i]));
    }
    if (open) inserter_.Flush();
  }

  uint32_t AddInstruction(uint32_t i) {
    const Instruction& instruction = instructions_[i];
    const auto change = plan_.limit_changes.find(i);
    const bool changes_limit = change != plan_.limit_changes.end();
    if (instruction.flow != Flow::kNext || changes_limit) inserter_.Flush();
    const bool result_is_read = inserter_.Before(i);
    // A callee of the driver's, or another warp, may get the registers that added code still reads.
    if (CallsDriver(instruction) || changes_limit) {
      code_.AwaitProbes();
      code_.Add(ops::Nop());
    }
    const uint32_t index = code_.AddOriginal(instruction, result_is_read);
    inserter_.After(i);
    if (changes_limit) {
      code_.words()[index].Set(code_.target().fields.register_limit, change->second.registers);
      if (change->second.scratch) {
        inserter_.PlaceScratch(*change->second.scratch);
        inserter_.FillScratch();
      }
    }
    return index;
  }

  // As ptxas ends a section: the GPU fetches ahead.
  void AddPadding() {
    constexpr uint32_t kAlignment = 128 / kInstructionBytes;
    const uint32_t stop = code_.Add(ops::Branch());
    code_.Aim(stop, stop);
    while (code_.size() <= stop + kAlignment || code_.size() % kAlignment != 0)
      code_.Add(ops::Nop());
  }

  void Retarget(uint32_t i) {
    const Instruction& instruction = instructions_[begin_ + i];
    const std::optional<int64_t> distance =
        RelativeDistance(instruction.word, code_.target().architecture);
    if (!distance) return;
    const int64_t target = int64_t{i} + 1 + *distance / int64_t{kInstructionBytes};
    if (*distance % kInstructionBytes != 0 || target < 0 || target >= std::ssize(landing_)) {
      throw Refusal("it branches out of its own code");
    }
    // Without a target it adds a register that holds an original address.
    code_.Aim(new_index_[i], instruction.target ? landing_[target] : base_ + target);
  }

  std::span<const Instruction> instructions_;
  const ControlFlow& flow_;
  const uint32_t begin_;
  const uint32_t end_;
  const RegisterPlan& plan_;
  Inserter& inserter_;
  Assembler& code_;
  const uint32_t base_;

  std::vector<uint32_t> new_index_;
  std::vector<uint32_t> landing_;  // Where a branch to the instruction goes now.
};

}  // namespace

bool IsInCollective(std::span<const Instruction> instructions, const Block& block) {
  if (block.begin == 0) return false;
  const Instruction& before = instructions[block.begin - 1];
  if (before.opcode != Opcode::kWarpsync || !before.target) return false;
  if (instructions[block.end - 1].opcode != Opcode::kEndcollective) {
    throw Refusal("it has a collective section of an unknown form");
  }
  return true;
}

bool MustLeadBlock(const Instruction& instruction) {
  return instruction.opcode == Opcode::kB2r && !instruction.Guarded();
}

bool CallsDriver(const Instruction& instruction) {
  return IsAbsoluteCall(instruction) && !instruction.target;
}

std::vector<uint32_t> RelocateSection(const SourceSection& section, const RegisterPlan& plan,
                                      Inserter& inserter, Assembler& code) {
  return Relocator(section, plan, inserter, code).Run();
}

}  // namespace fpprobe::sass
