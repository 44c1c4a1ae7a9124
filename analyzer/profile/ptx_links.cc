#include "analyzer/profile/ptx_links.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <map>
#include <string>

#include "analyzer/profile/accesses.h"
#include "analyzer/profile/program.h"
#include "sass/isa/traits.h"

namespace fpprobe::analyzer {
namespace {

using Class = sass::InstructionClass;

class Spelling {
 public:
  explicit Spelling(const std::string& text) : words_(absl::StrSplit(text, '.')) {
    // Such as "shared::cta".
    for (std::string& word : words_) word = word.substr(0, word.find(':'));
  }

  // Each takes words with spaces between them.
  bool Is(std::string_view opcodes) const { return IsAmong(words_[0], opcodes); }
  bool Has(std::string_view modifiers) const {
    return std::any_of(words_.begin() + 1, words_.end(),
                       [&](const std::string& word) { return IsAmong(word, modifiers); });
  }
  bool HasHalves() const { return Has("f16 f16x2 bf16 bf16x2"); }
  bool HasFloats() const { return Has("f32 f32x2 f64") || HasHalves(); }

  uint32_t AccessBytes() const {
    if (Is("ldmatrix stmatrix")) return 16;
    uint32_t bits = 0;
    if (words_.back().empty() || !absl::SimpleAtoi(words_.back().substr(1), &bits)) return 0;
    return bits / 8 * (Has("v2") ? 2 : Has("v4") ? 4 : 1);
  }

 private:
  static bool IsAmong(const std::string& word, std::string_view list) {
    return (" " + std::string(list) + " ").find(" " + word + " ") != std::string::npos;
  }

  std::vector<std::string> words_;
};

Class ClassOfPtx(const Spelling& spelling) {
  if (spelling.Is("mma") || spelling.Has("mma mma_async")) return Class::kTensor;
  // As FSEL is.
  if (spelling.Is("selp") && spelling.Has("f32")) return Class::kFp32;
  if (spelling.Is("mov cvta selp slct prmt shfl vote match activemask") ||
      spelling.Has("param pred")) {
    return Class::kMove;
  }
  if (spelling.Is("ld ldu st atom red cp ldmatrix stmatrix wmma tex tld4 suld prefetch membar "
                  "fence mbarrier")) {
    return Class::kMemory;
  }
  if (spelling.Is("bra brx call ret exit trap bar barrier nanosleep wgmma")) return Class::kControl;
  if (!spelling.HasFloats()) return Class::kInteger;
  if (spelling.Is("cvt")) return Class::kConversion;
  if (spelling.Has("approx full")) return Class::kSpecialFunction;
  return spelling.HasHalves() ? Class::kFp16 : spelling.Has("f64") ? Class::kFp64 : Class::kFp32;
}

Likeness LikenessOfAccess(const Spelling& spelling) {
  using enum Likeness;
  if (!spelling.Is("ld ldu st atom red ldmatrix stmatrix") || spelling.Has("local")) return kNone;
  if (spelling.Has("const")) return kConstantLoad;
  if (spelling.Has("shared") || spelling.Is("ldmatrix stmatrix")) return kSharedAccess;
  return spelling.Is("st") ? kGlobalStore : spelling.Is("atom red") ? kGlobalAtomic : kGlobalLoad;
}

Likeness LikenessOfPtx(const Spelling& spelling, Class of) {
  using enum Likeness;
  const bool is_double = spelling.Has("f64");
  if (of == Class::kMemory) return LikenessOfAccess(spelling);
  if (of == Class::kTensor) return kMatrixProduct;
  if (of == Class::kConversion) return kConversion;
  if (!spelling.HasFloats()) return kNone;
  if (spelling.Is("selp")) return kSelection;
  if (spelling.Is("rsqrt") && is_double && !spelling.Has("ftz")) return kDoubleReciprocalRoot;
  if (of == Class::kSpecialFunction) return kApproximation;
  if (spelling.Is("div")) return is_double ? kDoubleDivision : kDivision;
  if (spelling.Is("rcp")) return is_double ? kDoubleReciprocal : kReciprocal;
  if (spelling.Is("sqrt")) return is_double ? kDoubleRoot : kRoot;
  if (!spelling.Is("add sub mul fma mad")) return kNone;
  if (of != Class::kFp32) return is_double ? kDoubleArithmetic : kHalfArithmetic;
  return spelling.Is("mul") ? kFloatProduct : spelling.Is("add sub") ? kFloatSum : kFloatFma;
}

Likeness LikenessOfAccess(const sass::Instruction& instruction) {
  using enum Likeness;
  if (sass::IsIndexedConstantLoad(instruction)) return kConstantLoad;
  if (instruction.access == sass::MemoryAccess::kCopy) return kNone;
  const std::optional<AccessKind> kind = AccessKindOf(instruction);
  constexpr std::array kByKind = {kGlobalLoad, kGlobalStore, kSharedAccess, kGlobalAtomic,
                                  kSharedAccess};
  return kind ? kByKind[static_cast<size_t>(*kind)] : kNone;
}

bool IsOneToOne(Likeness likeness) {
  return likeness != Likeness::kNone && likeness < Likeness::kConversion;
}

// The table of origins lends ptxas's helper routines the kernel's last line.
bool HasOwnOrigin(const Program& program, size_t index) {
  return program.Reachable(index) &&
         program.routines[program.BlockOf(index).routine].name.find("__cuda_") == std::string::npos;
}

void LinkByOrigin(PtxLinks& links) {
  const Program& program = links.program;
  std::map<uint32_t, std::vector<uint32_t>> made;
  for (uint32_t i = 0; i < program.size(); ++i) {
    const auto after = links.run.origins.upper_bound(i);
    if (after == links.run.origins.begin() || !HasOwnOrigin(program, i)) continue;
    if (const std::optional<uint32_t> origin = std::prev(after)->second) made[*origin].push_back(i);
  }
  for (const auto& [operation, all] : made) {
    const Likeness likeness = links.MeaningOf(operation).likeness;
    std::vector<uint32_t> alike = all;
    std::erase_if(alike, [&](uint32_t i) { return LikenessOf(program, i) != likeness; });
    const bool any = likeness != Likeness::kNone && !alike.empty();
    links.list.push_back({{operation}, any ? alike : all, any && IsOneToOne(likeness)});
  }
}

void LinkByLikeness(PtxLinks& links) {
  std::map<Likeness, PtxLink> pools;
  for (uint32_t i = 0; i < links.program.size(); ++i) {
    if (!HasOwnOrigin(links.program, i)) continue;
    pools[LikenessOf(links.program, i)].instructions.push_back(i);
  }
  for (uint32_t i = 0; i < links.run.operations.size(); ++i) {
    pools[links.MeaningOf(i).likeness].operations.push_back(i);
  }
  for (auto& [likeness, link] : pools) {
    if (likeness == Likeness::kNone || link.operations.empty() || link.instructions.empty())
      continue;
    link.is_one_to_one = IsOneToOne(likeness);
    links.list.push_back(std::move(link));
  }
}

}  // namespace

PtxMeaning::PtxMeaning(const std::string& spelling) {
  const Spelling words(spelling);
  instruction_class = ClassOfPtx(words);
  likeness = LikenessOfPtx(words, instruction_class);
  if (instruction_class == Class::kMemory) access_bytes = words.AccessBytes();
  // In a conversion, .ftz is about the FP32 side alone.
  flushes_inputs = words.Has("ftz") && (!words.Is("cvt") || spelling.ends_with(".f32"));
}

bool IsOfExpansion(const Program& program, size_t index) {
  const std::optional<sass::SequenceKind> kind = program.sequences.roles[index].kind;
  return kind && *kind <= sass::SequenceKind::kFp64ReciprocalRoot;
}

Likeness LikenessOf(const Program& program, size_t index) {
  using enum Likeness;
  using sass::Opcode;
  const sass::Instruction& instruction = program.instructions[index];
  if (IsOfExpansion(program, index)) {
    constexpr std::array kBySequence = {
        kDivision,   kReciprocal,          kRoot, kDoubleDivision, kDoubleReciprocal,
        kDoubleRoot, kDoubleReciprocalRoot};
    const std::optional<uint32_t> which = program.sequences.roles[index].sequence;
    if (!which || program.sequences.list[*which].anchor != index) return kNone;
    return kBySequence[static_cast<size_t>(*program.sequences.roles[index].kind)];
  }
  if (program.sequences.roles[index].kind == sass::SequenceKind::kIntegerDivision) return kNone;
  if (instruction.Is(Opcode::kFadd)) return kFloatSum;
  if (instruction.Is(Opcode::kFmul)) return kFloatProduct;
  if (instruction.Is(Opcode::kFfma)) return kFloatFma;
  if (instruction.Is(Opcode::kFsel)) return kSelection;
  switch (ClassOf(instruction)) {
    case Class::kSpecialFunction:
      return kApproximation;
    case Class::kConversion:
      return kConversion;
    case Class::kTensor:
      return kMatrixProduct;
    case Class::kFp64:
      return IsArithmetic(instruction) ? kDoubleArithmetic : kNone;
    case Class::kFp16:
      return IsArithmetic(instruction) ? kHalfArithmetic : kNone;
    default:
      return LikenessOfAccess(instruction);
  }
}

PtxLinks::PtxLinks(const Program& machine_code, const PtxRun& counted)
    : program(machine_code), run(counted), meanings(run.spellings.begin(), run.spellings.end()) {
  run.origins.empty() ? LinkByLikeness(*this) : LinkByOrigin(*this);
}

KernelMix PtxMix(const PtxRun& run) {
  const std::vector<PtxMeaning> meanings(run.spellings.begin(), run.spellings.end());
  KernelMix mix;
  for (size_t i = 0; i < run.operations.size(); ++i) {
    const PtxOperation& operation = run.operations[i];
    const double count = run.counts.instructions[i].threads / run.counts.launches;
    if (count == 0) continue;
    const Class of = meanings[operation.spelling].instruction_class;
    mix.all.Add(of, count);
    if (operation.line != 0)
      mix.by_line[{run.files[operation.file], operation.line}].Add(of, count);
  }
  return mix;
}

}  // namespace fpprobe::analyzer
