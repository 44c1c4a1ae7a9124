#include "sass/sampling/warp_code.h"

#include <array>
#include <bit>
#include <cstddef>

#include "sass/sampling/sample_request.h"

namespace fpprobe::sass {
namespace {

using ops::Register;
using ops::Source;
using Axes = std::array<Register, 3>;

// The choice leaves these two for the start. The block's test leaves its number in the first.
constexpr Register kWarpNumber = 2;
constexpr Register kSeed = 3;
constexpr Register kAddress = 0;  // A pair, as the next is.
constexpr Register kProduct = 4;
constexpr Register kHighWord = kProduct + 1;
constexpr Axes kBlock = {kWarpNumber, 4, 5};

void ReadAxes(Assembler& code, const Axes& to, ops::SpecialRegister x, uint32_t axes,
              uint32_t first = 0) {
  for (uint32_t axis = first; axis < axes; ++axis) {
    code.Add(ops::ReadSpecial(to[axis], ops::SpecialRegister(static_cast<uint8_t>(x) + axis)));
  }
}

// Leaves the index along all of them in the first.
void JoinAxes(Assembler& code, const Axes& indices, uint32_t extents_offset, uint32_t axes) {
  for (uint32_t axis = axes - 1; axis-- > 0;) {
    const Source extent = Source::Launch(extents_offset + axis * log_page::kWordBytes);
    code.Add(ops::MultiplyAdd(indices[axis], indices[axis + 1], extent, indices[axis]));
  }
}

ops::Predicate TestChoice(Assembler& code, Source step, Source bound) {
  constexpr ops::Predicate kChosen = {0};
  code.Add(ops::MultiplyAdd(kAddress, kWarpNumber, step, kSeed));
  code.Add(ops::CompareAnd(kChosen.number, kAddress, ops::Comparison::kLess, bound));
  return kChosen;
}

// Leaves the page's number in kHighWord, and the log's address in kAddress.
void FindPage(Assembler& code, uint32_t request, size_t step_field) {
  const auto field = [&](size_t offset) { return Source::Launch(request + offset); };
  code.Add(ops::Move(kProduct, Source::Of(kSeed)));
  code.Add(ops::Move(kHighWord, Source::Immediate(0)));
  code.Add(ops::Move(kAddress, field(offsetof(SampleRequest, log))));
  code.Add(ops::Move(kAddress + 1, field(offsetof(SampleRequest, log) + log_page::kWordBytes)));
  code.Add(ops::ScaleAndAdd(kProduct, kWarpNumber, field(step_field), kProduct));
}

void SetPage(Assembler& code, const WarpState& state, Source page_bytes) {
  code.Add(ops::MultiplyAdd(kAddress, kHighWord, page_bytes, kAddress));
  code.Add(ops::ToUniform(state.page, kAddress));
  code.Add(ops::ToUniform(state.page + 1, kAddress + 1));
}

void ClearWords(Assembler& code, const WarpState& state, size_t first) {
  const uint8_t zero = ArchitectureOf(code.target().architecture).zero_uniform_register;
  for (size_t word = first; word < state.census.size(); ++word) {
    code.Add(ops::UniformAdd(state.census[word], zero, Source::Immediate(0)));
  }
}

}  // namespace

uint32_t AddBlockTest(Assembler& code, const SampleMap& map, uint32_t request) {
  const auto field = [&](size_t offset) { return Source::Launch(request + offset); };
  ReadAxes(code, kBlock, ops::SpecialRegister::kBlockX, map.tested_axes);
  code.Add(ops::Move(kSeed, field(offsetof(SampleRequest, block_seed))));
  JoinAxes(code, kBlock, code.target().grid_extents_offset, map.tested_axes);
  return code.Add(ops::Branch().If(!TestChoice(code, field(offsetof(SampleRequest, block_step)),
                                               field(offsetof(SampleRequest, block_bound)))));
}

uint32_t AddWarpChoice(Assembler& code, const SampleMap& map, uint32_t request) {
  constexpr Axes kThread = {1, 4, 5};
  const Source step = Source::Launch(request + offsetof(SampleRequest, wide_step));
  // Only a test of x alone leaves an axis out.
  if (map.grid_axes != map.tested_axes) {
    ReadAxes(code, kBlock, ops::SpecialRegister::kBlockX, map.grid_axes, /*first=*/1);
    JoinAxes(code, kBlock, code.target().grid_extents_offset, map.grid_axes);
  }
  ReadAxes(code, kThread, ops::SpecialRegister::kThreadX, map.block_axes);
  code.Add(ops::Move(kSeed, Source::Launch(request + offsetof(SampleRequest, wide_seed))));
  JoinAxes(code, kThread, code.target().block_extents_offset, map.block_axes);
  code.Add(ops::ShiftIn(kThread[0], kZeroRegister, kThread[0], 32 - std::countr_zero(kWarpLanes)));
  code.Add(ops::MultiplyAdd(kWarpNumber, kThread[0],
                            Source::Launch(request + offsetof(SampleRequest, blocks)),
                            kWarpNumber));
  return code.Add(ops::Branch().If(TestChoice(code, step, step)));
}

uint32_t AddWarpStart(Assembler& code, const SamplingPlan& plan, uint32_t request) {
  const WarpState& state = plan.state;
  const auto field = [&](size_t offset) { return Source::Launch(request + offset); };
  const auto set_negative = [&](log_page::CensusWord word, Register one_less) {
    code.Add(ops::Logic(kProduct, one_less, Source::Immediate(0), kZeroRegister,
                        static_cast<uint8_t>(~ops::kA)));
    code.Add(ops::ToUniform(state.census[word], kProduct));
    code.Space(code.target().latencies.predicate);
  };

  code.StartBlock();
  code.Add(ops::Move(kSeed, field(offsetof(SampleRequest, seed))));
  const Source step = field(offsetof(SampleRequest, step));
  const uint32_t to_timed = code.Add(ops::Branch().If(!TestChoice(code, step, step)));
  FindPage(code, request, offsetof(SampleRequest, step));
  SetPage(code, state, field(offsetof(SampleRequest, page_bytes)));
  code.Add(ops::MultiplyAdd(kSeed, kHighWord, Source::Immediate(kGoldenFraction), kSeed));
  // As SampledLaunch::Followed has it.
  const Source period = field(offsetof(SampleRequest, period));
  code.Add(ops::ScaleAndAdd(kProduct, kSeed, period, kZeroRegister));
  code.Add(ops::Add(kHighWord, kHighWord, field(offsetof(SampleRequest, delay))));
  code.Add(ops::Add(kSeed, kHighWord, period));
  set_negative(log_page::kCountdown, kHighWord);
  set_negative(log_page::kInterval, kSeed);

  ClearWords(code, state, log_page::kFirstCounter);
  AddTicks(code, state, plan.map.first_ticks);
  code.Space(code.target().latencies.predicate);
  return to_timed;
}

void AddTimedWarpStart(Assembler& code, const WarpState& state, uint32_t request) {
  code.StartBlock();
  code.Add(ops::Move(kSeed, Source::Launch(request + offsetof(SampleRequest, wide_seed))));
  FindPage(code, request, offsetof(SampleRequest, wide_step));
  code.Add(ops::Add(kAddress, kAddress,
                    Source::Launch(request + offsetof(SampleRequest, timed_offset))));
  SetPage(code, state, Source::Immediate(timed_page::kBytes));
  ClearWords(code, state, timed_page::kFirstSum);
  code.Space(code.target().latencies.predicate);
}

uint32_t AddWayOut(Assembler& code, const Instruction& exit) {
  const ops::Predicate also = {exit.InputPredicate(),
                               exit.word.Get(bits::kPredicateInNegated) != 0};
  code.Await(exit.word.Get(bits::kWaitMask));
  return code.Add(exit.conditional ? ops::BranchIfAll(also).If({exit.guard, exit.guard_negated})
                                   : ops::Branch());
}

uint32_t AddExit(Assembler& code, Instruction exit) {
  exit.word.Set(bits::kGuard, kTruePredicate).Set(bits::kGuardNegated, 0);
  exit.word.Set(bits::kPredicateIn, kTruePredicate).Set(bits::kPredicateInNegated, 0);
  return code.AddOriginal(exit);
}

void AddCensusStores(Assembler& code, const WarpState& state) {
  code.StartBlock();
  code.AwaitEverything();
  code.Add(ops::UniformLogic(state.page, state.page, ~log_page::kRowBytes, state.page,
                             ops::kA & ops::kB));
  code.Space(code.target().latencies.predicate);
  for (size_t first = 0; first < state.census.size(); first += kCensusRegisters) {
    for (size_t i = 0; i < kCensusRegisters; ++i) {
      code.Add(ops::Move(i, first + i < state.census.size()
                                ? Source::Uniform(state.census[first + i])
                                : Source::Immediate(0)));
    }
    code.Add(ops::StoreFour(state.page, static_cast<int32_t>(first * log_page::kWordBytes), 0));
  }
  // Other lanes may go on, and change the page's address.
  code.AwaitProbes();
  code.Add(ops::Nop());
}

void AddCount(Assembler& code, const WarpState& state, SampleMap::Counter counter) {
  const uint8_t word = state.census[counter.word];
  const uint32_t one = 1U << counter.shift;
  code.Add(counter.bits == 1 ? ops::UniformLogic(word, word, one, word, ops::kA | ops::kB)
                             : ops::UniformAdd(word, word, Source::Immediate(one)));
}

void BorrowDue(Assembler& code, const WarpState& state) {
  const uint8_t zero = ArchitectureOf(code.target().architecture).zero_uniform_register;
  code.AwaitPredicates();
  code.Add(ops::UniformSelect(state.saved_due.value(), zero, 1, {state.due, true}));
  code.Space(code.target().latencies.uniform);
}

void ReturnDue(Assembler& code, const WarpState& state) {
  code.Add(ops::UniformCompare(state.due, state.saved_due.value(), ops::Comparison::kNotEqual,
                               Source::Immediate(0)));
  code.Space(code.target().latencies.predicate);
}

void AddTicks(Assembler& code, const WarpState& state, uint32_t ticks) {
  const uint8_t countdown = state.census[log_page::kCountdown];
  code.Add(ops::UniformAdd(countdown, countdown, Source::Immediate(ticks), state.due));
}

}  // namespace fpprobe::sass
