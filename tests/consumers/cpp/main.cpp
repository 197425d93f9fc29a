// Prints the name of a kernel that was built, and the status of a call that was refused.
#include <clkiln/clkiln.hpp>
#include <cstdio>

int main() {
  cl_context context =
      clCreateContextFromType(nullptr, CL_DEVICE_TYPE_ALL, nullptr, nullptr, nullptr);
  clkiln::Cache cache;
  const clkiln::Result built = cache.build(context, "kernel void answer(global int* out) {}");
  char names[64] = "";
  clGetProgramInfo(built.program(), CL_PROGRAM_KERNEL_NAMES, sizeof names, names, nullptr);
  try {
    cache.build_async(context, {.source = ""});
  } catch (const clkiln::Error& error) {
    std::printf("%s %d\n", names, error.status());
  }
  clReleaseContext(context);
}
