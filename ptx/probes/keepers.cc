#include "ptx/probes/keepers.h"

#include <algorithm>
#include <optional>

#include "ptx/flow/uses.h"
#include "ptx/text/instruction.h"

namespace fpprobe::ptx {
namespace {

class KeeperFinder {
 public:
  KeeperFinder(const Function& function, const ControlFlow& flow)
      : function_(function), flow_(flow), uses_(function), keepers_(function.body.size()) {}

  std::vector<Keepers> Run() && {
    for (size_t i = keepers_.size(); i-- > 0;) {
      if (StaysInLane(function_.body[i])) keepers_[i] = OfResult(i);
    }
    return std::move(keepers_);
  }

 private:
  static bool StaysInLane(const Statement& statement) {
    return statement.Is(
        "add sub mul fma mad div rcp sqrt rsqrt sin cos lg2 ex2 tanh cvt mov selp abs neg min max "
        "copysign and or xor");
  }

  // Within the block.
  std::optional<size_t> NextOverwriter(std::string_view name, size_t index) const {
    const std::span<const size_t> writers = uses_.Writers(name);
    const auto next = std::ranges::upper_bound(writers, index);
    if (next == writers.end() || flow_.BlockOf(*next) != flow_.BlockOf(index) ||
        !function_.body[*next].guard.empty()) {
      return std::nullopt;
    }
    return *next;
  }

  Keepers OfResult(size_t index) const {
    std::optional<Keepers> common;
    for (const std::string_view name : NamesWritten(function_.body[index])) {
      const std::optional<size_t> last = NextOverwriter(name, index);
      if (!last && uses_.Writers(name).size() != 1) return {};
      for (const size_t reader : uses_.Readers(name)) {
        if (last && (reader <= index || reader > *last)) continue;
        if (function_.body[reader].Is("setp testp")) continue;
        if (reader <= index || flow_.BlockOf(reader) != flow_.BlockOf(index)) return {};
        const Keepers own = OfUse(reader, name);
        if (!common) common = own;
        std::erase_if(*common, [&](const auto& keeper) { return !own.contains(keeper.first); });
      }
    }
    return common.value_or(Keepers());
  }

  Keepers OfUse(size_t reader, std::string_view name) const {
    // A chain of selections would pile them up.
    constexpr size_t kMostKeepers = 4;
    const Statement& use = function_.body[reader];
    Keepers keepers = keepers_[reader];
    const auto add = [&](const std::string& condition) {
      const auto writer = uses_.SoleWriter(condition.substr(condition.starts_with('!') ? 1 : 0));
      if (writer && *writer < reader && keepers.size() < kMostKeepers) keepers[condition] = *writer;
    };
    if (!use.guard.empty()) add(use.guard);
    if (use.Is("selp") && use.operands.size() == 4 && use.operands[1] != use.operands[2] &&
        !use.operands[3].starts_with('!')) {
      if (use.operands[1] == name) add(use.operands[3]);
      if (use.operands[2] == name) add("!" + use.operands[3]);
    }
    return keepers;
  }

  const Function& function_;
  const ControlFlow& flow_;
  const Uses uses_;
  std::vector<Keepers> keepers_;
};

}  // namespace

std::vector<Keepers> FindKeepers(const Function& function, const ControlFlow& flow) {
  return KeeperFinder(function, flow).Run();
}

}  // namespace fpprobe::ptx
