// libFuzzer's way into the function that FPPROBE_FUZZ_TARGET names. scripts/fuzz builds and runs
// it.
#include <cstdint>
#include <filesystem>

#include "tests/fuzz/seeds.h"
#include "tests/fuzz/targets.h"
#include "tests/fuzz/trace_edits.h"
#include "tests/support/shell.h"

// Puts the seeds in the corpus, which is the last argument.
extern "C" int LLVMFuzzerInitialize(const int* argc, char*** argv) {
  const std::filesystem::path corpus = (*argv)[*argc - 1];
  if (!std::filesystem::is_directory(corpus)) return 0;
  int number = 0;
  for (const std::string& seed : fpprobe::fuzz::FPPROBE_FUZZ_SEEDS()) {
    fpprobe::test::WriteWholeFile(corpus / ("seed-" + std::to_string(number++)), seed);
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  fpprobe::fuzz::FPPROBE_FUZZ_TARGET({reinterpret_cast<const char*>(data), size});
  return 0;
}

#ifdef FPPROBE_FUZZ_TRACES
extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t most);

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t most, uint32_t seed) {
  std::mt19937 random(seed);
  std::string bytes(data, data + size);
  if (random() % 4 == 0 || !fpprobe::fuzz::EditTrace(bytes, random)) {
    return LLVMFuzzerMutate(data, size, most);
  }
  return bytes.copy(reinterpret_cast<char*>(data), most);
}
#endif
