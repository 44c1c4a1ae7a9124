set(schema ${CMAKE_CURRENT_SOURCE_DIR}/fpprobe.proto)
set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated}/proto)

# For the recorder: "proto/field_numbers.h".
add_custom_command(OUTPUT ${generated}/proto/field_numbers.h
  COMMAND ${CMAKE_COMMAND} -DSCHEMA=${schema} -DOUTPUT=${generated}/proto/field_numbers.h
          -P ${CMAKE_CURRENT_SOURCE_DIR}/field_numbers.cmake
  DEPENDS ${schema} field_numbers.cmake)
add_library(fpprobe_field_numbers INTERFACE ${generated}/proto/field_numbers.h)
target_include_directories(fpprobe_field_numbers SYSTEM INTERFACE ${generated})

# For the analyzer: "proto/fpprobe.pb.h".
if(FPPROBE_BUILD_ANALYZER)
  # Static, so that the analyzer can be copied to a machine that has no libprotobuf.
  set(Protobuf_USE_STATIC_LIBS ON)
  find_package(Protobuf REQUIRED)
  add_custom_command(OUTPUT ${generated}/proto/fpprobe.pb.cc ${generated}/proto/fpprobe.pb.h
    COMMAND protobuf::protoc -I${PROJECT_SOURCE_DIR} --cpp_out=${generated} ${schema}
    DEPENDS ${schema})
  add_library(fpprobe_proto STATIC ${generated}/proto/fpprobe.pb.cc)
  target_include_directories(fpprobe_proto SYSTEM PUBLIC ${generated})
  # Otherwise the parser complains on stderr of text that is not UTF-8, and reads it all the same.
  target_compile_definitions(fpprobe_proto PRIVATE NDEBUG)
  target_link_libraries(fpprobe_proto PUBLIC protobuf::libprotobuf)
  fpprobe_install_licences_of(${Protobuf_LIBRARY_RELEASE})
endif()
