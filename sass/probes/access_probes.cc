#include "sass/probes/access_probes.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <vector>

#include "sass/isa/hardware.h"
#include "sass/probes/sites.h"

namespace fpprobe::sass {
namespace {

using ops::Comparison;
using ops::Register;
using ops::Source;

constexpr uint32_t kPassesPerMeasurement = 16;

class AccessProbes : public ProbeWriter {
 public:
  explicit AccessProbes(ProbeContext& context) : context_(context) {}

  void StartBlock(const Block& block) override;
  bool Before(const PassStep& step) override;
  void AddOutOfLine() override;

 private:
  struct Site {
    AccessPattern pattern;
    const Instruction* instruction;
    ScratchRegisters scratch;
    uint32_t counter;
    uint32_t branch;  // Leaves the main line, to which the measuring code returns after it.
  };

  uint32_t AddTest();
  void AddMeasurement(const Site& site);
  void KeepOneLaneOfEach(ops::Register key, ops::Register lanes);

  ProbeContext& context_;
  std::vector<Site> sites_;
  std::vector<Site> current_;  // In this block, with their registers and guards as they were.
};

void AccessProbes::StartBlock(const Block& /*block*/) {
  current_.clear();
  context_.has_draw = false;
}

bool AccessProbes::Before(const PassStep& step) {
  const Instruction& instruction = step.instruction;
  CounterMap& counters = context_.counters;
  if (const auto pattern = PatternOf(context_.code.target(), instruction)) {
    auto site = std::ranges::find(current_, *pattern, &Site::pattern);
    if (site == current_.end()) {
      sites_.push_back({*pattern, &instruction, context_.scratch,
                        counters.Allocate(CounterMap::Access::kCounters), AddTest()});
      site = current_.insert(site, sites_.back());
    }
    counters.accesses.push_back({step.Address(), site->counter});
  }
  std::erase_if(current_, [&](const Site& site) {
    const uint8_t guard = site.pattern.guard.number;
    return MayOverwrite(instruction,
                        {.kind = Operand::Kind::kRegister, .value = site.pattern.base}) ||
           (guard != kTruePredicate && MayWritePredicate(instruction, guard));
  });
  return false;
}

uint32_t AccessProbes::AddTest() {
  // Scatters the clock's values, so that a loop of a steady period isn't passed over every time.
  constexpr uint32_t kGoldenRatio = 0x9e3779b1;
  Assembler& code = context_.code;
  const Register draw = context_.scratch.Draw();
  const ops::Predicate chosen = context_.Flag();
  context_.BorrowPredicate();
  if (!context_.has_draw) {
    code.AwaitProbes();
    code.Add(ops::ReadSpecial(draw, ops::SpecialRegister::kClock));
    code.Add(ops::MultiplyAdd(draw, draw, Source::Immediate(kGoldenRatio), kZeroRegister));
    code.Add(ops::CompareAnd(chosen.number, draw, Comparison::kLess,
                             Source::Immediate(~0U / kPassesPerMeasurement)));
    // The vote makes it certain that all lanes agree.
    code.Add(ops::Ballot(draw, chosen));
    context_.has_draw = true;
  }
  code.Add(ops::CompareAnd(chosen.number, draw, Comparison::kNotEqual, Source::Of(kZeroRegister)));
  const uint32_t branch = code.Add(ops::Branch().If(chosen));
  context_.ReturnPredicate();
  return branch;
}

// Of the `lanes` that have one value in `key`, leaves the lowest.
void AccessProbes::KeepOneLaneOfEach(Register key, Register lanes) {
  Assembler& code = context_.code;
  const Register alike = context_.scratch.Temporary(3);
  const ops::Predicate has_lower = context_.Flag();
  code.Add(ops::Match(alike, key));
  code.Add(ops::Logic(alike, alike, Source::Of(lanes), kZeroRegister, ops::kA & ops::kB));
  code.Add(ops::TestBits(has_lower.number, alike, Source::Of(context_.scratch.LowerLanes())));
  code.Add(ops::Ballot(alike, has_lower));
  code.Add(ops::Logic(lanes, lanes, Source::Of(alike), kZeroRegister, ops::kA & ~ops::kB));
}

void AccessProbes::AddMeasurement(const Site& site) {
  Assembler& code = context_.code;
  const AccessPattern& pattern = site.pattern;
  const ScratchRegisters scratch = site.scratch;
  const Register key = scratch.Temporary(0);
  const Register taking_part = scratch.Temporary(1);
  const Register distinct = scratch.Temporary(2);
  const Register phase = scratch.Temporary(4);
  const ops::Predicate skip = context_.Flag();

  // The access may be guarded by the very predicate that was borrowed.
  context_.ReturnPredicate();
  code.AwaitOperandsOf(*site.instruction);
  code.AwaitProbes();
  code.Add(ops::Add(key, pattern.base, Source::Immediate(pattern.offset)));
  code.Add(ops::Ballot(taking_part, pattern.guard));
  // Shared memory serves 128 bytes at a time, so wide accesses take the warp by halves or quarters,
  // and only lanes of one such phase meet. The phase goes in the bits that alignment leaves free.
  const uint32_t unit = pattern.bank_bytes != 0 ? pattern.bank_bytes : kSectorBytes;
  const bool has_phases = pattern.bank_bytes > kBankBytes;
  if (has_phases) {
    const uint32_t lanes_per_phase = kBanks * kBankBytes / unit;
    code.Add(ops::ReadSpecial(phase, ops::SpecialRegister::kLane));
    code.Add(ops::ShiftIn(phase, kZeroRegister, phase, 32 - std::countr_zero(lanes_per_phase)));
  }
  code.Add(ops::Logic(key, key, Source::Immediate(~(unit - 1)), has_phases ? phase : kZeroRegister,
                      (ops::kA & ops::kB) | ops::kC));
  code.Add(ops::Move(distinct, Source::Of(taking_part)));
  KeepOneLaneOfEach(key, distinct);
  if (pattern.bank_bytes != 0) {
    // Each distinct word finds its place in its bank's queue. As many places are taken as the
    // longest queue has.
    code.Add(ops::Logic(key, key, Source::Immediate(kBanks * kBankBytes - 1), kZeroRegister,
                        ops::kA & ops::kB));
    code.Add(ops::Match(key, key));
    code.Add(ops::Logic(key, key, Source::Of(distinct), scratch.LowerLanes(),
                        ops::kA & ops::kB & ops::kC));
    code.Add(ops::CountBits(key, key));
    KeepOneLaneOfEach(key, distinct);
  }

  // The lowest active lane counts, unless no lane takes part.
  code.Add(ops::Ballot(key, {}));
  code.Add(
      ops::CompareAnd(skip.number, taking_part, Comparison::kEqual, Source::Of(kZeroRegister)));
  code.Add(ops::TestBits(skip.number, key, Source::Of(scratch.LowerLanes()), skip));
  const auto count = [&](CounterMap::Access::Counter which, Register amount) {
    const uint32_t offset = (site.counter + which) * sizeof(uint64_t);
    code.Add(ops::AtomicAdd64(scratch.Counters(), offset, amount).If(!skip));
  };
  count(CounterMap::Access::kRequests, scratch.One());
  code.Add(ops::CountBits(scratch.Amount(), taking_part));
  count(CounterMap::Access::kThreads, scratch.Amount());
  code.Add(ops::CountBits(scratch.Amount(), distinct));
  count(CounterMap::Access::kSpread, scratch.Amount());
  code.Settle();
}

void AccessProbes::AddOutOfLine() {
  Assembler& code = context_.code;
  for (const Site& site : sites_) {
    context_.scratch = site.scratch;
    code.StartBlock();
    code.Aim(site.branch, code.size());
    AddMeasurement(site);
    code.Aim(code.Add(ops::Branch()), site.branch + 1);
  }
}

}  // namespace

constinit const ProbePass kAccessPass = {
    .needs = {.registers = ScratchRegisters::kAll, .is_site = IsAccessSite},
    .make_writer = MakeWriter<AccessProbes>};

}  // namespace fpprobe::sass
