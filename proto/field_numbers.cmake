# Turns the schema into C++ enums, so that the recorder needs neither protoc nor libprotobuf.
#   cmake -DSCHEMA=fpprobe.proto -DOUTPUT=field_numbers.h -P field_numbers.cmake
# `message Name { optional uint32 id = 1; }` becomes `enum class Name { id = 1 }`.

file(READ ${SCHEMA} schema)
string(REGEX REPLACE "//[^\n]*" "" schema "${schema}")
string(REGEX REPLACE "\\[[^\n]*|;" "" schema "${schema}")
string(REPLACE "\n" ";" lines "${schema}")

set(text "// Generated from fpprobe.proto.\n#pragma once\n#include <cstdint>\n")
string(APPEND text "namespace fpprobe::field {\n")
foreach(line IN LISTS lines)
  if(line MATCHES "^(message|enum) ([A-Za-z]+)")
    string(APPEND text "enum class ${CMAKE_MATCH_2} : uint32_t {\n")
  elseif(line MATCHES "([A-Za-z_0-9]+) = ([0-9]+)")
    string(APPEND text "  ${CMAKE_MATCH_1} = ${CMAKE_MATCH_2},\n")
  elseif(line STREQUAL "}")
    string(APPEND text "};\n")
  endif()
endforeach()
file(WRITE ${OUTPUT} "${text}}\n")
