#include "codegen/host/late_globals.h"

#include <llvm/Object/ELF.h>

#include "codegen/host/llvm_errors.h"

namespace ingot::codegen::host {
namespace {

using scalar::Global;
using SectionHeader = llvm::object::ELF64LEFile::Elf_Shdr;

// The offsets of their headers, by name.
std::map<std::string, ptrdiff_t> sections_of(const std::string& object) {
  const auto file = checked(llvm::object::ELF64LEFile::create(object));
  std::map<std::string, ptrdiff_t> sections;
  const auto headers = checked(file.sections());
  for (const SectionHeader& header : headers)
    sections.emplace(checked(file.getSectionName(header)), reinterpret_cast<const char*>(&header) - object.data());
  return sections;
}

// Addresses are zero here, since the file's relocations hold all of them.
std::string take_contents(Global& global) {
  if (global.kind == Global::Kind::Bytes) return std::move(global.bytes);
  std::string words;
  for (const Global::Field& field : global.fields) {
    const int64_t word = std::holds_alternative<int64_t>(field) ? std::get<int64_t>(field) : 0;
    words.append(reinterpret_cast<const char*>(&word), sizeof word);
  }
  return words;
}

// A section that is too small moves to the end of the file, and ends with a zero as it did.
void fill_in(std::string& object, ptrdiff_t header_offset, const std::string& contents) {
  SectionHeader header{};
  std::memcpy(&header, &object[header_offset], sizeof header);
  if (contents.size() > header.sh_size) {
    header.sh_offset = llvm::alignTo(object.size(), header.sh_addralign);
    header.sh_size = contents.size() + 1;
    std::memcpy(&object[header_offset], &header, sizeof header);
    object.resize(header.sh_offset + header.sh_size);
  }
  object.replace(header.sh_offset, contents.size(), contents);
}

}  // namespace

std::string section_of_late(const Global& global) {
  return (global.kind == Global::Kind::Bytes ? ".rodata." : ".data.rel.ro.") + global.name;
}

void fill_in_late_globals(std::string& object, std::deque<Global> globals) {
  const std::map<std::string, ptrdiff_t> sections = sections_of(object);
  // With room for all, the file is not copied as it grows.
  size_t most_bytes = object.size();
  for (const Global& global : globals) most_bytes += global.bytes.size() + 16;
  object.reserve(most_bytes);
  for (Global& global : globals)
    if (const auto section = sections.find(section_of_late(global)); section != sections.end())
      fill_in(object, section->second, take_contents(global));
}

}  // namespace ingot::codegen::host
