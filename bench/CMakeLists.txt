find_package(OpenCL REQUIRED)

# clkiln-bench: Google Benchmark cases, a file named *_bench.cpp for each subject.
file(GLOB cases CONFIGURE_DEPENDS *_bench.cpp)
if(cases)
  find_package(benchmark REQUIRED)
  add_executable(clkiln-bench ${cases})
  target_link_libraries(clkiln-bench PRIVATE benchmark::benchmark_main clkiln_opencl_build OpenCL::OpenCL)
  target_link_libraries(clkiln-bench PRIVATE clkiln::clkiln allocations)
  target_compile_definitions(clkiln-bench PRIVATE CLKILN_COMMAND="${CLKILN_BINDIR}/clkiln")
endif()

# What scripts/bench runs. None of it knows of clkiln.
add_executable(bench-build apps/build_app.cpp)
target_link_libraries(bench-build PRIVATE clkiln_dep_opencl OpenCL::OpenCL)
clkiln_link_runtime_statically(bench-build)

add_library(bench-stopwatch MODULE apps/stopwatch.cpp)
target_link_libraries(bench-stopwatch PRIVATE clkiln_dep_opencl)
clkiln_link_runtime_statically(bench-stopwatch)

add_executable(bench-clblast apps/clblast_app.cpp)
target_link_libraries(bench-clblast PRIVATE clkiln_dep_opencl clblast OpenCL::OpenCL ${CMAKE_DL_LIBS})
set_target_properties(bench-clblast PROPERTIES ENABLE_EXPORTS ON)

add_custom_target(bench)
add_dependencies(bench bench-build bench-stopwatch bench-clblast
                 clkiln_command clkiln_layer clkiln_shim)

add_subdirectory(demo)
