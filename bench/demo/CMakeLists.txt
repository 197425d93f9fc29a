# scripts/demo's application, which the tests run too.
add_executable(blas blas.cpp)
target_link_libraries(blas PRIVATE clblast OpenCL::OpenCL)
set_target_properties(blas PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/support")
