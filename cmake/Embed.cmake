# Run as a script. Writes OUTPUT, a C++ file that defines FUNCTION, as HEADER declares it: the text of each of FILES
# with its path relative to ROOT.
set(entries "")
foreach(path IN LISTS FILES)
  file(READ "${path}" contents)
  cmake_path(RELATIVE_PATH path BASE_DIRECTORY "${ROOT}")
  string(APPEND entries "      {\"${path}\", R\"embedded(${contents})embedded\"},\n")
endforeach()
file(WRITE "${OUTPUT}" "#include \"${HEADER}\"

std::span<const std::pair<std::string_view, std::string_view>> ingot::${FUNCTION}() {
  static constexpr std::pair<std::string_view, std::string_view> files[] = {
${entries}  };
  return files;
}
")
