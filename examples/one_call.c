/* The simple case, in C: one call in place of clCreateProgramWithSource and clBuildProgram. */
#include <clkiln/clkiln.h>
#include <stdio.h>

static const char* const kSource = "kernel void answer(global int* out) { *out = 6 * SEVEN; }";

int main(void) {
  cl_platform_id platform = NULL;
  cl_device_id device = NULL;
  clGetPlatformIDs(1, &platform, NULL);
  clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);

  cl_int error = CL_SUCCESS;
  cl_program program = clkiln_build(context, kSource, "-DSEVEN=7", &error);
  if (error != CL_SUCCESS) {
    (void)fprintf(stderr, "%s\n", clkiln_last_error());
    return 1;
  }

  cl_int answer = 0;
  const size_t one = 1;
  cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
  cl_mem out = clCreateBuffer(context, CL_MEM_WRITE_ONLY, sizeof answer, NULL, NULL);
  cl_kernel kernel = clCreateKernel(program, "answer", NULL);
  clSetKernelArg(kernel, 0, sizeof(cl_mem), &out);
  clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &one, NULL, 0, NULL, NULL);
  clEnqueueReadBuffer(queue, out, CL_TRUE, 0, sizeof answer, &answer, 0, NULL, NULL);
  printf("%d\n", answer);

  clReleaseKernel(kernel);
  clReleaseMemObject(out);
  clReleaseCommandQueue(queue);
  clReleaseProgram(program);
  clReleaseContext(context);
  return answer == 42 ? 0 : 1;
}
