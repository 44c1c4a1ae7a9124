// Asks what the analyzer blames in the kernels of kernels.cu.
#pragma once

#include <gmock/gmock.h>

#include <sstream>
#include <string>
#include <vector>

#include "analyzer/profile/program.h"
#include "sass/elf/cubin.h"
#include "tests/analyzer/reports.h"

namespace fpprobe::analyzer {

// Slower than the default of 1 ms.
inline MadeUpKernel Slow(const MadeUpKernel& kernel) { return kernel.Taking(1'500'000); }

inline std::vector<std::string> CausesOf(const MadeUpKernel& fast, const MadeUpKernel& slow) {
  return Ids(Compare(fast, Slow(slow))["causes"]);
}

inline std::vector<std::string> FindingsOf(const MadeUpKernel& kernel) {
  return Ids(Inspect(kernel)["findings"]);
}

inline int LineMarked(const std::string& word) {
  std::istringstream source(test::ReadWholeFile(FPPROBE_SOURCE_DIR "/tests/analyzer/kernels.cu"));
  int number = 1;
  for (std::string line; std::getline(source, line) && !line.ends_with("// " + word);) ++number;
  return number;
}

inline std::string Told(const Report& account) {
  return account["title"].dump() + account["evidence"].dump() + account["advice"].dump();
}

// The one cause between two kernels, from their code alone.
inline Report OnlyCause(const char* fast, const char* slow, const char* id) {
  const Report causes = Compare(MadeUpKernel{fast}, Slow({slow}))["causes"];
  EXPECT_THAT(Ids(causes), testing::ElementsAre(id)) << fast << " against " << slow;
  return causes.at(0);
}

inline Program ProgramOf(const char* source, sass::KernelCode& code) {
  const std::string bytes = test::ReadWholeFile(FPPROBE_TEST_CUBINS "/default.cubin");
  const sass::Cubin cubin(bytes);
  code = cubin.Code(cubin.FindKernel(source).value());
  return Program(code);
}

}  // namespace fpprobe::analyzer
