// Builds one program, then prints the process's mappings, which show the loader that it got.

#define CL_TARGET_OPENCL_VERSION 120

#include <CL/cl.h>
#include <stdio.h>

int main(void) {
  cl_platform_id platform = NULL;
  cl_device_id device = NULL;
  clGetPlatformIDs(1, &platform, NULL);
  clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  const char* source = "kernel void nothing() {}";
  cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
  if (clBuildProgram(program, 0, NULL, NULL, NULL, NULL) != CL_SUCCESS) return 1;

  FILE* maps = fopen("/proc/self/maps", "r");
  if (maps == NULL) return 1;
  for (int c = fgetc(maps); c != EOF; c = fgetc(maps)) putchar(c);
  return fclose(maps);
}
