// NVIDIA's own tools and libraries, as a source of machine code and of the truth about it.
#pragma once

#include <gtest/gtest.h>

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "sass/isa/word.h"

namespace fpprobe::sass {

// Skips without nvdisasm and cuobjdump, except in CI, where that would hide a broken set-up.
class ToolkitTest : public testing::Test {
 protected:
  void SetUp() override;
};

// nvdisasm's output for a cubin. Throws if it rejects the file.
std::string DisassembleFile(const std::filesystem::path& cubin, const std::string& options);

// Fails the test unless nvdisasm reads the cubin without complaint, and lists `instruction`.
void ExpectNvdisasmAccepts(const std::string& cubin, const std::string& instruction);

// The text of each word, as if they were laid out from address 0. `target` is like "sm_90a".
std::vector<std::string> DisassembleWords(const std::vector<Word>& words,
                                          const std::string& target);

using CubinVisitor = std::function<void(const std::string& target, const std::string& bytes)>;

// Visits the cubins of the toolkit's library `name` whose file names, such as
// "libcublas.17.sm_90.cubin", contain `part`. Visits none if the library is not installed.
void VisitLibraryCubins(const std::string& name, const std::string& part,
                        const CubinVisitor& visit);

// Compiles every program in samples/ for every architecture that nvcc offers.
void VisitSampleCubins(const CubinVisitor& visit);

}  // namespace fpprobe::sass
