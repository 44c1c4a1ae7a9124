#include "sass/rewrite/elf_writer.h"

#include <algorithm>
#include <cstring>

namespace fpprobe::sass {
namespace {

constexpr uint32_t kSectionNames = 1;
constexpr uint64_t kTableAlignment = 8;

// One for each run of sections with the same permissions.
std::vector<Elf64_Phdr> LoadSegments(const std::vector<NewSection>& sections) {
  std::vector<Elf64_Phdr> segments;
  for (const NewSection& section : sections) {
    const Elf64_Shdr& header = section.header;
    if ((header.sh_flags & SHF_ALLOC) == 0) continue;
    const uint32_t flags = PF_R | ((header.sh_flags & SHF_WRITE) != 0 ? PF_W : 0) |
                           ((header.sh_flags & SHF_EXECINSTR) != 0 ? PF_X : 0);
    if (segments.empty() || segments.back().p_flags != flags) {
      segments.push_back({.p_type = PT_LOAD,
                          .p_flags = flags,
                          .p_offset = header.sh_offset,
                          .p_align = kTableAlignment});
    }
    Elf64_Phdr& segment = segments.back();
    if (header.sh_type == SHT_NOBITS) {
      segment.p_memsz = AlignedUp(segment.p_memsz, header.sh_addralign) + header.sh_size;
    } else {
      segment.p_memsz = segment.p_filesz = header.sh_offset + header.sh_size - segment.p_offset;
    }
  }
  return segments;
}

}  // namespace

uint32_t StringTable::Add(std::string_view text) {
  if (text.empty()) return 0;
  const auto offset = static_cast<uint32_t>(bytes_.size());
  bytes_.append(text).push_back('\0');
  return offset;
}

std::string WriteElf(Elf64_Ehdr header, std::vector<NewSection> sections) {
  StringTable names;
  for (NewSection& section : sections) section.header.sh_name = names.Add(section.name);
  sections.at(kSectionNames).data = names.bytes();

  std::string file(sizeof(header), '\0');
  for (size_t i = 1; i < sections.size(); ++i) {
    constexpr uint64_t kMostFileAlignment = 1024;
    Elf64_Shdr& section = sections[i].header;
    file.resize(AlignedUp(file.size(), std::min(section.sh_addralign, kMostFileAlignment)));
    section.sh_offset = file.size();
    if (section.sh_type != SHT_NOBITS) section.sh_size = sections[i].data.size();
    file += sections[i].data;
  }
  file.resize(AlignedUp(file.size(), kTableAlignment));
  header.e_shoff = file.size();
  header.e_shnum = sections.size();
  header.e_shstrndx = kSectionNames;
  for (const NewSection& section : sections) AppendBytes(file, section.header);

  // The table of segments lists itself twice.
  const std::vector<Elf64_Phdr> segments = LoadSegments(sections);
  header.e_phoff = file.size();
  header.e_phnum = segments.size() + 2;
  header.e_phentsize = sizeof(Elf64_Phdr);
  const uint64_t table_size = header.e_phnum * sizeof(Elf64_Phdr);
  for (const uint32_t type : {PT_PHDR, PT_LOAD}) {
    AppendBytes(file, Elf64_Phdr{.p_type = type,
                                 .p_flags = PF_R,
                                 .p_offset = header.e_phoff,
                                 .p_filesz = table_size,
                                 .p_memsz = table_size,
                                 .p_align = kTableAlignment});
  }
  for (const Elf64_Phdr& segment : segments) AppendBytes(file, segment);
  std::memcpy(file.data(), &header, sizeof(header));
  return file;
}

}  // namespace fpprobe::sass
