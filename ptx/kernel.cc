#include "ptx/kernel.h"

#include <algorithm>
#include <array>
#include <stdexcept>

#include "ptx/cubin_lines.h"
#include "ptx/text/instruction.h"
#include "ptx/text/parser.h"
#include "sass/elf/attributes.h"

namespace fpprobe::ptx {
namespace {

bool IsCompilers(std::string_view name) {
  // Those of NVVM and libdevice, Clang, Triton and Numba.
  constexpr std::array<std::string_view, 13> kPrefixes = {
      "$str",        "__unnamed_",  "__cudart_",       "__const_$",           "_$_",
      "switch_$_",   "__func__",    "__conststring__", "__PRETTY_FUNCTION__", "assertMessage_",
      "assertFile_", "assertFunc_", "_cudapy_cmem"};
  return std::ranges::any_of(kPrefixes, [&](auto prefix) { return name.starts_with(prefix); });
}

// A global variable's generic address is the same number as its global one.
std::string WithAddress(std::string text, std::string_view name, const std::string& address) {
  const std::string generic = "generic(" + std::string(name) + ")";
  for (size_t at = 0; (at = text.find(generic, at)) != std::string::npos;) {
    text.replace(at, generic.size(), address);
  }
  return Renamed(text, [&](std::string_view each) {
    return each == name ? std::optional(address) : std::nullopt;
  });
}

void BindIn(Function& function, std::string_view name, const std::string& address) {
  std::map<size_t, std::vector<Statement>> before;
  for (size_t i = 0; i < function.body.size(); ++i) {
    Statement& statement = function.body[i];
    for (std::string& operand : statement.operands) {
      if (operand.find(name) == std::string::npos) continue;
      std::string bound = WithAddress(operand, name, address);
      if (bound == operand) continue;
      const std::string holder = function.NewRegister("b64");
      const bool bracketed = operand.starts_with('[');
      before[i].push_back(Instruction("mov.u64", {holder, bracketed ? address : bound}, statement));
      operand = bracketed ? WithAddress(operand, name, holder) : holder;
    }
  }
  function.Splice(std::move(before));
}

std::optional<uint32_t> RegisterCapOf(const sass::Cubin& cubin, uint32_t kernel) {
  constexpr uint32_t kNoCap = 255;
  const auto section = cubin.AttributeSection(cubin.elf().symbols()[kernel].section);
  if (!section) return std::nullopt;
  for (const auto& attribute : sass::ReadAttributes(cubin.elf().sections()[*section].data)) {
    if (attribute.id == sass::AttributeId::kRegisterCap && attribute.value < kNoCap) {
      return attribute.value;
    }
  }
  return std::nullopt;
}

// The value of one of ptxas's options, by either of its names. Cubins of CUDA 12 don't tell.
std::string OptionOf(const sass::Cubin& cubin, WordList names) {
  for (const sass::BuildTool& tool : cubin.Tools()) {
    if (tool.name != "ptxas") continue;
    const std::vector<std::string_view> words = NamesIn(tool.options);
    for (size_t i = 0; i + 1 < words.size(); ++i) {
      if (IsIn(words[i], names)) return std::string(words[i + 1]);
    }
  }
  return {};
}

}  // namespace

std::string Kernel::Text() const { return module_.Text(); }

std::vector<Variable> Kernel::Variables() const {
  std::vector<Variable> variables;
  for (const Declaration& each : module_.variables) {
    if (!IsIn(each.space, "global const")) continue;
    variables.push_back({.name = each.name,
                         .space = each.space == "const" ? Variable::kConstant : Variable::kGlobal,
                         .compilers = IsCompilers(each.name)});
  }
  return variables;
}

void Kernel::Bind(std::string_view name, uint64_t address) {
  const Declaration* variable = module_.FindVariable(name);
  if (variable == nullptr || variable->space != "global") {
    throw std::runtime_error("the kernel has no global variable " + std::string(name));
  }
  const std::string number = std::to_string(address);
  for (Function& function : module_.functions) {
    if (!function.locals.contains(name)) BindIn(function, name, number);
  }
  for (Declaration& each : module_.variables) {
    each.initializer = WithAddress(std::move(each.initializer), name, number);
  }
  module_.variables.erase(module_.variables.begin() + (variable - module_.variables.data()));
}

void Kernel::AdoptOptionsOf(const sass::Cubin& cubin) {
  const std::optional<uint32_t> symbol = cubin.FindKernel(module_.kernel_name);
  if (!symbol) return;
  // ptxas ignores -maxrregcount where the PTX says anything on the matter.
  Function& entry = module_.kernel();
  const std::optional<uint32_t> cap = RegisterCapOf(cubin, *symbol);
  if (cap && !entry.HasTuning(".maxnreg .maxntid .reqntid")) {
    entry.tuning.push_back({".maxnreg", std::to_string(*cap)});
  }
  const bool unfused = OptionOf(cubin, "fmad") == "false";
  const std::string load_cache = OptionOf(cubin, "dlcm");
  for (Function& function : module_.functions) {
    for (Statement& statement : function.body) {
      if (unfused && IsSumOrProduct(statement) && !HasRounding(statement)) AddRounding(statement);
      if (IsIn(load_cache, "ca cg cs cv") && statement.Is("ld") && statement.Has("global") &&
          std::ranges::all_of(statement.modifiers, [](const std::string& each) {
            return IsIn(each, "global nc v2 v4") || BytesOf(each) != 0;
          })) {
        statement.modifiers.insert(statement.modifiers.begin() + 1, load_cache);
      }
    }
  }
}

std::optional<Kernel> KernelInText(std::string_view module_text, std::string_view name) {
  std::optional<Module> module = ParseKernel(module_text, name);
  if (!module) return std::nullopt;
  return Kernel(std::move(*module));
}

std::optional<Kernel> KernelInCubin(const sass::Cubin& cubin, std::string_view name) {
  const std::optional<uint32_t> symbol = cubin.FindKernel(name);
  if (!symbol) return std::nullopt;
  // The linker keeps a section for each module.
  for (const sass::Section& section : cubin.elf().sections()) {
    if (!section.name.starts_with(".nv_debug_ptx_txt")) continue;
    std::optional<Module> module = ParseKernel(section.data, name);
    if (!module) continue;
    AddSourceLines(cubin, *symbol, section, *module);
    Kernel kernel(std::move(*module));
    kernel.AdoptOptionsOf(cubin);
    return kernel;
  }
  return std::nullopt;
}

}  // namespace fpprobe::ptx
