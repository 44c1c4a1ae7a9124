// The basic blocks and loops of one function.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "ptx/text/module.h"

namespace fpprobe::ptx {

struct Block {
  // Indices into the function's body.
  size_t begin = 0;
  size_t end = 0;
  std::vector<size_t> successors;
  std::vector<size_t> predecessors;
  // Every cycle that can be reached passes through such a block.
  bool heads_loop = false;
  uint32_t loop_depth = 0;
  // The nearest block that every path from this one to the end passes through.
  size_t join = 0;
};

// Whether the next statement may not follow it.
bool EndsBlock(const Statement& statement);

class ControlFlow {
 public:
  // Throws sass::FormatError for a branch to a label that doesn't exist.
  explicit ControlFlow(const Function& function);

  // The last is empty, and stands for the function's end.
  const std::vector<Block>& blocks() const { return blocks_; }
  size_t BlockOf(size_t statement) const { return block_of_[statement]; }
  // The blocks that run or not, or run again, as the branch that ends `block` goes.
  std::vector<size_t> ControlledBy(size_t block) const;

 private:
  void Link(const Function& function);
  void FindLoops();
  void FindJoins();

  std::vector<Block> blocks_;
  std::vector<size_t> block_of_;
};

// For each function of the module and each of its statements, how many loops are round it, those
// round its callers included.
std::vector<std::vector<uint32_t>> LoopDepths(const Module& module);

}  // namespace fpprobe::ptx
