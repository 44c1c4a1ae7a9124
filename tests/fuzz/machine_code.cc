#include <cstring>
#include <stdexcept>

#include "sass/elf/byte_reader.h"
#include "sass/elf/cubin.h"
#include "sass/elf/line_program.h"
#include "sass/idioms/sequences.h"
#include "sass/probes/twin.h"
#include "sass/sampling/sampling_twin.h"
#include "tests/fuzz/targets.h"

namespace fpprobe::fuzz {
namespace {

using TwinMaker = std::string (*)(const sass::Cubin&, const uint32_t&, const sass::TwinRequest&);

void Rewrite(std::string_view bytes, TwinMaker make) {
  std::string twin;
  try {
    const sass::Cubin cubin(bytes);
    if (cubin.kernels().empty()) return;
    // One kernel a run keeps runs short, and the byte that picks it is padding in the ELF header.
    const uint32_t kernel =
        cubin.kernels()[static_cast<uint8_t>(bytes[kKernelChoiceByte]) % cubin.kernels().size()];
    twin =
        make(cubin, kernel, {.name = "twin", .locate = [](const std::string&) { return 0x1000; }});
  } catch (const sass::FormatError&) {
    return;
  } catch (const sass::Refusal&) {
    return;
  }
  if (sass::ElfFile(twin).sections().empty()) throw std::logic_error("the twin is empty");
}

}  // namespace

void ReadCubin(std::string_view bytes) {
  try {
    const sass::Cubin cubin(bytes);
    cubin.Tools();
    cubin.HasDebugSections();
    for (const uint32_t kernel : cubin.kernels()) {
      cubin.Resources(kernel);
      cubin.Code(kernel);
    }
    const sass::LineProgram lines(cubin.elf());
    for (const uint32_t kernel : cubin.kernels()) lines.TableFor(cubin.TextSections(kernel));
  } catch (const sass::FormatError&) {
    return;
  }
}

void DecodeCode(std::string_view bytes) {
  if (bytes.size() < size_t{2} * sass::kInstructionBytes) return;
  const auto choice = [&](size_t i) -> uint32_t { return static_cast<uint8_t>(bytes[i]); };
  sass::KernelCode code{
      .architecture = choice(0),
      .text = std::vector<sass::Word>(bytes.size() / sass::kInstructionBytes - 1)};
  std::memcpy(code.text.data(), &bytes[sass::kInstructionBytes],
              code.text.size() * sass::kInstructionBytes);
  const auto size = static_cast<uint32_t>(code.text.size() * sass::kInstructionBytes);
  const uint32_t split = (choice(1) | choice(2) << 8) * sass::kInstructionBytes % size;
  code.routines.push_back({"kernel", 0, size});
  if (split != 0) {
    code.routines.push_back(
        {"$__internal_0_$__cuda_sm3x_div_rn_noftz_f32_slowpath", split, size - split});
  }
  const std::vector<sass::Instruction> instructions = sass::Decode(code);
  const sass::ControlFlow flow = sass::FindControlFlow(instructions, code.routines);
  const sass::Sequences sequences = sass::FindSequences(instructions, flow, code.routines);
  if (flow.blocks.back().end != instructions.size() ||
      sequences.roles.size() != instructions.size()) {
    throw std::logic_error("an instruction has no block or no role");
  }
}

void RewriteCubin(std::string_view bytes) {
  Rewrite(bytes, [](const auto&... arguments) { return sass::MakeTwin(arguments...).cubin; });
  Rewrite(bytes, [](const auto&... arguments) {
    return sass::MakeSamplingTwin(arguments...).linked.cubin;
  });
}

}  // namespace fpprobe::fuzz
