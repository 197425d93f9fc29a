file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(clkiln_nvrtc_front MODULE ${sources})
target_link_libraries(clkiln_nvrtc_front PRIVATE clkiln_nvrtc_build)
set_target_properties(clkiln_nvrtc_front PROPERTIES OUTPUT_NAME clkiln-nvrtc)
clkiln_shape_guest(clkiln_nvrtc_front "${CMAKE_CURRENT_SOURCE_DIR}/exports.map" clkiln)

add_subdirectory("${PROJECT_SOURCE_DIR}/src/os/linux/preload" preload)
target_compile_definitions(clkiln_preload PRIVATE
  CLKILN_FRONT="../../libclkiln-nvrtc.so"
  CLKILN_FRONT_FUNCTION="clkiln_nvrtc_attach"
  CLKILN_COMPILER_FUNCTION="nvrtcCompileProgram"
  CLKILN_COMPILER_PREFIX="nvrtc")
