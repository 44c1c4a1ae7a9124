#include "ptx/flow/control_flow.h"

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>
#include <utility>

#include "ptx/text/instruction.h"
#include "sass/elf/byte_reader.h"

namespace fpprobe::ptx {
namespace {

using Edges = std::vector<size_t> Block::*;

struct Search {
  std::vector<size_t> postorder;
  // For each block, those whose edge to it closes a cycle.
  std::map<size_t, std::vector<size_t>> latches;
};

Search DepthFirst(const std::vector<Block>& blocks, size_t root, Edges edges) {
  enum State : uint8_t { kUnseen, kOpen, kDone };
  Search search;
  std::vector<State> states(blocks.size(), kUnseen);
  states[root] = kOpen;
  for (std::vector<std::pair<size_t, size_t>> path{{root, 0}}; !path.empty();) {
    const auto [block, edge] = path.back();
    if (edge == (blocks[block].*edges).size()) {
      states[block] = kDone;
      search.postorder.push_back(block);
      path.pop_back();
      continue;
    }
    ++path.back().second;
    const size_t next = (blocks[block].*edges)[edge];
    if (states[next] == kOpen) search.latches[next].push_back(block);
    if (states[next] != kUnseen) continue;
    states[next] = kOpen;
    path.emplace_back(next, 0);
  }
  return search;
}

// The blocks of `pending` and those that they lead to, short of `limit`.
std::vector<size_t> Reach(const std::vector<Block>& blocks, std::vector<size_t> pending,
                          Edges edges, size_t limit) {
  std::set<size_t> reached;
  while (!pending.empty()) {
    const size_t block = pending.back();
    pending.pop_back();
    if (block == limit || !reached.insert(block).second) continue;
    pending.insert(pending.end(), (blocks[block].*edges).begin(), (blocks[block].*edges).end());
  }
  return {reached.begin(), reached.end()};
}

}  // namespace

bool EndsBlock(const Statement& statement) { return statement.Is("bra brx ret exit trap"); }

ControlFlow::ControlFlow(const Function& function) : blocks_(1) {
  const std::vector<Statement>& body = function.body;
  // A label that nothing names only marks a place for the debugger.
  const auto is_target = [&](const Statement& statement) {
    return statement.kind == Statement::kLabel && function.locals.contains(statement.text);
  };
  for (size_t i = 0; i < body.size(); ++i) {
    if (i > 0 && (is_target(body[i]) || EndsBlock(body[i - 1]))) blocks_.push_back({.begin = i});
    blocks_.back().end = i + 1;
    block_of_.push_back(blocks_.size() - 1);
  }
  blocks_.push_back({.begin = body.size(), .end = body.size()});
  Link(function);
  FindLoops();
  FindJoins();
}

void ControlFlow::Link(const Function& function) {
  const std::vector<Statement>& body = function.body;
  std::unordered_map<std::string_view, size_t> labels;
  for (size_t i = 0; i < body.size(); ++i) {
    if (body[i].kind == Statement::kLabel) labels[body[i].text] = i;
  }
  const auto find = [&](std::string_view label) {
    const auto found = labels.find(label);
    if (found == labels.end()) throw sass::FormatError("a branch in the PTX has no target");
    return found->second;
  };
  const size_t end = blocks_.size() - 1;
  for (size_t block = 0; block < end; ++block) {
    std::vector<size_t>& successors = blocks_[block].successors;
    const Statement* last = body.empty() ? nullptr : &body[blocks_[block].end - 1];
    const bool branches = last != nullptr && EndsBlock(*last);
    if (!branches || !last->guard.empty()) successors.push_back(block + 1);
    if (branches && last->Is("bra brx")) {
      const size_t label = find(last->operands.empty() ? "" : last->operands.back());
      if (last->Is("bra")) {
        successors.push_back(block_of_[label]);
      } else if (label + 1 < body.size()) {
        for (const auto name : NamesIn(body[label + 1].text)) {
          successors.push_back(block_of_[find(name)]);
        }
      }
    } else if (branches) {
      successors.push_back(end);
    }
    for (const size_t next : successors) blocks_[next].predecessors.push_back(block);
  }
}

void ControlFlow::FindLoops() {
  for (const auto& [head, latches] : DepthFirst(blocks_, 0, &Block::successors).latches) {
    blocks_[head].heads_loop = true;
    ++blocks_[head].loop_depth;
    for (const size_t block : Reach(blocks_, latches, &Block::predecessors, head)) {
      ++blocks_[block].loop_depth;
    }
  }
}

// Dominators of the reversed graph, by iteration. A block that never ends joins at the end.
void ControlFlow::FindJoins() {
  const size_t end = blocks_.size() - 1;
  const std::vector<size_t> order = DepthFirst(blocks_, end, &Block::predecessors).postorder;
  std::vector<size_t> rank(blocks_.size());
  for (size_t i = 0; i < order.size(); ++i) rank[order[i]] = i;
  std::vector<bool> known(blocks_.size());
  known[end] = true;
  for (Block& block : blocks_) block.join = end;
  const auto meet = [&](size_t a, size_t b) {
    while (a != b) {
      size_t& nearer = rank[a] < rank[b] ? a : b;
      nearer = blocks_[nearer].join;
    }
    return a;
  };
  for (bool changed = true; std::exchange(changed, false);) {
    for (size_t i = order.size() - 1; i-- > 0;) {
      Block& block = blocks_[order[i]];
      std::optional<size_t> join;
      for (const size_t next : block.successors) {
        if (known[next]) join = join ? meet(*join, next) : next;
      }
      changed |= !known[order[i]] || block.join != *join;
      block.join = *join;
      known[order[i]] = true;
    }
  }
}

std::vector<size_t> ControlFlow::ControlledBy(size_t block) const {
  return Reach(blocks_, blocks_[block].successors, &Block::successors, blocks_[block].join);
}

std::vector<std::vector<uint32_t>> LoopDepths(const Module& module) {
  struct CallSite {
    size_t caller;
    size_t callee;
    uint32_t depth;
  };
  std::vector<std::vector<uint32_t>> depths;
  std::vector<CallSite> calls;
  for (const Function& function : module.functions) {
    const ControlFlow flow(function);
    std::vector<uint32_t>& own = depths.emplace_back();
    for (size_t i = 0; i < function.body.size(); ++i) {
      own.push_back(flow.blocks()[flow.BlockOf(i)].loop_depth);
      const std::optional<Call> call = CallOf(function.body[i]);
      const Function* callee = call ? module.FindFunction(call->callee) : nullptr;
      if (callee == nullptr) continue;
      calls.push_back(
          {depths.size() - 1, static_cast<size_t>(callee - module.functions.data()), own.back()});
    }
  }
  // No chain of calls is longer, but for recursion.
  std::vector<uint32_t> outer(depths.size());
  for (size_t round = 1; round < depths.size(); ++round) {
    for (const CallSite& call : calls) {
      outer[call.callee] = std::max(outer[call.callee], outer[call.caller] + call.depth);
    }
  }
  for (size_t i = 0; i < depths.size(); ++i) {
    for (uint32_t& depth : depths[i]) depth += outer[i];
  }
  return depths;
}

}  // namespace fpprobe::ptx
