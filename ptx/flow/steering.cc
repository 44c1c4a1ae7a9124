#include "ptx/flow/steering.h"

#include <algorithm>
#include <numeric>
#include <set>
#include <unordered_set>
#include <utility>

#include "ptx/flow/control_flow.h"
#include "ptx/text/instruction.h"

namespace fpprobe::ptx {
namespace {

// Stands for the carry flag among a function's names.
constexpr std::string_view kCarry = "carry flag";

class Taint {
 public:
  Taint(const Module& module, const std::function<bool(const Statement&)>& is_source)
      : module_(module), is_source_(is_source) {
    for (const Function& function : module.functions) {
      const ControlFlow flow(function);
      states_.push_back(
          {flow, std::vector<bool>(flow.blocks().size()), std::vector<bool>(flow.blocks().size())});
    }
  }

  bool Steers() {
    for (changed_ = true; std::exchange(changed_, false);) {
      for (const Function& function : module_.functions) {
        for (size_t i = 0; i < function.body.size(); ++i) {
          if (function.body[i].kind == Statement::kInstruction && Step(function, i)) return true;
        }
      }
    }
    return false;
  }

 private:
  struct State {
    ControlFlow flow;
    // For each block: whether a tainted value decides that it runs, and where it goes.
    std::vector<bool> controlled;
    std::vector<bool> branches;
    std::unordered_set<std::string_view> names;
  };

  State& StateOf(const Function& function) { return states_[&function - module_.functions.data()]; }

  void Mark(State& state, std::string_view name) { changed_ |= state.names.insert(name).second; }

  static bool AnyTainted(const State& state, const std::vector<std::string_view>& names) {
    return std::ranges::any_of(names, [&](auto name) { return state.names.contains(name); });
  }

  // Each of these is true if the statement steers.
  bool Step(const Function& function, size_t index) {
    State& state = StateOf(function);
    const Statement& statement = function.body[index];
    const size_t block = state.flow.BlockOf(index);
    const bool guarded = AnyTainted(state, NamesIn(statement.guard));
    const bool decided = guarded || state.controlled[block];
    const bool reads = AnyTainted(state, NamesRead(statement)) ||
                       (statement.Is("addc subc madc") && state.names.contains(kCarry));
    if (decided && MustNotVary(function, statement)) return true;
    if (reads && HasTaintedAddress(state, statement)) return true;
    if (EndsBlock(statement)) return guarded && Branch(state, block);
    if (const std::optional<Call> call = CallOf(statement)) return Pass(state, *call, decided);

    const bool inherits = decided || reads || LoadsTaint(statement);
    if (!inherits && !is_source_(statement)) return false;
    const std::vector<std::string_view> written = NamesWritten(statement);
    for (const std::string_view name : written) Mark(state, name);
    if (statement.Has("cc")) Mark(state, kCarry);
    // A source's result is in memory only if it isn't in a register.
    if (!inherits && !written.empty()) return false;
    if (!WritesMemory(statement) && !statement.Is("clusterlaunchcontrol")) return false;
    if (const Space space = SpaceOf(statement); space != Space::kParameter) {
      changed_ |= spaces_.insert(space).second;
    } else {
      for (const std::string_view name : NamesIn(AddressOperand(statement))) Mark(state, name);
    }
    return false;
  }

  bool Branch(State& state, size_t block) {
    if (state.branches[block]) return false;
    state.branches[block] = true;
    return Control(state, state.flow.ControlledBy(block));
  }

  bool Control(State& state, const std::vector<size_t>& blocks) {
    for (const size_t block : blocks) {
      if (state.flow.blocks()[block].heads_loop) return true;
      changed_ |= !state.controlled[block];
      state.controlled[block] = true;
    }
    return false;
  }

  bool Pass(State& caller, const Call& call, bool decided) {
    const Function* callee = module_.FindFunction(call.callee);
    if (callee == nullptr || !callee->defined) return call.callee != kAssertFunction;
    State& state = StateOf(*callee);
    for (size_t i = 0; i < std::min(call.arguments.size(), callee->parameters.size()); ++i) {
      if (caller.names.contains(call.arguments[i])) Mark(state, callee->parameters[i]);
    }
    if (decided || AnyTainted(state, {callee->results.begin(), callee->results.end()})) {
      for (const std::string_view name : call.results) Mark(caller, name);
    }
    if (!decided) return false;
    // A callee that calls on may be a recursion, which is a loop.
    if (std::ranges::any_of(callee->body, [](const Statement& each) { return each.Is("call"); })) {
      return true;
    }
    std::vector<size_t> blocks(state.controlled.size());
    std::iota(blocks.begin(), blocks.end(), 0);
    return Control(state, blocks);
  }

  static bool MustNotVary(const Function& function, const Statement& statement) {
    return MayWriteGlobalMemory(statement) || IsFailedAssert(statement) ||
           statement.Is("trap brx bar barrier mbarrier") ||
           (statement.Is("exit") && !function.is_kernel);
  }

  static bool HasTaintedAddress(const State& state, const Statement& statement) {
    // Any operand of these may be an index, a size or a stride. A texture has no wrong place.
    if (statement.Is("brx cp mbarrier")) return true;
    if (statement.Is("tex tld4")) return false;
    const bool strided = statement.Is("wmma") && statement.Has("load store");
    return std::ranges::any_of(statement.operands, [&](const std::string& operand) {
      if (!operand.starts_with('[') && !(strided && !operand.starts_with('{'))) return false;
      // A parameter's name stands for what it holds.
      const std::optional<Address> address = AddressIn(operand);
      if (SpaceOf(statement) == Space::kParameter && address && !address->base.starts_with('%')) {
        return false;
      }
      return AnyTainted(state, NamesIn(operand));
    });
  }

  bool LoadsTaint(const Statement& statement) const {
    if (statement.Is("cp wgmma")) return !spaces_.empty();
    if (AddressOperand(statement).empty() || statement.Is("st red") || statement.Has("nc")) {
      return false;
    }
    const Space space = SpaceOf(statement);
    if (space == Space::kParameter || space == Space::kConstant) return false;
    return space == Space::kGeneric ? !spaces_.empty()
                                    : spaces_.contains(space) || spaces_.contains(Space::kGeneric);
  }

  const Module& module_;
  const std::function<bool(const Statement&)>& is_source_;
  std::vector<State> states_;
  // Those to which a tainted value may have been stored.
  std::set<Space> spaces_;
  bool changed_ = false;
};

}  // namespace

bool MaySteer(const Module& module, const std::function<bool(const Statement&)>& is_source) {
  return Taint(module, is_source).Steers();
}

}  // namespace fpprobe::ptx
