#include "sass/analysis/equal_counts.h"

#include <numeric>
#include <random>
#include <ranges>
#include <unordered_map>
#include <utility>

namespace fpprobe::sass {
namespace {

// Each block is an edge, from where it is entered to where it is left. With one more edge from each
// end of a routine to its entry, a thread's way is a cycle.
struct Graph {
  struct Link {
    uint32_t to;
    uint32_t edge;
  };

  void Join(uint32_t a, uint32_t b) {
    links[a].push_back({b, edges});
    links[b].push_back({a, edges++});
  }

  std::vector<std::vector<Link>> links;
  uint32_t edges = 0;
};

Graph GraphOfBlocks(std::span<const Instruction> instructions, const ControlFlow& flow) {
  const auto blocks = static_cast<uint32_t>(flow.blocks.size());
  Graph graph{std::vector<std::vector<Graph::Link>>(2 * size_t{blocks})};
  for (uint32_t b = 0; b < blocks; ++b) graph.Join(2 * b, 2 * b + 1);
  uint32_t entry = 0;
  for (uint32_t b = 0; b < blocks; ++b) {
    const Block& block = flow.blocks[b];
    if (flow.IsRoutineEntry(b)) entry = b;
    if (!block.reachable) continue;
    for (const uint32_t successor : block.successors) graph.Join(2 * b + 1, 2 * successor);
    const Flow last = instructions[block.end - 1].flow;
    if (block.successors.empty() || last == Flow::kExit || last == Flow::kReturn) {
      graph.Join(2 * b + 1, 2 * entry);
    }
  }
  return graph;
}

// Sends a random word round each cycle of a basis. Two edges then carry the same word just if they
// lie on the same cycles.
std::vector<uint64_t> Circulate(const Graph& graph) {
  // NOLINTNEXTLINE(cert-msc32-c,cert-msc51-cpp): the same code must give the same twin.
  std::mt19937_64 random;
  std::vector<uint64_t> words(graph.edges);
  std::vector<bool> in_tree(graph.edges);
  std::vector<bool> seen(graph.links.size());
  std::vector<std::pair<uint32_t, uint32_t>> tree;  // Nodes, each with the edge to its parent.
  for (uint32_t root = 0; root < graph.links.size(); ++root) {
    if (seen[root]) continue;
    seen[root] = true;
    for (std::vector<uint32_t> pending = {root}; !pending.empty();) {
      const uint32_t node = pending.back();
      pending.pop_back();
      for (const auto [to, edge] : graph.links[node]) {
        if (seen[to]) continue;
        seen[to] = in_tree[edge] = true;
        tree.emplace_back(to, edge);
        pending.push_back(to);
      }
    }
  }
  for (uint32_t edge = 0; edge < graph.edges; ++edge) words[edge] = in_tree[edge] ? 0 : random();
  for (const auto& [node, edge] : std::views::reverse(tree)) {
    uint64_t rest = 0;
    for (const Graph::Link& link : graph.links[node]) rest ^= words[link.edge];
    words[edge] = rest;
  }
  return words;
}

}  // namespace

std::vector<uint32_t> FindEqualCounts(std::span<const Instruction> instructions,
                                      const ControlFlow& flow) {
  const std::vector<uint64_t> words = Circulate(GraphOfBlocks(instructions, flow));
  std::vector<uint32_t> firsts(flow.blocks.size());
  std::iota(firsts.begin(), firsts.end(), 0);
  std::unordered_map<uint64_t, uint32_t> first_with;
  for (uint32_t b = 0; b < firsts.size(); ++b) {
    if (words[b] != 0) firsts[b] = first_with.try_emplace(words[b], b).first->second;
  }
  return firsts;
}

}  // namespace fpprobe::sass
