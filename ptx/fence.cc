#include "ptx/fence.h"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "ptx/effects.h"
#include "ptx/fence/code.h"
#include "ptx/fence/fusion.h"
#include "ptx/fence/stored_types.h"
#include "ptx/flow/control_flow.h"
#include "ptx/rewrite/asserts.h"
#include "ptx/rewrite/register_cap.h"
#include "ptx/text/instruction.h"
#include "sass/elf/byte_reader.h"

namespace fpprobe::ptx {
namespace {

// Writes the code that takes the place of one store.
class SiteWriter {
 public:
  SiteWriter(const Function& function, const Statement& store, std::vector<StoredType> types,
             size_t site, bool in_line)
      : function_(function),
        store_(store),
        types_(std::move(types)),
        site_(site),
        in_line_(in_line) {}

  std::string Write() && {
    if (types_.empty()) throw sass::FormatError("a store in the PTX has no type");
    Add("{\n.reg .pred %fpprobe_go;");
    if (!store_.guard.empty()) {
      const bool negated = store_.guard.starts_with('!');
      Add("@" + (negated ? store_.guard.substr(1) : "!" + store_.guard) + " bra fpprobe_after;");
    }
    ComputeAddress();
    if (SpaceOf(store_) == Space::kGeneric) {
      Add("isspacep.global %fpprobe_go, " + address_ + ";\n@!%fpprobe_go bra fpprobe_store;");
    }
    if (store_.Is("wmma")) {
      CheckMatrix();
    } else {
      ComputeBytes();
      Check(types_);
    }
    Add("fpprobe_store:");
    // The checks part the threads of a warp, which must store a matrix together.
    if (store_.Is("wmma")) Add("bar.warp.sync -1;");
    Statement unguarded = store_;
    unguarded.guard.clear();
    Add(unguarded.Text());
    Add("bra fpprobe_after;\nfpprobe_refused:");
    if (store_.Is("atom") && !NamesWritten(store_).empty()) LoadInstead();
    Add("fpprobe_after:\n}");
    return std::move(code_);
  }

 private:
  void Add(const std::string& lines) { code_.append(lines) += '\n'; }

  void ComputeAddress() {
    const Address address = *AddressIn(AddressOperand(store_));
    const std::string base(address.base.empty() ? "0" : address.base);
    const Local* holder = function_.Register(base);
    const bool narrow = holder != nullptr && BytesOf(holder->type) == 4;
    Add((narrow ? "cvt.u64.u32 " : "mov.u64 ") + address_ + ", " + base + ";");
    if (address.offset == 0) return;
    Add("add.u64 " + address_ + ", " + address_ + ", " + std::to_string(address.offset) + "U;");
  }

  void ComputeBytes() {
    if (store_.Is("cp")) {
      if (store_.operands.size() < 3) throw sass::FormatError("a copy in the PTX has no size");
      Add("cvt.u64.u32 " + bytes_ + ", " + store_.operands[2] + ";");
      Add("setp.eq.u64 %fpprobe_go, " + bytes_ + ", 0;\n@%fpprobe_go bra fpprobe_store;");
      return;
    }
    uint32_t bytes = 0;
    for (const StoredType type : types_) bytes += BytesOf(type);
    Add("mov.u64 " + bytes_ + ", " + std::to_string(bytes) + ";");
  }

  void Check(std::span<const StoredType> types) {
    Add(CheckStore(site_, types, in_line_));
    Add("setp.eq.u32 %fpprobe_go, " + std::string(kAllowedRegister) + ", 0;");
    Add("@%fpprobe_go bra fpprobe_refused;");
  }

  // All threads check the matrix's whole span, and so agree. Then each tags one row.
  void CheckMatrix() {
    uint32_t rows = store_.Has("m16n16k16 m16n16k8") ? 16 : store_.Has("m32n8k16") ? 32 : 8;
    uint32_t columns = rows == 16 ? 16 : store_.Has("m8n32k16") ? 32 : 8;
    if (store_.Has("col")) std::swap(rows, columns);
    const uint32_t size = BytesOf(types_[0]);
    const std::string row_bytes = std::to_string(columns * size);
    Add(".reg .b32 %fpprobe_stride, %fpprobe_row;");
    Add("mul.lo.u32 %fpprobe_stride, " +
        (store_.operands.size() > 2 ? store_.operands[2] : std::to_string(columns)) + ", " +
        std::to_string(size) + ";");
    Add("mad.wide.u32 " + bytes_ + ", %fpprobe_stride, " + std::to_string(rows - 1) + ", " +
        row_bytes + ";");
    Check({});
    Add("mov.u32 %fpprobe_row, %laneid;");
    Add("min.u32 %fpprobe_row, %fpprobe_row, " + std::to_string(rows - 1) + ";");
    Add("mad.wide.u32 " + address_ + ", %fpprobe_stride, %fpprobe_row, " + address_ + ";");
    Add("mov.u64 " + bytes_ + ", " + row_bytes + ";");
    Add(CheckStore(site_, types_, in_line_));
  }

  void LoadInstead() {
    const size_t elements = ElementsOf(store_.operands[0]).size();
    Add("ld.global" + (elements > 1 ? ".v" + std::to_string(elements) : "") + ".b" +
        std::to_string(8 * BytesOf(TypesOf(store_)[0])) + " " + store_.operands[0] + ", [" +
        address_ + "];");
  }

  const Function& function_;
  const Statement& store_;
  const std::vector<StoredType> types_;
  const size_t site_;
  const bool in_line_;
  const std::string address_{kAddressRegister};
  const std::string bytes_{kBytesRegister};
  std::string code_;
};

// A generic store may name a variable that is on the chip.
bool IsSite(const Module& module, const Function& function, const Statement& statement) {
  if (!MayWriteGlobalMemory(statement)) return false;
  const std::string_view base = AddressIn(AddressOperand(statement))->base;
  if (function.locals.contains(base)) return function.Register(base) != nullptr;
  const Declaration* variable = module.FindVariable(base);
  return variable == nullptr || variable->space == "global";
}

void AddPolls(const Function& function, std::map<size_t, std::vector<Statement>>& before) {
  const ControlFlow flow(function);
  for (const Block& block : flow.blocks()) {
    if (!block.heads_loop) continue;
    // After the label, and after a pragma that must follow it.
    size_t at = block.begin;
    while (at + 1 < block.end && function.body[at].kind != Statement::kInstruction) ++at;
    const bool has_instruction = function.body[at].kind == Statement::kInstruction;
    before[has_instruction ? at : at + 1].push_back(Verbatim(PollDeadline()));
  }
}

}  // namespace

FencedKernel Fence(const Kernel& kernel, uint32_t threads_per_block) {
  if (const std::optional<std::string> reason = WhyIrreversible(kernel)) {
    throw std::runtime_error("the kernel can't be fenced: " + *reason);
  }
  Module module = kernel.module();
  std::ranges::for_each(module.functions, FuseAcrossStores);
  const StoredTypes types(module);
  // ptxas ignores setmaxnreg in a kernel that makes calls.
  const bool shares_registers = SharesOutRegisters(module);
  Module fenced = module;
  size_t sites = 0;
  for (size_t f = 0; f < module.functions.size(); ++f) {
    const Function& function = module.functions[f];
    Function& edited = fenced.functions[f];
    std::map<size_t, std::vector<Statement>> before;
    before[0].push_back(Verbatim(FenceRegisters()));
    AddPolls(function, before);
    for (size_t i = 0; i < function.body.size(); ++i) {
      const Statement& each = function.body[i];
      if (IsSite(module, function, each)) {
        edited.body[i] = Verbatim(
            SiteWriter(function, each, types.Of(function, i), sites++, shares_registers).Write());
      } else if (each.Is("trap") || IsFailedAssert(each)) {
        before[i].push_back(
            Verbatim(ExitAsTrapped(each.guard.empty() ? "" : "@" + each.guard + " ")));
        if (each.Is("trap")) edited.body[i].kind = Statement::kRemoved;
      }
    }
    RemoveCalls(edited, InstructionsWhere(function, IsFailedAssert));
    edited.Splice(std::move(before));
  }
  std::erase_if(fenced.functions, [](const Function& each) { return !each.defined; });
  if (sites > 0 && !shares_registers) fenced.functions.push_back(CheckFunction());
  fenced.variables.push_back({.head = ".visible .global .align 8 .b8 " +
                                      std::string(kFenceVariable) + "[" +
                                      std::to_string(sizeof(FenceControl)) + "]"});
  if (!shares_registers) {
    Function& entry = fenced.kernel();
    SetRegisterCap(entry, std::nullopt);
    entry.RemoveTuning(".maxntid");
    if (!entry.HasTuning(".reqntid")) {
      entry.tuning.push_back({".maxntid", std::to_string(threads_per_block) + ",1,1"});
    }
  }
  return {.text = fenced.Text(), .store_sites = sites};
}

}  // namespace fpprobe::ptx
