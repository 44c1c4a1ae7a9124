#include "launcher/run/trace_folder.h"

#include <unistd.h>

#include <cerrno>
#include <stdexcept>
#include <system_error>

#include "analyzer/input/input_file.h"

namespace fpprobe::launcher {

Paths TracesIn(const std::filesystem::path& folder) {
  Paths traces;
  std::error_code missing;
  for (const auto& entry : std::filesystem::directory_iterator(folder, missing)) {
    if (entry.is_regular_file(missing) && analyzer::InputFile(entry.path()).BeginsAsTrace()) {
      traces.insert(entry.path());
    }
  }
  return traces;
}

void PrepareFolder(const std::filesystem::path& folder) {
  std::error_code error;
  if (std::filesystem::exists(folder, error) && !std::filesystem::is_directory(folder, error)) {
    throw std::runtime_error(folder.string() + " is a file, and traces go into a folder");
  }
  std::filesystem::create_directories(folder, error);
  if (!error && access(folder.c_str(), R_OK | W_OK | X_OK) != 0) {
    error.assign(errno, std::generic_category());
  }
  if (error) throw std::system_error(error, "can't write traces to " + folder.string());
}

bool AnyPacket(const std::filesystem::path& trace, const std::function<bool(const Packet&)>& test) {
  using Kind = analyzer::Frame::Kind;
  analyzer::InputFile file(trace);
  Packet packet;
  for (analyzer::Frame frame = file.Next(); frame.kind != Kind::kEnd; frame = file.Next()) {
    if (frame.kind == Kind::kBroken) break;
    if (frame.kind == Kind::kPacket &&
        packet.ParseFromArray(frame.bytes.data(), static_cast<int>(frame.bytes.size())) &&
        test(packet)) {
      return true;
    }
  }
  return false;
}

}  // namespace fpprobe::launcher
