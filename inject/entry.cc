// The ways into libfpprobe.so.
#include "inject/host/announcement.h"
#include "inject/host/guarded.h"
#include "inject/nvtx/injection.h"
#include "inject/session/recorder.h"
#include "inject/suite/test_log.h"

// The driver calls this during the first cuInit, if CUDA_INJECTION64_PATH names the library.
// It reports success whatever happens, so that the program runs on.
extern "C" __attribute__((visibility("default"))) int InitializeInjection() {
  fpprobe::inject::StartRecorder();
  return 1;
}

// NVTX calls this once for each executable or library that uses it, if NVTX_INJECTION64_PATH names
// the library.
extern "C" __attribute__((visibility("default"))) int InitializeInjectionNvtx2(
    fpprobe::inject::NvtxExportTables tables) {
  return fpprobe::inject::AttachToNvtx(tables);
}

// A test runner calls this as each test starts, and with null or "" as it ends.
// NOLINTNEXTLINE(readability-identifier-naming): a C interface.
extern "C" __attribute__((visibility("default"))) void fpprobe_mark_test(const char* name) {
  fpprobe::inject::RunGuarded([&] { fpprobe::inject::MarkTest(name != nullptr ? name : ""); },
                              fpprobe::inject::PrintLine);
}

namespace {

// LD_PRELOAD loads the library into every process, whether it uses CUDA or not. So all that it
// does is tell the driver and NVTX, should they ever start, where the library is.
__attribute__((constructor)) void NameThisLibraryToTheDriver() {
  fpprobe::inject::RunGuarded(fpprobe::inject::AnnounceLibrary, fpprobe::inject::PrintLine);
}

}  // namespace
