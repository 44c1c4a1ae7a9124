#include "sass/probes/finished_products.h"

#include <algorithm>
#include <optional>
#include <set>
#include <utility>

#include "sass/isa/float_operations.h"
#include "sass/isa/traits.h"

namespace fpprobe::sass {
namespace {

bool ResultsOverlap(const Instruction& one, const Instruction& other) {
  return one.destination.IsRegister() && other.destination.IsRegister() &&
         one.destination.value < other.destination.value + ResultRegisters(other) &&
         other.destination.value < one.destination.value + ResultRegisters(one);
}

// What holds on some path to a place.
struct ProductsUnderWay {
  void Join(const ProductsUnderWay& other) {
    open.insert(other.open.begin(), other.open.end());
    committed.insert(other.committed.begin(), other.committed.end());
    gave_up_registers |= other.gave_up_registers;
  }
  friend bool operator==(const ProductsUnderWay&, const ProductsUnderWay&) = default;

  std::set<uint32_t> open;  // Their group has not been ended, so they run on past a wait.
  std::set<uint32_t> committed;
  // A warp that has would fault if it read them.
  bool gave_up_registers = false;
};

class ProductFollower {
 public:
  ProductFollower(const Target& target, std::span<const Instruction> instructions)
      : target_(target), instructions_(instructions) {}

  void Step(uint32_t index, const Block& block, ProductsUnderWay& state) {
    const Instruction& instruction = instructions_[index];
    if (WaitsForAllMatrixProducts(instruction) && !instruction.Guarded()) {
      finished[index] = Readable(state, instructions_.subspan(index, block.end - index));
      state.committed.clear();
    }
    state.gave_up_registers |= instruction.Is(Opcode::kUsetmaxreg) &&
                               instruction.word.Get(target_.fields.raises_limit) == 0;
    std::erase_if(state.committed, [&](uint32_t product) {
      return ResultsOverlap(instruction, instructions_[product]);
    });
    if (!AccumulatorsOf(instruction).empty()) state.open.insert(index);
    if (!EndsGroupOfProducts(instruction)) return;
    state.committed.merge(state.open);
    state.open.clear();
  }

  FinishedProducts finished;

 private:
  std::vector<uint32_t> Readable(const ProductsUnderWay& state,
                                 std::span<const Instruction> rest_of_block) const {
    std::vector<uint32_t> products;
    if (state.gave_up_registers) return products;
    for (auto at = state.committed.rbegin(); at != state.committed.rend(); ++at) {
      const auto overlaps = [&](const Instruction& other) {
        return ResultsOverlap(other, instructions_[*at]);
      };
      const auto overlaps_at = [&](uint32_t other) { return overlaps(instructions_[other]); };
      const auto next_writer = std::ranges::find_if(rest_of_block, overlaps);
      const bool goes_on =
          next_writer != rest_of_block.end() && IsWarpgroupProduct(next_writer->opcode) &&
          next_writer->word.Get(bits::kRegisterC) == next_writer->destination.value;
      if (!goes_on && std::ranges::none_of(state.open, overlaps_at) &&
          std::ranges::none_of(products, overlaps_at)) {
        products.push_back(*at);
      }
    }
    return products;
  }

  const Target& target_;
  std::span<const Instruction> instructions_;
};

}  // namespace

FinishedProducts FindFinishedProducts(const Target& target,
                                      std::span<const Instruction> instructions,
                                      const ControlFlow& flow) {
  if (std::ranges::none_of(instructions, WaitsForAllMatrixProducts)) return {};
  ProductFollower follower(target, instructions);
  // Only the kernel's own routine is reached, since a callee's registers depend on its caller.
  std::vector<std::optional<ProductsUnderWay>> at_entry(flow.blocks.size());
  at_entry.front().emplace();
  for (std::set<uint32_t> pending = {0}; !pending.empty();) {
    const uint32_t b = pending.extract(pending.begin()).value();
    ProductsUnderWay state = at_entry[b].value();
    const Block& block = flow.blocks[b];
    for (uint32_t i = block.begin; i < block.end; ++i) follower.Step(i, block, state);
    for (const uint32_t next : block.successors) {
      ProductsUnderWay joined = at_entry[next].value_or(state);
      joined.Join(state);
      if (at_entry[next] != joined) pending.insert(next);
      at_entry[next] = std::move(joined);
    }
  }
  return std::move(follower.finished);
}

}  // namespace fpprobe::sass
