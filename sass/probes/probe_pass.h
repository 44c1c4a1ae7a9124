// A pass adds one kind of probe. It says what it needs, and knows no other pass.
#pragma once

#include <cstdint>
#include <memory>

#include "sass/analysis/control_flow.h"
#include "sass/isa/instruction.h"
#include "sass/probes/probe_context.h"

namespace fpprobe::sass {

// One of the kernel's instructions, as a pass is shown it.
struct PassStep {
  uint32_t Address() const { return index * kInstructionBytes; }

  const Instruction& instruction;
  uint32_t index;
  bool is_site;  // By the pass's own ProbeNeeds::is_site.
};

// Writes a pass's probes into one section. It sees every instruction, site or not. Each function
// is called where Inserter's of the same name is.
class ProbeWriter {
 public:
  virtual ~ProbeWriter() = default;

  virtual void StartBlock(const Block& block) = 0;
  virtual void SkipBlock(const Block& /*block*/) {}
  virtual void Flush() {}
  // Returns whether a probe will read the instruction's result.
  virtual bool Before(const PassStep& step) = 0;
  virtual void After(const PassStep& /*step*/) {}
  virtual void AddOutOfLine() {}
  virtual void AddEntry() {}
};

struct ProbeNeeds {
  // The first so many of ScratchRegisters. A twin that has fewer goes without the pass.
  uint32_t registers;
  bool (*is_site)(const Instruction&);
};

struct ProbePass {
  ProbeNeeds needs;
  std::unique_ptr<ProbeWriter> (*make_writer)(ProbeContext&);
};

template <typename Writer>
std::unique_ptr<ProbeWriter> MakeWriter(ProbeContext& context) {
  return std::make_unique<Writer>(context);
}

}  // namespace fpprobe::sass
