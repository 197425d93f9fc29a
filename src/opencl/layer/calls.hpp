// The OpenCL functions that the layer stands in for. Each has the contract of its namesake.
#pragma once

#include <cstddef>
#include <string_view>

#include "opencl/cl/dispatch.hpp"

namespace clkiln::layer {

using Notify = void(CL_CALLBACK*)(cl_program, void*);

// entry_points.cpp
/// What stands in for the core function of this name; null if the layer leaves it alone.
void* own_function(std::string_view name);

// programs.cpp
cl_program create_with_source(cl_context context, cl_uint count, const char** strings,
                              const std::size_t* lengths, cl_int* status);
cl_program create_with_il(cl_context context, const void* il, std::size_t size, cl_int* status);
/// Takes note of a program that the driver has made from `il`, unless it is null.
cl_program track_il(cl_program program, cl_context context, const void* il, std::size_t size);
cl_int set_constant(cl_program program, cl_uint id, std::size_t size, const void* value);
/// Takes note of a constant that the driver has answered with `status`, and returns that.
cl_int track_constant(cl_int status, cl_program program, cl_uint id, std::size_t size,
                      const void* value);
cl_int retain_program(cl_program program);
cl_int release_program(cl_program program);

// build.cpp
cl_int build_program(cl_program program, cl_uint device_count, const cl_device_id* devices,
                     const char* options, Notify notify, void* user_data);
cl_int compile_program(cl_program program, cl_uint device_count, const cl_device_id* devices,
                       const char* options, cl_uint header_count, const cl_program* headers,
                       const char** header_names, Notify notify, void* user_data);

// link.cpp
cl_program link_program(cl_context context, cl_uint device_count, const cl_device_id* devices,
                        const char* options, cl_uint input_count, const cl_program* inputs,
                        Notify notify, void* user_data, cl_int* status);

// program_info.cpp
cl_int get_program_info(cl_program handle, cl_program_info name, std::size_t size, void* value,
                        std::size_t* size_out);
cl_int get_build_info(cl_program handle, cl_device_id device, cl_program_build_info name,
                      std::size_t size, void* value, std::size_t* size_out);
cl_int get_context_info(cl_context context, cl_context_info name, std::size_t size, void* value,
                        std::size_t* size_out);

// kernels.cpp
cl_kernel create_kernel(cl_program handle, const char* name, cl_int* status);
cl_int create_kernels(cl_program handle, cl_uint capacity, cl_kernel* kernels, cl_uint* count);
cl_kernel clone_kernel(cl_kernel original, cl_int* status);
cl_int retain_kernel(cl_kernel kernel);
cl_int release_kernel(cl_kernel kernel);
cl_int get_kernel_info(cl_kernel handle, cl_kernel_info name, std::size_t size, void* value,
                       std::size_t* size_out);
cl_int get_argument_info(cl_kernel handle, cl_uint index, cl_kernel_arg_info name, std::size_t size,
                         void* value, std::size_t* size_out);

// extensions.cpp
void* get_extension(const char* name);
void* get_platform_extension(cl_platform_id platform, const char* name);

}  // namespace clkiln::layer
