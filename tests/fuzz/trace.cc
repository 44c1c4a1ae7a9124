#include <sys/mman.h>
#include <unistd.h>

#include <nlohmann/json.hpp>
#include <sstream>
#include <stdexcept>
#include <string>

#include "analyzer/report/result.h"
#include "analyzer/request.h"
#include "proto/framing.h"
#include "tests/fuzz/targets.h"

namespace fpprobe::fuzz {
namespace {

class FileInMemory {
 public:
  explicit FileInMemory(std::string_view bytes) : descriptor_(memfd_create("trace", 0)) {
    if (write(descriptor_, bytes.data(), bytes.size()) != std::ssize(bytes)) {
      throw std::runtime_error("can't make a file in memory");
    }
  }
  ~FileInMemory() { close(descriptor_); }
  FileInMemory(const FileInMemory&) = delete;
  FileInMemory& operator=(const FileInMemory&) = delete;

  std::string Path() const { return "/dev/fd/" + std::to_string(descriptor_); }

 private:
  int descriptor_;
};

}  // namespace

void AnalyzeTrace(std::string_view bytes) {
  const size_t last_stream = bytes.rfind(framing::kMagicPacket);
  const bool two_sides = last_stream != 0 && last_stream != std::string_view::npos;
  const FileInMemory a(two_sides ? bytes.substr(0, last_stream) : bytes);
  const FileInMemory b(two_sides ? bytes.substr(last_stream) : "");
  // One format and one flag a run keep runs short. The size picks them.
  analyzer::Request request{.sides = {a.Path()}};
  request.format = analyzer::kFormats[bytes.size() % analyzer::kFormats.size()].name;
  if (two_sides) request.sides.push_back(b.Path());
  const size_t flag = bytes.size() % 13;
  if (flag == 0) request.kernels = {"."};
  if (flag == 1) request.range = "selected";
  if (flag == 2) request.per_process = true;
  if (flag == 3) request.fail_on = {"fp64-promotion"};
  if (flag == 4 && two_sides) request.fail_if_slower = "5";

  const absl::StatusOr<analyzer::Result> result = analyzer::Answer(request);
  if (!result.ok()) {
    if (result.status().message().find("/dev/fd/") == 0) return;
    throw std::logic_error("the error doesn't name the file: " + result.status().ToString());
  }
  std::ostringstream out;
  std::ostringstream err;
  const absl::StatusOr<int> status = analyzer::Deliver(*result, request, out, err);
  if (!status.ok()) throw std::logic_error(status.status().ToString());
  if (request.format == "json" && !nlohmann::json::accept(out.str())) {
    throw std::logic_error("the report is not JSON");
  }
}

}  // namespace fpprobe::fuzz
