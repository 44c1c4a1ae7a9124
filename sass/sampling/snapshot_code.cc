#include "sass/sampling/snapshot_code.h"

#include <algorithm>
#include <utility>

#include "sass/rewrite/scratch.h"
#include "sass/rewrite/stack_pointer.h"
#include "sass/sampling/sample_request.h"
#include "sass/sampling/warp_code.h"

namespace fpprobe::sass {
namespace {

using ops::Source;
using Store = SnapshotPlan::Store;

uint8_t ScoreboardsOfStackPointer(std::span<const Instruction> instructions) {
  uint32_t mask = 0;
  for (const Instruction& instruction : instructions) {
    if (!MayUseStackPointer(instruction)) continue;
    mask |= 1U << instruction.word.Get(bits::kWriteBarrier);
    mask |= 1U << instruction.word.Get(bits::kReadBarrier);
  }
  return mask & ((1U << kScoreboards) - 1);
}

class SnapshotWriter {
 public:
  SnapshotWriter(Assembler& code, std::span<const Instruction> instructions,
                 const SamplingPlan& plan, std::vector<uint32_t>& new_index)
      : code_(code),
        latencies_(code.target().latencies),
        instructions_(instructions),
        plan_(plan),
        state_(plan.state),
        new_index_(new_index),
        stack_scoreboards_(ScoreboardsOfStackPointer(instructions)) {}

  void Write(uint32_t number, const SnapshotJoints& joints) {
    const SnapshotPlan& snapshot = plan_.snapshots[number];
    code_.StartBlock();
    code_.Aim(joints.check, code_.size());
    SaveStackPointer(joints.check + 1);
    if (joints.counter) AddCount(code_, state_, *joints.counter);
    TakeTurn(plan_.map.runs[snapshot.contents.run].ticks);
    StoreScalar(ops::Ballot(kStackPointer, {}), log_page::kActiveLanes);
    StoreScalar(ops::Move(kStackPointer, Source::Immediate(number + 1)), log_page::kNumber);

    uint32_t next = snapshot.begin;
    for (const Store& store : snapshot.stores) {
      for (; next < store.index; ++next) Repeat(next, /*result_is_read=*/false);
      if (!store.is_result) {
        code_.AwaitOperandsOf(instructions_[store.index]);
      } else if (next == store.index) {
        Repeat(next++, /*result_is_read=*/true);
      }
      Add(store);
    }
    Hold(Content::kStackPointer);
    unread_.clear();
    code_.Aim(code_.Add(ops::Branch()), joints.resume);
  }

 private:
  // What R1 holds.
  enum class Content : uint8_t { kStackPointer, kLaneOffset, kScalar };

  // Lanes that called a function from different depths could meet in it. They go without.
  void SaveStackPointer(uint32_t give_up_at) {
    code_.AwaitPredicates();
    code_.Await(stack_scoreboards_);
    code_.Add(ops::Reduce(state_.saved_stack_pointer, ops::Reduction::kAnd, kStackPointer));
    code_.Add(ops::Reduce(state_.temporary, ops::Reduction::kOr, kStackPointer));
    code_.AwaitProbes();
    code_.Add(ops::UniformCompare(state_.due, state_.saved_stack_pointer,
                                  ops::Comparison::kNotEqual, Source::Of(state_.temporary)));
    code_.Space(latencies_.predicate);
    code_.Aim(code_.Add(ops::BranchIfUniform({state_.due})), give_up_at);
  }

  // Picks one of the page's two snapshots, and waits twice as long for the next.
  void TakeTurn(uint32_t ticks) {
    constexpr uint32_t kTopByte = 24;
    static_assert(log_page::kRowBytes == 1U << (31 - kTopByte));
    const uint8_t countdown = state_.census[log_page::kCountdown];
    const uint8_t interval = state_.census[log_page::kInterval];
    code_.Add(ops::UniformMultiply(state_.temporary, interval, kGoldenFraction));
    code_.Add(ops::UniformAdd(countdown, countdown, Source::Of(interval)));
    code_.Space(latencies_.uniform);
    code_.Add(ops::UniformShiftRight(state_.temporary, state_.temporary, kTopByte));
    code_.Add(ops::UniformAdd(interval, interval, Source::Of(interval)));
    code_.Space(latencies_.uniform);
    code_.Add(ops::UniformLogic(state_.page, state_.temporary, log_page::kRowBytes, state_.page,
                                (ops::kA & ops::kB) ^ ops::kC));
    if (state_.saved_due) return ReturnDue(code_, state_);
    AddTicks(code_, state_, ticks);
    code_.Space(latencies_.predicate);
  }

  void Hold(Content wanted) {
    const Content held = std::exchange(content_, wanted);
    if (held == wanted) return;
    if (held == Content::kStackPointer) code_.Await(stack_scoreboards_);
    if (wanted == Content::kStackPointer) {
      code_.AwaitProbes();
      code_.Add(ops::Move(kStackPointer, Source::Uniform(state_.saved_stack_pointer)));
      code_.Settle();
    } else if (wanted == Content::kLaneOffset) {
      // It is a word too high, so that it is never 0 and can stand for a true predicate.
      code_.Add(ops::ReadSpecial(kStackPointer, ops::SpecialRegister::kLane));
      code_.Add(ops::Add(kStackPointer, kStackPointer, Source::Immediate(1)));
      code_.Add(ops::MultiplyAdd(kStackPointer, kStackPointer,
                                 Source::Immediate(log_page::kWordBytes), kZeroRegister));
    }
  }

  void StoreScalar(const ops::Op& load, uint32_t word) {
    Hold(Content::kScalar);
    code_.Add(load);
    const uint32_t offset = log_page::RowOffset(0) + word * log_page::kWordBytes;
    code_.Add(ops::Store(state_.page, kZeroRegister, static_cast<int32_t>(offset), kStackPointer));
  }

  void Add(const Store& store) {
    if (store.of == Store::Of::kScalar) {
      StoreScalar(ops::Move(kStackPointer, store.from), store.at);
      return;
    }
    Hold(Content::kLaneOffset);
    const auto number = static_cast<uint8_t>(store.from.bits);
    const auto in_row = [&](ops::Register value) {
      const uint32_t offset = log_page::RowOffset(store.at) - log_page::kWordBytes;
      return ops::Store(state_.page, kStackPointer, static_cast<int32_t>(offset), value);
    };
    if (store.scoreboards) {
      code_.AwaitPredicates();
      code_.Await(*store.scoreboards);
    }
    if (store.of == Store::Of::kPredicate) {
      code_.Add(in_row(kStackPointer).If({number}));
      code_.Add(in_row(kZeroRegister).If({number, true}));
    } else {
      code_.Add(in_row(number));
      unread_.push_back({.kind = Operand::Kind::kRegister, .value = number});
    }
  }

  void Repeat(uint32_t index, bool result_is_read) {
    const Instruction& instruction = instructions_[index];
    if (MayUseStackPointer(instruction)) Hold(Content::kStackPointer);
    if (std::ranges::any_of(
            unread_, [&](const Operand& stored) { return MayOverwrite(instruction, stored); })) {
      code_.AwaitProbes();
      code_.Add(ops::Nop());
      unread_.clear();
    }
    new_index_[index] = code_.AddOriginal(instruction, result_is_read);
  }

  Assembler& code_;
  const Target::Latencies& latencies_;
  std::span<const Instruction> instructions_;
  const SamplingPlan& plan_;
  const WarpState& state_;
  std::vector<uint32_t>& new_index_;
  const uint8_t stack_scoreboards_;
  Content content_ = Content::kStackPointer;
  std::vector<Operand> unread_;  // The kernel's registers that a store may have yet to read.
};

}  // namespace

void AddSnapshots(Assembler& code, std::span<const Instruction> instructions,
                  const SamplingPlan& plan, std::span<const SnapshotJoints> joints,
                  std::vector<uint32_t>& new_index) {
  SnapshotWriter writer(code, instructions, plan, new_index);
  for (uint32_t number = 0; number < joints.size(); ++number) writer.Write(number, joints[number]);
}

}  // namespace fpprobe::sass
