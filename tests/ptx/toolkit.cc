#include "tests/ptx/toolkit.h"

#include <algorithm>
#include <cstdlib>
#include <map>

#include "sass/isa/instruction.h"
#include "tests/support/shell.h"

namespace fpprobe::ptx {
namespace {

std::string Tool(const char* name, bool newest = false) {
  const char* chosen = newest ? nullptr : std::getenv("FPPROBE_TEST_NVCC");
  return test::Quoted(std::filesystem::path(chosen ? chosen : FPPROBE_NVCC).replace_filename(name));
}

}  // namespace

std::filesystem::path SourcePath(std::string_view stem) {
  return std::filesystem::path(FPPROBE_SOURCE_DIR "/tests/ptx/kernels") / stem += ".cu";
}

const std::string& Compiled(const std::string& stem, const std::string& flags) {
  static std::map<std::string, std::string> built;
  const std::string command = Tool("nvcc") + " " + flags + " " + test::Quoted(SourcePath(stem));
  std::string& output = built[command];
  if (output.empty()) {
    const test::ScratchFolder folder;
    test::OutputOf(command + " -o output", folder.path());
    output = test::ReadWholeFile(folder / "output");
  }
  return output;
}

const std::string& CubinOf(const std::string& stem, const std::string& flags) {
  return Compiled(stem, "-cubin -arch=sm_90 -lineinfo " + flags);
}

Kernel KernelOf(const std::string& stem, std::string_view name, const std::string& flags) {
  return KernelInCubin(sass::Cubin(CubinOf(stem, flags)), name).value();
}

Kernel MadeUpKernel(const std::string& body, const std::string& declarations) {
  return KernelInText(".version 8.3\n.target sm_90a\n.address_size 64\n" + declarations +
                          ".visible .entry k(.param .u64 pointer) {\n"
                          ".reg .pred %p<10>; .reg .b16 %h<10>; .reg .b32 %r<10>, %f<10>;\n"
                          ".reg .b64 %rd<10>; ld.param.u64 %rd0, [pointer];\n" +
                          body + "\nret;\n}\n",
                      "k")
      .value();
}

std::string Assembled(const std::string& text, const std::string& options, bool newest) {
  const test::ScratchFolder folder;
  test::WriteWholeFile(folder / "in.ptx", text);
  test::OutputOf(Tool("ptxas", newest) + " " + options + " in.ptx -o out.cubin", folder.path());
  return test::ReadWholeFile(folder / "out.cubin");
}

std::string MachineCode(const std::string& cubin, std::string_view kernel) {
  const sass::ElfFile elf(cubin);
  return std::string(elf.sections()[elf.FindSection(".text." + std::string(kernel)).value()].data);
}

size_t CountOpcode(const std::string& cubin, std::string_view kernel, std::string_view opcode) {
  const sass::Cubin file(cubin);
  const sass::KernelCode code = file.Code(file.FindKernel(kernel).value());
  return std::ranges::count_if(sass::Decode(code), [&](const sass::Instruction& each) {
    return sass::NameOf(each.opcode) == opcode;
  });
}

}  // namespace fpprobe::ptx
