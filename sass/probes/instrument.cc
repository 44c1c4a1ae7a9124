#include "sass/probes/instrument.h"

#include <algorithm>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "sass/probes/counter_setup.h"
#include "sass/probes/event_code.h"
#include "sass/rewrite/relocator.h"

namespace fpprobe::sass {
namespace {

constexpr const char* kEventTableSymbol = "fpprobe_events";

// Hands each place in a section to every pass.
class PassPipeline : public Inserter {
 public:
  PassPipeline(std::span<const ProbePass* const> passes, ProbeContext& context,
               std::vector<CounterSetup>& setups)
      : context_(context), setups_(setups) {
    for (const ProbePass* pass : passes)
      stages_.push_back({&pass->needs, pass->make_writer(context)});
  }

  void PlaceScratch(ops::Register first) override { context_.scratch = ScratchRegisters(first); }
  void FillScratch() override { setups_.push_back(AddCounterSetup(context_)); }

  void StartBlock(const Block& block) override {
    for (const Stage& stage : stages_) stage.writer->StartBlock(block);
  }
  void SkipBlock(const Block& block) override {
    for (const Stage& stage : stages_) stage.writer->SkipBlock(block);
  }
  void Flush() override {
    InnermostFirst([](const Stage& stage) { stage.writer->Flush(); });
  }
  bool Before(uint32_t index) override {
    bool reads_result = false;
    for (const Stage& stage : stages_) reads_result |= stage.writer->Before(StepOf(stage, index));
    return reads_result;
  }
  void After(uint32_t index) override {
    InnermostFirst([&](const Stage& stage) { stage.writer->After(StepOf(stage, index)); });
  }
  void AddOutOfLine() override {
    InnermostFirst([](const Stage& stage) { stage.writer->AddOutOfLine(); });
  }
  void AddEntry() override {
    for (const Stage& stage : stages_) stage.writer->AddEntry();
  }

 private:
  struct Stage {
    const ProbeNeeds* needs;
    std::unique_ptr<ProbeWriter> writer;
  };

  template <typename Visit>
  void InnermostFirst(const Visit& visit) const {
    std::for_each(stages_.rbegin(), stages_.rend(), visit);
  }

  PassStep StepOf(const Stage& stage, uint32_t index) const {
    const Instruction& instruction = context_.section.instructions[index];
    return {instruction, index, stage.needs->is_site(instruction)};
  }

  ProbeContext& context_;
  std::vector<CounterSetup>& setups_;
  std::vector<Stage> stages_;
};

// In the order of ProbeVariable.
std::vector<AddedVariable> ProbeVariables(const CounterMap& counters,
                                          std::vector<EventMasks> events) {
  events.resize(events.size() + kEventTablePadding);
  const size_t bytes = events.size() * sizeof(EventMasks);
  return {
      {kCountersSymbol, counters.Bytes()},
      {kEventTableSymbol, bytes, std::string(reinterpret_cast<const char*>(events.data()), bytes)}};
}

}  // namespace

ProbedCode Instrument(const Target& target, std::span<const Instruction> instructions,
                      const ControlFlow& flow, std::span<const KeepConditions> keep_conditions,
                      std::span<const uint32_t> section_sizes, const RegisterPlan& plan,
                      std::span<const ProbePass* const> passes) {
  ProbedCode probed{.code = {.registers = plan.registers}};
  const ScratchPredicate predicate = ChoosePredicate(instructions);
  const uint8_t scoreboard = ChooseScoreboard(instructions);
  const bool calls_out = std::ranges::any_of(instructions, CallsDriver);
  // Spare registers must last until the exit, and so there are none in code that calls other code.
  const SpareRegisters spare = {.next = plan.registers - kReservedRegisters,
                                .left = section_sizes.size() == 1 && !calls_out ? plan.spare : 0};
  std::vector<EventMasks> events;
  std::vector<std::vector<CounterSetup>> setups;
  uint32_t begin = 0;
  for (const uint32_t size : section_sizes) {
    ProbeContext context{.section = {instructions, flow, begin, begin + size},
                         .code = Assembler(target, scoreboard),
                         .scratch = ScratchRegisters(plan.block_scratch.front()),
                         .predicate = predicate,
                         .scratch_gets_lost = calls_out || !plan.limit_changes.empty(),
                         .spare = spare,
                         .counters = probed.counters,
                         .event_table = events,
                         .keep_conditions = keep_conditions};
    PassPipeline pipeline(passes, context, setups.emplace_back());
    std::vector<uint32_t> new_index =
        RelocateSection(context.section, plan, pipeline, context.code);
    probed.code.sections.push_back({.words = std::move(context.code.words()),
                                    .copies = {{.new_index = std::move(new_index)}},
                                    .address_loads = std::move(context.address_loads)});
    probed.code.registers += spare.left - context.spare.left;
    begin += size;
  }
  probed.counters.LayOut();
  for (size_t i = 0; i < setups.size(); ++i) {
    for (const CounterSetup& setup : setups[i]) {
      FinishCounterSetup(setup, probed.counters, probed.code.sections[i].words);
    }
  }
  probed.code.variables = ProbeVariables(probed.counters, std::move(events));
  return probed;
}

}  // namespace fpprobe::sass
