# What tests put around the product. docs/dev/testing.md says how to steer each.

set(CLKILN_SUPPORT_DIR "${PROJECT_BINARY_DIR}/support")
set(CLKILN_SUPPORT_DIR "${CLKILN_SUPPORT_DIR}" PARENT_SCOPE)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${CLKILN_SUPPORT_DIR}")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${CLKILN_SUPPORT_DIR}")
include_directories("${PROJECT_SOURCE_DIR}/tests")
link_libraries(clkiln_dep_opencl Threads::Threads)

add_library(compile_counter MODULE compile_counter.cpp)
add_library(meddler MODULE meddler.cpp)

file(GLOB sources CONFIGURE_DEPENDS fake_driver/*.cpp)
add_library(fake_driver_code OBJECT ${sources})

# The same driver twice, told apart by nothing but the build id.
add_library(fake_driver MODULE $<TARGET_OBJECTS:fake_driver_code>)
target_link_options(fake_driver PRIVATE LINKER:--build-id=0x0101010101010101
                    LINKER:-soname,libfake_driver.so)
add_library(fake_driver_rebuilt MODULE $<TARGET_OBJECTS:fake_driver_code>)
target_link_options(fake_driver_rebuilt PRIVATE LINKER:--build-id=0x0202020202020202)
add_library(fake_driver_with_backend MODULE opens_backend.cpp $<TARGET_OBJECTS:fake_driver_code>)

# A driver that the fake one poses as is cached only if its compilers are found.
set_target_properties(fake_driver fake_driver_rebuilt PROPERTIES BUILD_RPATH "$ORIGIN")
add_library(empty_library MODULE empty_library.cpp)
add_dependencies(fake_driver empty_library)
file(MAKE_DIRECTORY "${CLKILN_SUPPORT_DIR}")
foreach(name nvidia-nvvm.so.4 nvidia-ptxjitcompiler.so.1 amd_comgr.so.3 igc.so.2 igdfcl.so.2)
  file(CREATE_LINK libempty_library.so "${CLKILN_SUPPORT_DIR}/lib${name}" SYMBOLIC)
endforeach()

add_library(offline_devices MODULE offline_devices.cpp)
add_library(bare_driver MODULE bare_driver.cpp)

add_executable(driver_table driver_table.cpp)
target_link_libraries(driver_table PRIVATE clkiln_cl)

file(GLOB sources CONFIGURE_DEPENDS probe/*.cpp)
add_executable(probe ${sources})
target_link_libraries(probe PRIVATE OpenCL::OpenCL)

add_executable(features features.cpp)
target_link_libraries(features PRIVATE OpenCL::OpenCL)

add_executable(save_binaries save_binaries.cpp)
target_link_libraries(save_binaries PRIVATE clkiln::clkiln)

add_executable(library_job library_job.cpp)
target_compile_options(library_job PRIVATE -O0)
target_link_libraries(library_job PRIVATE clkiln::clkiln)

add_library(allocations OBJECT allocations.cpp)
target_include_directories(allocations PUBLIC "${PROJECT_SOURCE_DIR}/tests")
if(CLKILN_SANITIZE MATCHES "address|thread")
  target_compile_definitions(allocations PRIVATE CLKILN_SANITIZER_OWNS_MALLOC)
endif()

# These are preloaded, so they come before a sanitizer's runtime and must not need one.
foreach(target fault_injector open_modes simulated_gpu tracer)
  add_library(${target} MODULE ${target}.cpp)
  target_compile_options(${target} PRIVATE -fno-sanitize=all -U_FORTIFY_SOURCE)
  target_link_options(${target} PRIVATE -fno-sanitize=all)
endforeach()
target_compile_options(tracer PRIVATE -O2) # For its dlopen.

add_executable(with_packages with_packages.cpp)
target_compile_options(with_packages PRIVATE -fno-sanitize=all)
target_link_options(with_packages PRIVATE -fno-sanitize=all -static)

# A GPU host may lack the headers, in which the driver audit looks up functions.
file(COPY "${OpenCL_INCLUDE_DIR}/CL" DESTINATION "${CLKILN_SUPPORT_DIR}" PATTERN *.hpp EXCLUDE)

add_custom_target(support)
foreach(target compile_counter meddler fault_injector fake_driver fake_driver_rebuilt features probe
        library_job save_binaries simulated_gpu tracer bare_driver driver_table offline_devices
        with_packages fake_driver_with_backend open_modes)
  clkiln_link_runtime_statically(${target})
  add_dependencies(support ${target})
endforeach()
