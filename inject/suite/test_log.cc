#include "inject/suite/test_log.h"

#include <unistd.h>

#include <atomic>
#include <mutex>
#include <optional>
#include <utility>

#include "inject/host/guarded.h"
#include "inject/host/phase.h"
#include "inject/host/process.h"
#include "inject/host/settings.h"
#include "inject/suite/ctest_name.h"
#include "inject/suite/gtest_listener.h"

namespace fpprobe::inject {
namespace {

struct TestLog {
  std::atomic<pid_t> recording_process = 0;
  std::mutex mutex;
  TraceWriter* writer = nullptr;
  // The latest mark, kept for a recorder that starts in the middle of a test.
  std::optional<uint64_t> time_ns;
  std::string name;
  // FPPROBE_TEST as it was inherited: a runner sets it again, for its tests' children.
  std::optional<std::string> inherited_name;
};

// Never destroyed, as a runner may report from a static destructor.
TestLog& TheTestLog() {
  static auto* log = new TestLog;
  return *log;
}

void WriteMark(TraceWriter& writer, std::optional<uint64_t> time_ns, const std::string& name,
               std::optional<bool> is_command = std::nullopt) {
  using F = field::TestMark;
  writer.Add(field::Packet::test_mark, Message<F>()
                                           .Number(F::time_ns, time_ns)
                                           .Text(F::name, name)
                                           .Number(F::is_command, is_command));
}

void NameProcessAndCatchUp(TraceWriter& writer) {
  TestLog& log = TheTestLog();
  auto [name, is_command] = FindCtestName();
  log.recording_process = getpid();
  const std::lock_guard lock(log.mutex);
  const std::string inherited = log.inherited_name.value_or(GetVariable("FPPROBE_TEST"));
  name.append(name.empty() || inherited.empty() ? "" : ": ").append(inherited);
  if (!name.empty()) WriteMark(writer, std::nullopt, name, is_command);
  if (log.time_ns) WriteMark(writer, log.time_ns, log.name);
  log.writer = &writer;
}

}  // namespace

void StartTestLog(TraceWriter& writer) {
  if (GetVariable("FPPROBE_TESTS") != "1") return;
  RunGuarded(
      [&] {
        NameProcessAndCatchUp(writer);
        if (const std::optional<std::string> obstacle = ListenToGoogleTest(MarkTest)) {
          writer.Notice("GoogleTest's tests are not told apart, because " + *obstacle);
        }
      },
      [&](const std::string& error) { writer.Notice(error + "; tests are not told apart"); });
}

void MarkTest(std::string name) {
  TestLog& log = TheTestLog();
  // A forked child records nothing, and its locks may be held for good.
  if (const pid_t process = log.recording_process; process != 0 && process != getpid()) return;
  const std::lock_guard lock(log.mutex);
  if (!log.inherited_name) log.inherited_name = GetVariable("FPPROBE_TEST");
  Phase::Begin();
  log.time_ns = NowNs();
  log.name = std::move(name);
  if (log.writer != nullptr) WriteMark(*log.writer, log.time_ns, log.name);
}

}  // namespace fpprobe::inject
