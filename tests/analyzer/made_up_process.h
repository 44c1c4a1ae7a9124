// Made-up traces of whole commands, for what the analyzer makes of their words and their endings.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace fpprobe::analyzer {

struct MadeUpProcess {
  std::string command;  // Its words, with spaces between them.
  uint64_t launch_ns = 1'000'000;
  std::string kernel = "kernel";  // Empty for none.
  std::string source = "Polynomial";
  std::string test;
  std::optional<uint32_t> rank;
  std::optional<uint32_t> status;
  std::optional<uint32_t> command_status;
  std::optional<uint32_t> command_signal;
};

// They run one after another.
std::string SideOf(const std::vector<MadeUpProcess>& processes);

}  // namespace fpprobe::analyzer
