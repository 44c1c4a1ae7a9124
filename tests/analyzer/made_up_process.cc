#include "tests/analyzer/made_up_process.h"

#include <absl/strings/str_split.h>

#include "tests/analyzer/made_up_suite.h"

namespace fpprobe::analyzer {

std::string SideOf(const std::vector<MadeUpProcess>& processes) {
  MadeUpSuite suite;
  std::string bytes;
  for (const MadeUpProcess& process : processes) {
    MadeUpTrace made = suite.Begin(process.test);
    made.Edit(Packet::kHeader, [&](Packet& packet) {
      Header& header = *packet.mutable_header();
      header.clear_command_line();
      for (const absl::string_view word : absl::StrSplit(process.command, ' ')) {
        header.add_command_line(std::string(word));
      }
      if (process.rank) header.set_rank(*process.rank);
    });
    made.Wait(1000);
    if (!process.kernel.empty()) {
      made.Run(
          MadeUpKernel{.source = process.source, .name = process.kernel}.Taking(process.launch_ns));
    }
    Trace trace;
    trace.ParseFromString(made.Bytes());
    if (process.status)
      trace.mutable_packet()->rbegin()->mutable_end()->set_exit_status(*process.status);
    if (process.command_status) {
      trace.add_packet()->mutable_command_exit()->set_exit_status(*process.command_status);
    }
    if (process.command_signal) {
      trace.add_packet()->mutable_command_exit()->set_signal(*process.command_signal);
    }
    bytes += trace.SerializeAsString();
  }
  return bytes;
}

}  // namespace fpprobe::analyzer
