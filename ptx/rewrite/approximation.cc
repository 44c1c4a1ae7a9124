#include "ptx/rewrite/approximation.h"

#include <algorithm>

#include "ptx/flow/uses.h"
#include "ptx/text/instruction.h"

namespace fpprobe::ptx {
namespace {

bool IsExact(const Statement& instruction, WordList opcodes) {
  return instruction.Is(opcodes) && instruction.Has("rn") && IsOfType(instruction, "f32") &&
         instruction.operands.size() == (instruction.Is("div") ? 3 : 2);
}

void ReplaceRounding(Statement& instruction, const char* with) {
  *std::ranges::find(instruction.modifiers, "rn") = with;
}

// atan2f divides exactly under any flag. The quotient's square goes into a polynomial with a known
// coefficient, which differs between releases of the math library.
bool IsInArcTangent(const Function& function, const Uses& uses, const Statement& division) {
  const auto is_coefficient = [&](const std::string& operand) {
    const std::optional<double> value = uses.Constant(operand);
    return value && IsIn(FloatLiteral(static_cast<float>(*value)), "0f3B33710B");
  };
  return std::ranges::any_of(uses.Readers(division.operands[0]), [&](size_t index) {
    const Statement& square = function.body[index];
    return square.Is("mul") && std::ranges::any_of(uses.Readers(square.operands[0]), [&](size_t i) {
             return std::ranges::any_of(function.body[i].operands, is_coefficient);
           });
  });
}

std::vector<size_t> FindDivisions(const Function& function, const BuildStyle&) {
  const Uses uses(function);
  return InstructionsWhere(function, [&](const Statement& each) {
    return IsExact(each, "div rcp") && !IsInArcTangent(function, uses, each);
  });
}

void ApproximateDivisions(Function& function, const std::vector<size_t>& sites,
                          const Extent& extent, const BuildStyle&) {
  for (const size_t site : sites) {
    Statement& division = function.body[site];
    if (extent.line && division.Is("rcp")) {
      division.opcode = "div";
      division.operands.insert(division.operands.begin() + 1, FloatLiteral(1));
    }
    ReplaceRounding(division, !extent.line && division.Is("div") ? "full" : "approx");
  }
}

std::vector<size_t> FindRoots(const Function& function, const BuildStyle&) {
  return InstructionsWhere(function, [](const Statement& each) { return IsExact(each, "sqrt"); });
}

void ApproximateRoots(Function& function, const std::vector<size_t>& sites, const Extent&,
                      const BuildStyle&) {
  for (const size_t site : sites) ReplaceRounding(function.body[site], "approx");
}

bool TakesFlush(const Statement& instruction) {
  if (instruction.Has("ftz")) return false;
  if (instruction.Is(
          "add sub mul fma mad div abs neg min max rcp sqrt rsqrt sin cos lg2 ex2 setp")) {
    return IsOfType(instruction, "f32 f32x2");
  }
  const std::vector<std::string_view> types = TypesOf(instruction);
  if (!instruction.Is("cvt set slct") || types.size() != 2) return false;
  if (types[1] != "f32") return instruction.Is("cvt") && types[0] == "f32" && types[1] == "f64";
  if (!instruction.Is("cvt")) return true;
  // These round a subnormal to zero anyway, and the compiler leaves them alone.
  if (types[0] == "f32") return !instruction.Has("rzi rni");
  return types[0] == "f64" || !IsFloatType(types[0]);
}

std::vector<size_t> FindUnflushed(const Function& function, const BuildStyle& style) {
  return style.flushes ? std::vector<size_t>() : InstructionsWhere(function, TakesFlush);
}

// powf scales a subnormal base by 2^24, unless it is built to flush. This is the test for it.
bool TestsForScaling(const Function& function, const Uses& uses, const Statement& test) {
  return test.Is("setp") && test.operands.size() == 3 && test.operands[2] == "0f00800000" &&
         std::ranges::any_of(uses.Readers(test.operands[0]), [&](size_t index) {
           const Statement& choice = function.body[index];
           return choice.Is("selp") && choice.operands.size() == 4 &&
                  choice.operands[1] == FloatLiteral(-24) && choice.operands[2] == FloatLiteral(0);
         });
}

void Flush(Function& function, const std::vector<size_t>& sites, const Extent&, const BuildStyle&) {
  const Uses uses(function);
  for (const size_t site : sites) {
    Statement& instruction = function.body[site];
    if (TestsForScaling(function, uses, instruction)) {
      instruction.Spell("mov.pred");
      instruction.operands = {instruction.operands[0], "0"};
    } else {
      AddFlush(instruction);
    }
  }
}

}  // namespace

const Pass kDivisionPass{FindDivisions, ApproximateDivisions};
const Pass kRootPass{FindRoots, ApproximateRoots};
const Pass kFlushPass{FindUnflushed, Flush};

void FuseReciprocalRoots(Function& function) {
  const auto is_approximate = [](const Statement& each, WordList opcode) {
    return each.Is(opcode) && each.Has("approx") && IsOfType(each, "f32") &&
           each.operands.size() == 2;
  };
  const Uses uses(function);
  std::map<size_t, std::vector<Statement>> before;
  for (Statement& reciprocal : function.body) {
    if (!is_approximate(reciprocal, "rcp")) continue;
    const std::optional<size_t> writer = uses.SoleWriter(reciprocal.operands[1]);
    if (!writer || !is_approximate(function.body[*writer], "sqrt")) continue;
    // It goes beside the root, where the root's operand still has its value.
    Statement fused = function.body[*writer];
    fused.opcode = "rsqrt";
    fused.operands[0] = reciprocal.operands[1] = function.NewRegister("f32");
    reciprocal.Spell("mov.f32");
    before[*writer].push_back(std::move(fused));
  }
  function.Splice(std::move(before));
}

}  // namespace fpprobe::ptx
