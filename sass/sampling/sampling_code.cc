#include "sass/sampling/sampling_code.h"

#include <numeric>
#include <optional>
#include <utility>
#include <vector>

#include "sass/isa/branch_target.h"
#include "sass/rewrite/relocator.h"
#include "sass/sampling/snapshot_code.h"
#include "sass/sampling/timed_copy.h"
#include "sass/sampling/warp_code.h"

namespace fpprobe::sass {
namespace {

// The first copy keeps its place in the lines of the instruction cache.
constexpr uint32_t kLineInstructions = 128 / kInstructionBytes;

// ptxas leaves the scoreboard off where it will never write the register again, or where a later
// access's serves. But snapshots and the census do write the lowest registers.
Instruction WithScoreboardForLowRegisters(Instruction instruction, uint8_t scoreboard) {
  if (instruction.uniform || instruction.space == MemorySpace::kNone) return instruction;
  Word& word = instruction.word;
  if (word.Get(bits::kWriteBarrier) != kNoBarrier) return instruction;
  const auto is_low = [&](BitField field) { return word.Get(field) < kCensusRegisters; };
  const bool only_loads =
      instruction.access == MemoryAccess::kLoad && instruction.space != MemorySpace::kTexture;
  const bool only_stores =
      instruction.access == MemoryAccess::kStore && instruction.space != MemorySpace::kTexture;
  if (instruction.destination.IsRegister() && is_low(bits::kDestination)) {
    word.Set(bits::kWriteBarrier, scoreboard);
  } else if (word.Get(bits::kReadBarrier) == kNoBarrier &&
             (is_low(bits::kRegisterA) ||
              (!only_loads && (!only_stores || is_low(bits::kRegisterB))))) {
    word.Set(bits::kReadBarrier, scoreboard);
  }
  return instruction;
}

// Makes the followed copy of what the relocator moves.
class FollowedCopy : public Inserter {
 public:
  FollowedCopy(Assembler& code, std::span<const Instruction> instructions, const ControlFlow& flow,
               const SamplingPlan& plan, uint32_t request)
      : repeats(instructions.size(), CodeCopy::kLeftOut),
        code_(code),
        instructions_(instructions),
        flow_(flow),
        plan_(plan),
        request_(request) {}

  void PlaceScratch(ops::Register /*first*/) override {}
  void FillScratch() override {}
  void SkipBlock(const Block& /*block*/) override {}
  void Flush() override {}

  void StartBlock(const Block& block) override {
    const auto& [counter, adds] = plan_.census.blocks[flow_.block_of[block.begin]];
    if (!adds) return;
    // A branch that skips the check must not skip the count.
    if (SnapshotAt(plan_, block.begin)) {
      count_after_check_ = counter;
    } else {
      AddCount(code_, plan_.state, *counter);
      SpaceUntil(code_.target().latencies.uniform, block.begin + 1, block.end);
    }
  }

  bool Before(uint32_t index) override {
    if (SnapshotAt(plan_, index)) AddCheck(index);
    if (instructions_[index].flow == Flow::kExit) {
      to_census_.push_back(AddWayOut(code_, instructions_[index]));
      last_exit_ = index;
    }
    if (DoesCheckOfTarget(plan_, instructions_, index)) AddWayPastCheck(index);
    return false;
  }

  void After(uint32_t index) override {
    if (!joints_.empty() && plan_.snapshots[joints_.size() - 1].end == index + 1) {
      joints_.back().resume = code_.size();
    }
  }

  void AddOutOfLine() override {
    if (!to_census_.empty()) {
      for (const uint32_t branch : to_census_) code_.Aim(branch, code_.size());
      AddCensusStores(code_, plan_.state);
      repeats[last_exit_] = AddExit(code_, instructions_[last_exit_]);
    }
    AddSnapshots(code_, instructions_, plan_, joints_, repeats);
  }

  void AddEntry() override {
    start = code_.size();
    to_timed = AddWarpStart(code_, plan_, request_);
  }

  uint32_t start = 0;
  uint32_t to_timed = 0;
  std::vector<uint32_t> repeats;  // Where instructions stand a third time.

 private:
  // Leaves `cycles` between the last instruction and whatever comes at `end`.
  void SpaceUntil(int cycles, uint32_t begin, uint32_t end) {
    code_.Space(cycles - static_cast<int>(StallCycles(instructions_.subspan(begin, end - begin))));
  }

  // With a predicate of its own it tests what the check before found, so that it needn't wait for
  // its own addition.
  void AddCheck(uint32_t index) {
    const SnapshotPlan& snapshot = plan_.snapshots[joints_.size()];
    const SampleMap::Run& run = plan_.map.runs[snapshot.contents.run];
    const WarpState& state = plan_.state;
    const int latency = code_.target().latencies.uniform_branch;
    if (state.saved_due) {
      BorrowDue(code_, state);
      AddTicks(code_, state, run.ticks);
      code_.Space(latency);
    }
    const uint32_t check = code_.Add(ops::BranchIfUniform({state.due}));
    if (state.saved_due) {
      ReturnDue(code_, state);
    } else {
      AddTicks(code_, state, run.ticks);
    }
    if (count_after_check_) AddCount(code_, state, *count_after_check_);
    uint32_t end = run.address / kInstructionBytes + run.instructions;
    if (DoesCheckOfTarget(plan_, instructions_, end - 1)) --end;
    SpaceUntil(latency, index, end);
    joints_.push_back({check, code_.size(), std::exchange(count_after_check_, std::nullopt)});
  }

  // If the lanes disagree or a snapshot is due, the kernel's own branch follows.
  void AddWayPastCheck(uint32_t index) {
    const Instruction& branch = instructions_[index];
    const size_t snapshot = SnapshotAt(plan_, branch.target.value() / kInstructionBytes).value();
    code_.Await(branch.word.Get(bits::kWaitMask));
    ops::Op shortcut =
        ops::BranchIfUniform({plan_.state.due, true}).If({branch.guard, branch.guard_negated});
    // The branch's own stall may be what an instruction at its target needs.
    shortcut.stall = branch.Schedule().stall_cycles;
    const uint32_t at = code_.Add(shortcut);
    code_.words()[at].Set(bits::kNoYield, branch.word.Get(bits::kNoYield));
    code_.Aim(at, joints_[snapshot].check + 1);
  }

  Assembler& code_;
  std::span<const Instruction> instructions_;
  const ControlFlow& flow_;
  const SamplingPlan& plan_;
  const uint32_t request_;
  std::vector<SnapshotJoints> joints_;
  std::optional<SampleMap::Counter> count_after_check_;
  std::vector<uint32_t> to_census_;
  uint32_t last_exit_ = 0;
};

CodeCopy AddUnchangedCopy(Assembler& code, std::span<const Instruction> instructions) {
  while (code.size() % kLineInstructions != 0) code.Add(ops::Nop());
  CodeCopy copy{code.size(), std::vector<uint32_t>(instructions.size())};
  std::iota(copy.new_index.begin(), copy.new_index.end(), copy.base);
  for (const Instruction& instruction : instructions) code.AddUnchanged({&instruction.word, 1});
  return copy;
}

}  // namespace

TwinSection WriteSamplingCode(const Target& target, std::span<const Instruction> instructions,
                              const ControlFlow& flow, const SamplingPlan& plan,
                              const TimingPlan& timing, uint32_t request) {
  const uint8_t scoreboard = ChooseScoreboard(instructions);
  Assembler code(target, scoreboard);
  const uint32_t block_test = AddBlockTest(code, plan.map, request);
  const uint32_t choice = AddWarpChoice(code, plan.map, request);
  CodeCopy unchanged = AddUnchangedCopy(code, instructions);
  code.Aim(block_test, unchanged.base);

  std::vector<Instruction> watched;
  watched.reserve(instructions.size());
  for (const Instruction& instruction : instructions) {
    watched.push_back(WithScoreboardForLowRegisters(instruction, scoreboard));
  }
  FollowedCopy inserter(code, watched, flow, plan, request);
  CodeCopy followed{code.size()};
  followed.new_index = RelocateSection(
      {watched, flow, 0, static_cast<uint32_t>(watched.size())},
      {.block_scratch = std::vector<ops::Register>(flow.blocks.size())}, inserter, code);
  code.Aim(choice, inserter.start);
  TimedCopy timed = AddTimedCopy(code, watched, flow, timing, request);
  code.Aim(inserter.to_timed, timed.start);

  std::vector<Word>& words = code.words();
  for (size_t i = 0; i < instructions.size(); ++i) {
    // The cache of operands saves cycles, and is safe where nothing came between.
    for (const CodeCopy* copy : {&followed, &timed.copy}) {
      const uint32_t place = copy->new_index[i];
      if (i + 1 < instructions.size() && copy->new_index[i + 1] == place + 1) {
        words[place].Set(bits::kReuse, instructions[i].word.Get(bits::kReuse));
      }
    }
    const uint32_t at = followed.new_index[i];
    // What a snapshot repeats names the same place as in the followed copy.
    const auto distance = RelativeDistance(words[at], target.architecture);
    if (distance && inserter.repeats[i] != CodeCopy::kLeftOut) {
      code.Aim(inserter.repeats[i], at + 1 + *distance / kInstructionBytes);
    }
  }
  CodeCopy repeats{followed.base, std::move(inserter.repeats)};
  return {.words = std::move(words),
          .copies = {std::move(unchanged), std::move(followed), std::move(repeats),
                     std::move(timed.copy), std::move(timed.exit)}};
}

}  // namespace fpprobe::sass
