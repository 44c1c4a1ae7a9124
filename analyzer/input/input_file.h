// The one way to open a trace: a file or a pipe, plain or compressed, held to the limits.
#pragma once

#include <fstream>
#include <istream>
#include <string>
#include <string_view>

#include "analyzer/input/packet_reader.h"
#include "analyzer/input/unpacker.h"

namespace fpprobe::analyzer {

// A file that can't be opened or read on, or that passes a limit, ends there and has a failure().
class InputFile {
 public:
  // "-" is the standard input.
  explicit InputFile(const std::string& path);

  bool is_open() const { return file_.is_open(); }
  // The cause for an error message, or nothing.
  const std::string& failure() const { return failure_.empty() ? unpacker_.failure() : failure_; }

  bool BeginsAsTrace();
  // For a file that doesn't, the cause for an error message.
  std::string WhyNoTrace();
  // Whether that is more than "not a trace", and so is worth saying of a folder without any.
  bool IsNearMiss();

  // As PacketReader's, but a frame is never kOversized, and is safe to parse.
  Frame Next();
  void Resynchronise() { reader_.Resynchronise(); }
  std::string_view Peek(size_t size) { return reader_.Peek(size); }

 private:
  std::string path_;
  std::ifstream file_;
  std::string failure_;
  Unpacker unpacker_{file_};
  std::istream contents_{&unpacker_};
  PacketReader reader_{contents_};
};

}  // namespace fpprobe::analyzer
