#include "sass/rewrite/eligibility.h"

#include <algorithm>
#include <array>
#include <set>
#include <string>

#include "sass/analysis/data_flow.h"
#include "sass/analysis/waiting.h"
#include "sass/elf/attributes.h"
#include "sass/isa/branch_target.h"
#include "sass/isa/traits.h"
#include "sass/rewrite/refusal.h"

namespace fpprobe::sass {
namespace {

// Functions of the driver's that act alike whichever module calls them.
constexpr auto kHarmlessExternals =
    std::to_array<std::string_view>({"vprintf", "__assertfail", "malloc", "free"});

// These work with absolute addresses of code, or with the thread's own set-up.
constexpr auto kUnmovable =
    std::to_array({Opcode::kJmp, Opcode::kJmx, Opcode::kJmxu, Opcode::kRpcmov, Opcode::kUlepc,
                   Opcode::kSetctaid, Opcode::kSetlmembase});

// The addresses in KernelCode of the calls that go to the driver.
std::set<uint32_t> DriverCalls(const Cubin& cubin, uint32_t kernel) {
  std::set<uint32_t> addresses;
  uint32_t base = 0;
  for (const uint32_t text : cubin.TextSections(kernel)) {
    if (const std::optional<uint32_t> section = cubin.AttributeSection(text)) {
      for (const Attribute& attribute : ReadAttributes(cubin.elf().sections()[*section].data)) {
        if (attribute.id != AttributeId::kDriverCalls) continue;
        for (const uint32_t address : attribute.payload) addresses.insert(base + address);
      }
    }
    base += cubin.elf().sections()[text].data.size();
  }
  return addresses;
}

}  // namespace

void CheckMovable(const Cubin& cubin, uint32_t kernel, const KernelCode& code,
                  std::span<const Instruction> instructions) {
  if (LaunchesFromDevice(code)) throw Refusal("it launches kernels from the device");
  for (const std::string& name : code.external_functions) {
    if (std::ranges::find(kHarmlessExternals, name) == kHarmlessExternals.end()) {
      throw Refusal("it calls " + name + ", which is not in its module");
    }
  }
  const std::set<uint32_t> driver_calls = DriverCalls(cubin, kernel);
  for (uint32_t i = 0; i < instructions.size(); ++i) {
    const Instruction& instruction = instructions[i];
    if (instruction.instruction_class == InstructionClass::kUnknown) {
      throw Refusal("it has an instruction that fpprobe doesn't know");
    }
    if (std::ranges::find(kUnmovable, instruction.opcode) != kUnmovable.end() ||
        (instruction.opcode == Opcode::kLepc && !instruction.target)) {
      throw Refusal("it has an instruction that can't be moved (" +
                    std::string(NameOf(instruction.opcode)) + ")");
    }
    // Without -G or -rdc, a kernel has its own copy of every function that a pointer may lead to,
    // and the call is relative. Otherwise it would leave the twin's module.
    if (IsIndirectCall(instruction) && IsAbsoluteCall(instruction) &&
        !driver_calls.contains(i * kInstructionBytes)) {
      throw Refusal("it calls a separately linked function through its address");
    }
  }
}

void CheckNoInlineRecursion(std::span<const Instruction> instructions, const ControlFlow& flow,
                            uint32_t architecture) {
  // Takes away the calls to routines that make none, until only cycles are left.
  std::set<std::pair<uint32_t, uint32_t>> calls;
  for (const Block& block : flow.blocks) {
    if (block.callee && RelativeDistance(instructions[block.end - 1].word, architecture)) {
      calls.emplace(block.routine, *block.callee);
    }
  }
  for (bool shrank = true; shrank;) {
    std::set<uint32_t> callers;
    for (const auto& [caller, callee] : calls) callers.insert(caller);
    shrank =
        std::erase_if(calls, [&](const auto& call) { return !callers.contains(call.second); }) != 0;
  }
  if (!calls.empty())
    throw Refusal("it is recursive, and probes could change where its warps reconverge");
}

bool BankUse::Reads(uint64_t offset, uint64_t size) const {
  // An access is at most 8 bytes wide, and aligned.
  const auto first = readers.lower_bound(offset & ~uint64_t{7});
  return indexed || (first != readers.end() && first->first < offset + size);
}

BankUse FindBankUse(std::span<const Instruction> instructions, const ControlFlow& flow,
                    uint32_t bank) {
  const DataFlow data(instructions, flow);
  BankUse use;
  for (uint32_t i = 0; i < instructions.size(); ++i) {
    const Instruction& instruction = instructions[i];
    const Word word = instruction.word;
    const uint64_t kind = word.Get(bits::kForm);
    const bool loads = instruction.space == MemorySpace::kConstant;
    const bool has_operand = (kind == form::kConstantC || kind == form::kConstantB) &&
                             instruction.instruction_class != InstructionClass::kControl &&
                             instruction.instruction_class != InstructionClass::kMemory;
    if ((!loads && !has_operand) || word.Get(bits::kConstantBank) != bank) continue;
    std::optional<uint32_t> index = 0;
    if (instruction.opcode == Opcode::kLdc) {
      index = data.Constant(i, instruction.Address());
    }
    if (!index || word.Get(bits::kUsesUniformRegister) != 0) {
      use.indexed = true;
    } else {
      use.readers.emplace(static_cast<uint16_t>(*index + word.Get(bits::kConstantOffset)), i);
    }
  }
  return use;
}

}  // namespace fpprobe::sass
