// The objects behind the fake driver's handles.
#pragma once

#include <CL/cl_icd.h>

#include <atomic>
#include <cstring>
#include <mutex>
#include <string>
#include <type_traits>
#include <vector>

#include "support/fake_driver/compiler.hpp"

namespace fake {

const cl_icd_dispatch* dispatch_table();
void add_platform_calls(cl_icd_dispatch& table);
void add_context_calls(cl_icd_dispatch& table);
void add_program_calls(cl_icd_dispatch& table);
void add_program_info_calls(cl_icd_dispatch& table);
void add_kernel_calls(cl_icd_dispatch& table);

cl_platform_id the_platform();
const std::vector<cl_device_id>& all_devices();

// The loader finds the dispatch table at the start of every object.
struct Object {
  const cl_icd_dispatch* dispatch = dispatch_table();
  std::atomic<cl_uint> references = 1;
};

template <class T>
cl_int retain(T* object) {
  ++object->references;
  return CL_SUCCESS;
}

template <class T>
cl_int release(T* object) {
  if (--object->references == 0) delete object;
  return CL_SUCCESS;
}

// A child's reference to its parent.
template <class T>
class Parent {
 public:
  Parent(T* object) : object_(object) { retain(object_); }
  Parent(const Parent&) = delete;
  Parent& operator=(const Parent&) = delete;
  ~Parent() { release(object_); }

  T* get() const { return object_; }
  T* operator->() const { return object_; }

 private:
  T* object_;
};

// The end of a clCreate* call.
template <class T>
T created(T object, cl_int* error, cl_int status = CL_SUCCESS) {
  if (error != nullptr) *error = status;
  return object;
}

// The last three arguments of a clGet*Info call.
struct Reply {
  size_t capacity;
  void* value;
  size_t* size_out;

  cl_int bytes(const void* data, size_t size) const {
    if (value != nullptr && capacity < size) return CL_INVALID_VALUE;
    if (value != nullptr && size != 0) std::memcpy(value, data, size);
    if (size_out != nullptr) *size_out = size;
    return CL_SUCCESS;
  }
  cl_int text(const std::string& text) const { return bytes(text.c_str(), text.size() + 1); }
  template <class T>
  cl_int one(std::type_identity_t<T> item) const {
    return bytes(&item, sizeof item);
  }
  template <class T>
  cl_int list(const std::vector<T>& items) const {
    return bytes(items.data(), items.size() * sizeof(T));  // NOLINT(bugprone-sizeof-expression)
  }
};

// A program's state on one device.
struct Build {
  cl_device_id device;
  cl_build_status status = CL_BUILD_NONE;
  std::string options;
  Code code;
};

enum class Origin { kSource, kIl, kBinary, kLink };

}  // namespace fake

// OpenCL's headers chose these names.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
struct _cl_platform_id : fake::Object {};

struct _cl_device_id : fake::Object {
  std::string name;
  cl_device_type type = CL_DEVICE_TYPE_GPU;
};

struct _cl_context : fake::Object {
  ~_cl_context() {
    for (auto it = on_destroy.rbegin(); it != on_destroy.rend(); ++it) it->first(this, it->second);
  }

  std::vector<cl_device_id> devices;
  std::vector<cl_context_properties> properties;
  std::mutex mutex;
  std::vector<std::pair<void (*)(cl_context, void*), void*>> on_destroy;
};

struct _cl_command_queue : fake::Object {
  fake::Parent<_cl_context> context;
  cl_device_id device;
};

struct _cl_mem : fake::Object {
  std::string bytes;
};

struct _cl_program : fake::Object {
  ~_cl_program() {
    if (on_release.first != nullptr) on_release.first(this, on_release.second);
  }

  fake::Build* build_for(cl_device_id device);
  const fake::Build* any_executable() const;
  // Whether the program lost `what` by coming from a binary.
  bool forgot(std::string_view what) const;

  fake::Parent<_cl_context> context;
  fake::Origin origin;
  std::string source;  // Or IL, which this driver reads as source.
  std::vector<fake::Build> builds;
  std::map<cl_uint, std::string> constants;
  std::atomic<int> kernels = 0;
  std::pair<void (*)(cl_program, void*), void*> on_release;
};

struct _cl_kernel : fake::Object {
  ~_cl_kernel() { --program->kernels; }

  fake::Parent<_cl_program> program;
  fake::KernelDeclaration declaration;
  cl_mem output = nullptr;
};
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)
