#include "tests/sass/compiled_kernel.h"

#include <cstdlib>
#include <stdexcept>

#include "tests/support/shell.h"

namespace fpprobe::sass {
namespace {

std::filesystem::path TestCubinPath(const std::string& source, const std::string& build,
                                    int architecture) {
  return TestCubinFolder() /
         (source + "-" + build + "-sm_" + std::to_string(architecture) + ".cubin");
}

}  // namespace

std::filesystem::path TestCubinFolder() {
  const char* other = std::getenv("FPPROBE_TEST_CUBINS");
  return other != nullptr ? other : FPPROBE_TEST_CUBINS;
}

std::vector<std::filesystem::path> TestCubins(const std::string& source, const std::string& build) {
  std::vector<std::filesystem::path> paths;
  for (const int architecture : {FPPROBE_ARCHITECTURES}) {
    const std::filesystem::path path = TestCubinPath(source, build, architecture);
    if (std::filesystem::exists(path)) paths.push_back(path);
  }
  if (paths.empty()) throw std::runtime_error("no cubins of " + source + "-" + build);
  return paths;
}

std::filesystem::path HopperCubin(const std::string& source, const std::string& build) {
  return TestCubinPath(source, build, 90);
}

std::filesystem::path RegisterSplitCubin() {
  return TestCubinFolder() / "register_split-default-sm_90a.cubin";
}

CompiledKernel::CompiledKernel(const std::filesystem::path& cubin, std::string_view name) {
  const std::string bytes = test::ReadWholeFile(cubin);
  const Cubin file(bytes);
  code = file.Code(file.FindKernel(name).value());
  instructions = Decode(code);
  flow = FindControlFlow(instructions, code.routines);
}

std::vector<uint32_t> CompiledKernel::Find(Opcode opcode) const {
  std::vector<uint32_t> found;
  for (uint32_t at = 0; at < instructions.size(); ++at) {
    if (instructions[at].opcode == opcode && flow.blocks[flow.block_of[at]].reachable) {
      found.push_back(at);
    }
  }
  return found;
}

}  // namespace fpprobe::sass
