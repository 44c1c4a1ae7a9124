#include "ptx/flow/uses.h"

#include "ptx/text/instruction.h"

namespace fpprobe::ptx {
namespace {

template <typename Lists>
std::span<const size_t> ListOf(const Lists& lists, std::string_view name) {
  const auto found = lists.find(std::string(name));
  return found == lists.end() ? std::span<const size_t>() : found->second;
}

}  // namespace

Uses::Uses(const Function& function) : function_(function) {
  for (size_t i = 0; i < function.body.size(); ++i) {
    const Statement& statement = function.body[i];
    if (statement.kind != Statement::kInstruction) continue;
    for (const auto name : NamesWritten(statement)) writers_[std::string(name)].push_back(i);
    for (const auto name : NamesRead(statement)) readers_[std::string(name)].push_back(i);
  }
}

std::span<const size_t> Uses::Writers(std::string_view name) const {
  return ListOf(writers_, name);
}

std::span<const size_t> Uses::Readers(std::string_view name) const {
  return ListOf(readers_, name);
}

std::optional<size_t> Uses::SoleWriter(std::string_view name) const {
  const std::span<const size_t> writers = Writers(name);
  if (writers.size() != 1 || !function_.body[writers[0]].guard.empty()) return std::nullopt;
  return writers[0];
}

std::optional<double> Uses::Constant(std::string_view operand) const {
  const std::optional<size_t> writer = SoleWriter(operand);
  if (!writer) return FloatIn(operand);
  const Statement& move = function_.body[*writer];
  if (!move.Is("mov") || move.operands.size() != 2 || move.operands[0] != operand) {
    return std::nullopt;
  }
  return FloatIn(move.operands[1]);
}

}  // namespace fpprobe::ptx
