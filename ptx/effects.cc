#include "ptx/effects.h"

#include <algorithm>

#include "ptx/flow/steering.h"
#include "ptx/text/instruction.h"

namespace fpprobe::ptx {
namespace {

// Those that write nothing but registers, on-chip memory, or what the fence sees.
constexpr WordList kKnownOpcodes =
    "abs activemask add addc alloca and applypriority atom bar barrier bfe bfi bfind bmsk bra "
    "brev brx call clusterlaunchcontrol clz cnot copysign cos cp createpolicy cvt cvta div dp2a "
    "dp4a elect ex2 exit fence fma fns getctarank griddepcontrol isspacep istypep ld ldmatrix ldu "
    "lg2 lop3 mad mad24 madc mapa match max mbarrier membar min mma mov movmatrix mul mul24 "
    "nanosleep neg not or pmevent popc prefetch prefetchu prmt rcp red redux rem ret rsqrt sad "
    "selp set setmaxnreg setp shf shfl shl shr sin slct sqrt st stackrestore stacksave stmatrix "
    "sub subc suld suq szext tanh tcgen05 testp tex tld4 trap txq vabsdiff vabsdiff2 vabsdiff4 "
    "vadd vadd2 vadd4 vavrg2 vavrg4 vmad vmax vmax2 vmax4 vmin vmin2 vmin4 vote vset vset2 vset4 "
    "vshl vshr vsub vsub2 vsub4 wgmma wmma xor";

std::optional<std::string> WhyNotCall(const Module& module, std::string_view name) {
  const Function* callee = module.FindFunction(name);
  if (callee == nullptr) return "it calls a function through a pointer";
  if (callee->defined || name == kAssertFunction) return std::nullopt;
  if (name == "vprintf") return "it calls printf";
  if (IsIn(name, "malloc free")) return "it calls " + std::string(name);
  if (name.find("Launch") != std::string_view::npos ||
      name.find("GetParameterBuffer") != std::string_view::npos) {
    return "it launches kernels";
  }
  return "it calls " + std::string(name) + ", which its PTX doesn't define";
}

std::optional<std::string> WhyNotRun(const Module& module, const Statement& instruction) {
  if (const std::optional<Call> call = CallOf(instruction)) return WhyNotCall(module, call->callee);
  if (instruction.Is("sust sured")) return "it stores to a surface";
  if (instruction.Is("multimem")) return "it uses the memory of several GPUs";
  if (instruction.Is("tensormap")) return "it changes a tensor map";
  if (instruction.Is("discard")) return "it discards memory";
  if (instruction.Has("sys mmio")) return "it synchronizes with the host or another GPU";
  const bool stores = MayWriteGlobalMemory(instruction);
  if (stores && instruction.Has("tensor")) return "it stores through a tensor map";
  const bool fenced = AddressIn(AddressOperand(instruction)).has_value() &&
                      instruction.Is("cp") == instruction.Has("async") &&
                      instruction.Is("cp") == instruction.Has("bulk");
  if (instruction.Is(kKnownOpcodes) && (!stores || fenced)) return std::nullopt;
  return "it uses " + instruction.Spelling() + ", whose effects are unknown";
}

bool NamesFunction(const Module& module, std::string_view text) {
  return std::ranges::any_of(NamesIn(text),
                             [&](auto name) { return module.FindFunction(name) != nullptr; });
}

// A copy of the module has its functions at other addresses.
bool TakesFunctionAddress(const Module& module) {
  return module.AnyInstruction([&](const Statement& instruction) {
    return instruction.Is("mov cvta") && NamesFunction(module, instruction.Text());
  }) || std::ranges::any_of(module.variables, [&](const Declaration& variable) {
           return NamesFunction(module, variable.initializer);
         });
}

bool GivesVaryingResult(const Statement& instruction) {
  if (instruction.Is("atom")) return !NamesWritten(instruction).empty();
  if (instruction.Is("clusterlaunchcontrol activemask")) return true;
  if (instruction.Is("ld")) {
    return instruction.Has("volatile acquire relaxed cv") && SpaceOf(instruction) != Space::kShared;
  }
  return std::ranges::any_of(NamesRead(instruction), [](std::string_view name) {
    return IsIn(name, "%smid %warpid %gridid") || name.starts_with("%clock") ||
           name.starts_with("%globaltimer") || name.starts_with("%pm");
  });
}

}  // namespace

std::optional<std::string> WhyIrreversible(const Kernel& kernel) {
  const Module& module = kernel.module();
  if (module.header.find(".address_size 64") == std::string::npos) {
    return "it has 32-bit addresses";
  }
  std::optional<std::string> reason;
  if (module.AnyInstruction([&](const Statement& instruction) {
        return (reason = WhyNotRun(module, instruction)).has_value();
      })) {
    return reason;
  }
  if (TakesFunctionAddress(module)) return "it takes the address of a function";
  for (const Declaration& variable : module.variables) {
    if (variable.space == "tex" || variable.type.ends_with("ref")) {
      return "it uses a texture or surface reference";
    }
  }
  for (const Function& function : module.functions) {
    for (const auto& [name, local] : function.locals) {
      if (IsIn(local.space, "global const")) return "its variable " + name + " has no symbol";
    }
  }
  return std::nullopt;
}

bool StoresMayVary(const Kernel& kernel) { return MaySteer(kernel.module(), GivesVaryingResult); }

bool ValuesMaySteer(const Kernel& kernel) { return MaySteer(kernel.module(), IsFloatOperation); }

}  // namespace fpprobe::ptx
