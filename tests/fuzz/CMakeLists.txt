# With the preset "fuzz" this is a libFuzzer program. In any other build it replays the corpus.

file(GLOB targets CONFIGURE_DEPENDS targets/*.cpp)
add_executable(fuzz ${targets})
set_target_properties(fuzz PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CLKILN_SUPPORT_DIR}")
target_include_directories(fuzz PRIVATE "${PROJECT_SOURCE_DIR}/tests")
target_link_libraries(fuzz PRIVATE clkiln_opencl_worker)

if(CLKILN_SANITIZE MATCHES "fuzzer")
  target_sources(fuzz PRIVATE libfuzzer.cpp)
  target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
else()
  target_sources(fuzz PRIVATE replay.cpp)
  target_compile_options(fuzz PRIVATE -O0)
  add_test(NAME fuzz-corpus COMMAND fuzz "${CMAKE_CURRENT_SOURCE_DIR}/corpus")
endif()
