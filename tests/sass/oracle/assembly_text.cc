#include "tests/sass/oracle/assembly_text.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <re2/re2.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdlib>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "sass/analysis/data_flow.h"
#include "sass/isa/float_operations.h"
#include "sass/isa/traits.h"

namespace fpprobe::sass {
namespace {

struct Assembly {
  std::string guard;  // Without the "@".
  std::string mnemonic;
  std::vector<std::string> modifiers;
  std::vector<std::string> operands;

  bool Has(std::string_view modifier) const {
    return std::ranges::find(modifiers, modifier) != modifiers.end();
  }
};

Assembly ParseAssembly(const std::string& text) {
  std::vector<std::string> words = absl::StrSplit(text, absl::ByAnyChar(" ,"), absl::SkipEmpty());
  Assembly assembly;
  auto word = words.begin();
  if (word != words.end() && word->starts_with('@')) assembly.guard = word++->substr(1);
  if (word == words.end()) return assembly;
  assembly.modifiers = absl::StrSplit(*word++, '.');
  assembly.mnemonic = assembly.modifiers.front();
  assembly.modifiers.erase(assembly.modifiers.begin());
  for (; word != words.end(); ++word) {
    // A constant is printed as "c[0x0] [0x160]" in some instructions.
    if (word->starts_with('[') && !assembly.operands.empty() &&
        assembly.operands.back().ends_with(']') &&
        assembly.operands.back().find("c[0x") != std::string::npos) {
      assembly.operands.back() += *word;
    } else {
      assembly.operands.push_back(*word);
    }
  }
  return assembly;
}

bool Matches(const std::string& text, const char* pattern) {
  static std::map<const char*, RE2> compiled;
  return RE2::FullMatch(text, compiled.try_emplace(pattern, pattern).first->second);
}

template <typename Value>
Value FirstMatch(const std::string& text,
                 std::initializer_list<std::pair<const char*, Value>> rules, Value otherwise) {
  for (const auto& [pattern, value] : rules) {
    if (Matches(text, pattern)) return value;
  }
  return otherwise;
}

InstructionClass ClassOf(const std::string& mnemonic) {
  using enum InstructionClass;
  return FirstMatch<InstructionClass>(
      mnemonic,
      {{".*MMA", kTensor},
       {"MUFU", kSpecialFunction},
       {"U?([FI]2[FI]P?|FRND)", kConversion},
       {"U?F(ADD|MUL|FMA|MNMX|SEL|SETP?|CHK|SWZADD)[23]?", kFp32},
       {"D(ADD|MUL|FMA|SETP|MNMX)", kFp64},
       {"H(ADD|MUL|FMA|MNMX|SETP?)2|VHMNMX|Q(ADD|MUL|FMA)4", kFp16},
       {"U?V?I(ADD|MAD|MUL|ABS|MNMX|SETP|DP|ADDMNMX)3?|U?(C?LEA|LOP3?|SH[FLR]|SGXT|BMSK|BREV|FLO|"
        "POPC)|"
        "VABSDIFF4?|C?REDUX",
        kInteger},
       {"U?(MOV.*|SEL|PRMT|PLOP3|LEPC)|SHFL|MATCH|VOTEU?|ELECT|(U?P|U?R|C?S|B)2U?[RP]", kMove},
       {"BRA|BRXU?|JM[PX]U?|CALL|RET|EXIT|KILL|BSSY|BSYNC|BREAK|BMOV|BPT|WARP.*|BAR|.*DEPBAR|YIELD|"
        "NANOSLEEP|RPCMOV|ENDCOLLECTIVE|UCGABAR.*|ACQ.*|PREEXIT|UTCBAR",
        kControl},
       {"U?LD.*|ST.*|ATOM.*|RED.*|UBLK.*|UTMA.*|UTC.*|SYNCS|ARRIVES|UMEMSETS|MEMBAR|FENCE|.*ERRBAR|"
        "CCTL.*|TEX|TLD4?|TX[DQ]|TMML|SU(LD|ST|ATOM|RED|QUERY)",
        kMemory}},
      kOther);
}

MemorySpace SpaceOf(const std::string& mnemonic) {
  using enum MemorySpace;
  return FirstMatch<MemorySpace>(
      mnemonic,
      {{"LDG|STG|ATOMG|REDG?|LDGSTS|UBLK.*|UTMA(LDG|STG|REDG|PF)", kGlobal},
       {"(LD|ST)SM?|ATOMS|STAS|REDAS|SYNCS|ARRIVES|UMEMSETS", kShared},
       {"LDL|STL", kLocal},
       {"ULDC|LDCU?", kConstant},
       {"LD|ST|ATOM", kGeneric},
       {"TEX|TLD4?|TX[DQ]|TMML|SU(LD|ST|ATOM|RED|QUERY)", kTexture}},
      kNone);
}

// Of the instructions that move a fixed number of bytes for each thread.
std::optional<int> AccessBytes(const Assembly& assembly) {
  if (Matches(assembly.mnemonic, "LDSM|STSM"))
    return assembly.Has("4") ? 16 : assembly.Has("2") ? 8 : 4;
  if (!Matches(assembly.mnemonic, "(LD|ST)[GSL]?|LDGSTS|ULDC|LDCU?|ATOM[GS]?|REDG?|STAS|REDAS")) {
    return std::nullopt;
  }
  static const RE2 kSize(R"((?:[USF]|BF)?(8|16|32|64|128|256)(?:x(\d))?)");
  for (const std::string& modifier : assembly.modifiers) {
    int width = 0;
    std::string lanes;
    if (RE2::FullMatch(modifier, kSize, &width, &lanes)) {
      return width / 8 * (lanes.empty() ? 1 : std::stoi(lanes));
    }
  }
  return 4;
}

// Only a strong access's scope counts, and a block's is its SM's.
std::string CachingOf(const Assembly& assembly) {
  std::string text;
  for (const char* modifier : {"EF", "EL", "LU", "EU", "NA", "CONSTANT", "MMIO", "STRONG"}) {
    if (assembly.Has(modifier)) absl::StrAppend(&text, ".", modifier);
  }
  if (assembly.Has("STRONG"))
    text += assembly.Has("SYS") ? ".SYS" : assembly.Has("GPU") ? ".GPU" : ".SM";
  return text;
}

bool IsPredicateText(const std::string& operand) { return Matches(operand, "!?U?P[0-6T]"); }

bool ImmediateAgrees(const Operand& decoded, const std::string& text) {
  if (text.find("0x") != std::string::npos) {
    return static_cast<uint32_t>(std::strtoull(text.c_str(), nullptr, 16)) == decoded.value;
  }
  const bool is_double = decoded.type == ValueType::kFp64 || decoded.type == ValueType::kFp64High;
  if (decoded.type == ValueType::kFp16) return true;
  const double value = is_double ? std::bit_cast<double>(uint64_t{decoded.value} << 32)
                                 : std::bit_cast<float>(decoded.value);
  return text.ends_with("NAN") ? std::isnan(value) : value == std::strtod(text.c_str(), nullptr);
}

bool OperandAgrees(const Operand& decoded, const std::string& text,
                   const Architecture& architecture) {
  static const RE2 kRegister(R"([-~|]*(U?)R(\d+|Z)\b.*)");
  static const RE2 kConstant(R"([-~|]*c\[0x([0-9a-f]+)\]\[(-?0x[0-9a-f]+)\].*)");
  std::string uniform;
  std::string number;
  uint32_t bank = 0;
  if (RE2::FullMatch(text, kRegister, &uniform, &number)) {
    if (!uniform.empty()) {
      return decoded.kind == Operand::Kind::kUniformRegister &&
             decoded.value ==
                 (number == "Z" ? architecture.zero_uniform_register : std::stoul(number));
    }
    return decoded.kind == Operand::Kind::kRegister &&
           decoded.value == (number == "Z" ? kZeroRegister : std::stoul(number));
  }
  if (RE2::FullMatch(text, kConstant, RE2::Hex(&bank), &number)) {
    // In a conversion from a narrow type, the low bits of the offset pick a part of the word.
    return decoded.kind == Operand::Kind::kConstant && decoded.bank == bank &&
           decoded.value / 4 == (std::stoll(number, nullptr, 16) & 0xffff) / 4;
  }
  if (text.find('[') != std::string::npos) return decoded.kind == Operand::Kind::kConstant;
  return decoded.kind == Operand::Kind::kImmediate && ImmediateAgrees(decoded, text);
}

// The operands that are values, of which the first is the destination unless it is a test.
bool OperandsAgree(const Instruction& decoded, const Assembly& assembly) {
  std::vector<std::string> values = assembly.operands;
  std::erase_if(values, IsPredicateText);
  const Architecture& architecture = ArchitectureOf(decoded.architecture);
  if (!Matches(assembly.mnemonic, "[FDI]SETP|FCHK")) {
    if (values.empty() || !OperandAgrees(decoded.destination, values.front(), architecture))
      return false;
    values.erase(values.begin());
  }
  // What follows is a table, a mask, a shift or a value to merge with.
  if (Matches(assembly.mnemonic, "LOP3")) values.resize(3);
  if (Matches(assembly.mnemonic, "MOV")) values.resize(1);
  if (Matches(assembly.mnemonic, "FMNMX")) values.resize(2);
  if (values.size() > decoded.sources.size()) return false;
  for (size_t i = 0; i < decoded.sources.size(); ++i) {
    if (i < values.size() ? !OperandAgrees(decoded.sources[i], values[i], architecture)
                          : decoded.sources[i].kind != Operand::Kind::kNone) {
      return false;
    }
  }
  return true;
}

// The types that a conversion or a special function writes and reads.
std::optional<std::pair<ValueType, ValueType>> TypesOf(const Assembly& assembly) {
  using enum ValueType;
  std::vector<ValueType> named;
  for (const std::string& modifier : assembly.modifiers) {
    const auto type = FirstMatch<ValueType>(
        modifier, {{"B?F16(_V2|x2)?", kFp16}, {"F32", kFp32}, {"F64", kFp64}, {".*64H", kFp64High}},
        kOther);
    if (type != kOther) named.push_back(type);
  }
  if (named.empty()) named.push_back(kFp32);
  if (assembly.mnemonic == "F2I") return std::pair(kOther, named[0]);
  if (Matches(assembly.mnemonic, "I2FP?")) return std::pair(named[0], kOther);
  if (Matches(assembly.mnemonic, "F2F|FRND|MUFU")) return std::pair(named.front(), named.back());
  return std::nullopt;
}

// The narrow types that it names, and the registers that it reads, are those of its operations.
bool FloatWorkAgrees(const Instruction& decoded, const Assembly& assembly) {
  const FloatWork work = FloatWorkOf(decoded);
  std::set<FloatType> types;
  std::set<std::string> read;
  const auto add = [&](const FloatElement& element) {
    types.insert(element.type);
    if (element.operand.IsRegister()) read.insert(absl::StrCat("R", element.operand.value));
  };
  std::ranges::for_each(work.factors, add);
  for (const auto& [inputs, result] : work.operations) {
    for (const FloatInput& input : inputs) add(input.element);
    if (result) types.insert(result->type);
  }
  const bool widens_fp8 = assembly.Has("UNPACK_B");
  const bool is_half = assembly.mnemonic.ends_with("2");
  const bool is_bfloat16 = assembly.Has("BF16") || assembly.Has("BF16_V2");
  const bool is_fp16 =
      (assembly.Has("F16") && !widens_fp8) ||
      (assembly.mnemonic.starts_with('H') && !is_bfloat16 && !assembly.Has("TF32"));
  if (types.contains(FloatType::kFp16) != is_fp16 ||
      types.contains(FloatType::kBf16) != is_bfloat16 ||
      types.contains(FloatType::kE4m3) != assembly.Has("E4M3") ||
      types.contains(FloatType::kE5m2) != assembly.Has("E5M2")) {
    return false;
  }
  static const RE2 kRegister(R"(\b(R\d+))");
  std::string name;
  return (!is_half && assembly.mnemonic != "HMMA") ||
         std::all_of(assembly.operands.begin() + 1, assembly.operands.end(),
                     [&](const std::string& text) {
                       return !RE2::PartialMatch(text, kRegister, &name) || read.contains(name);
                     });
}

SpecialFunction FunctionOf(const Assembly& assembly) {
  using enum SpecialFunction;
  if (assembly.mnemonic != "MUFU") return kNone;
  return FirstMatch<SpecialFunction>(assembly.modifiers.at(0),
                                     {{"COS", kCos},
                                      {"SIN", kSin},
                                      {"EX2", kExp2},
                                      {"LG2", kLog2},
                                      {"RCP", kReciprocal},
                                      {"RSQ", kReciprocalRoot},
                                      {"RCP64H", kReciprocal64High},
                                      {"RSQ64H", kReciprocalRoot64High},
                                      {"SQRT", kRoot},
                                      {"TANH", kTanh}},
                                     kNone);
}

// The address that an instruction names relative to its own.
std::optional<int64_t> TargetOf(const Assembly& assembly) {
  const bool is_relative = Matches(assembly.mnemonic, "BRA|BSSY|U?LEPC") ||
                           (assembly.mnemonic == "CALL" && assembly.Has("REL") &&
                            std::ranges::none_of(assembly.operands,
                                                 [](const std::string& operand) {
                                                   return Matches(operand, R"(U?R\d+)");
                                                 })) ||
                           (assembly.mnemonic == "WARPSYNC" && assembly.Has("COLLECTIVE"));
  if (!is_relative || !Matches(assembly.operands.back(), "-?0x[0-9a-f]+")) return std::nullopt;
  return static_cast<int64_t>(std::strtoull(assembly.operands.back().c_str(), nullptr, 16));
}

bool GuardAgrees(const Instruction& decoded, const Assembly& assembly) {
  if (assembly.guard.empty()) return !decoded.Guarded();
  return assembly.guard ==
         absl::StrCat(decoded.guard_negated ? "!" : "", decoded.uniform ? "UP" : "P",
                      decoded.guard == kTruePredicate ? "T" : std::to_string(decoded.guard));
}

// Results come first: predicates, a register, and then the predicates that take a carry.
bool PredicateResultsAgree(const Instruction& decoded, const Assembly& assembly) {
  std::vector<std::string> written;
  size_t registers = 0;
  for (const std::string& operand : assembly.operands) {
    if (IsPredicateText(operand)) {
      if (written.size() < (assembly.mnemonic == "VOTE" ? 1 : 2)) written.push_back(operand);
    } else if (++registers > (assembly.mnemonic.find("SETP") != std::string::npos ? 0 : 1)) {
      break;
    }
  }
  for (uint32_t number = 0; number < kTruePredicate; ++number) {
    const bool listed = std::ranges::count(written, absl::StrCat("P", number)) != 0;
    if (listed != WritesPredicate(decoded, number)) return false;
  }
  return true;
}

}  // namespace

std::vector<std::string> Disagreements(const Instruction& decoded, const std::string& text) {
  const Assembly assembly = ParseAssembly(text);
  const std::string& name = assembly.mnemonic;
  if (NameOf(decoded.opcode) != name) return {"mnemonic"};
  std::vector<std::string> wrong;
  const auto check = [&](const char* property, bool agrees) {
    if (!agrees) wrong.emplace_back(property);
  };
  const InstructionClass kind = ClassOf(name);
  check("class", decoded.instruction_class == kind);
  check("guard", GuardAgrees(decoded, assembly));
  check("ftz", decoded.ftz == assembly.Has("FTZ"));
  check("space", decoded.space == SpaceOf(name));
  check("function", decoded.special_function == FunctionOf(assembly));
  check("target", decoded.target == TargetOf(assembly));
  if (const auto bytes = AccessBytes(assembly)) check("width", decoded.access_bytes == *bytes);
  if (Matches(name, "LDG|STG|LD|ST")) {
    check("strong", decoded.strong == (assembly.Has("STRONG") || assembly.Has("MMIO")));
    check("caching", NameOf(decoded.caching) == CachingOf(assembly));
  }
  if (Matches(name, "IADD3|IMAD|LEA"))
    check("carry", WorksOnHighWord(decoded) == assembly.Has("X"));
  if (name == "ISETP") {
    check("wide", IsWideComparison(decoded) ==
                      (assembly.Has("EX") || assembly.Has("U64") || assembly.Has("S64")));
  }
  if (name.starts_with("ATOM"))
    check("swap", IsCompareAndSwap(decoded) == (assembly.Has("CAS") || assembly.Has("CAST")));
  if (Matches(name, "H(ADD|MUL|FMA)2")) {
    check("bfloat16", IsBfloat16Arithmetic(decoded) == assembly.Has("BF16_V2"));
    const auto is_one_value = [](const std::string& operand) {
      return Matches(operand, ".*H(0_H0|1_H1).*|[-+]?([0-9]|INF|QNAN).*");
    };
    check("scalar",
          IsScalarHalfArithmetic(decoded) ==
              std::all_of(assembly.operands.begin() + 1, assembly.operands.end(), is_one_value));
  }
  if (decoded.architecture == 90 && !FloatWorkOf(decoded).operations.empty()) {
    check("values", FloatWorkAgrees(decoded, assembly));
  }
  if (name == "WARPGROUP") {
    check("wait", WaitsForMatrixProducts(decoded) == assembly.Has("DEPBAR"));
    check("full wait", WaitsForAllMatrixProducts(decoded) ==
                           (assembly.Has("DEPBAR") && assembly.operands.back() == "0x0"));
  }
  if (Matches(name, ".GMMA")) {
    check("commit", EndsGroupOfProducts(decoded) == assembly.operands.back().starts_with("gsb"));
  }
  if (Matches(name, "[HQ]GMMA") && decoded.destination.IsRegister()) {
    const std::vector<FloatElement> sums = AccumulatorsOf(decoded);
    const bool in_fp32 = sums.at(0).type == FloatType::kFp32;
    const auto is_shape = [&](const std::string& modifier) {
      return modifier.starts_with("64x" + std::to_string(2 * sums.size()) + "x");
    };
    check("accumulators",
          in_fp32 == assembly.Has("F32") && std::ranges::any_of(assembly.modifiers, is_shape));
  }
  if (Matches(name, "HG?MMA")) {
    check("matrix type",
          (MatrixProductOf(decoded)->type == MatrixType::kTf32) == assembly.Has("TF32"));
  }
  if (Matches(name, "BRA|EXIT|RET|CALL")) {
    const bool tests = std::ranges::any_of(assembly.operands, IsPredicateText);
    check("conditional", decoded.conditional == (!assembly.guard.empty() || tests ||
                                                 assembly.Has("DIV") || assembly.Has("CONV")));
  }
  if (const auto types = TypesOf(assembly)) {
    check("types", std::pair(decoded.destination.type, decoded.sources[0].type) == *types);
  }
  if (Matches(name,
              "[FD](ADD|MUL|FMA|SETP)|F(SET|SEL|CHK|MNMX3?)|MUFU|F2[FI]|I2FP?|FRND|"
              "IADD3?|VIADD|IMAD|ISETP|LOP3|SHF|SEL|MOV")) {
    check("operands", OperandsAgree(decoded, assembly));
  }
  if (Matches(name, "IADD3?|IMAD|SEL|MOV|V?IMNMX")) {
    const bool wide =
        assembly.Has("WIDE") || assembly.Has("64") || assembly.Has("U64") || assembly.Has("S64");
    check("registers", decoded.destination.registers == (wide ? 2 : 1));
  }
  if (name == "IMAD" && assembly.Has("MOV") && assembly.operands.at(1) == "RZ") {
    check("move",
          MovedOperand(decoded).has_value() == !Matches(assembly.operands.at(3), "-(U?R|c).*"));
  }
  if (!decoded.uniform && kind != InstructionClass::kControl && kind != InstructionClass::kMemory &&
      !Matches(name, "R2P|R2UR|VOTEU")) {
    check("predicates", PredicateResultsAgree(decoded, assembly));
  }
  return wrong;
}

}  // namespace fpprobe::sass
