// An application whose kernels need more than code: images and samplers, printf, atomics, constant
// and local memory, and doubles. It builds them with the options in its argument, and prints each
// kernel's limits and every bit of its results.

#include <CL/cl.h>

#include <array>
#include <cstdio>
#include <cstdlib>

namespace {

constexpr const char* kSource = R"(
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define ARGUMENTS global uint* out, constant float* given, local float* shared, \
                  read_only image2d_t from, write_only image2d_t to, sampler_t nearest
#define I get_global_id(0)
#define L get_local_id(0)

constant float table[4] = {1.5f, -2.25f, 3e-39f, 1e30f};
constant sampler_t linear = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_REPEAT | CLK_FILTER_LINEAR;

kernel void images(ARGUMENTS) {
  const float4 pixel = read_imagef(from, nearest, (int2)((int)I - 2, 3)) +
                       read_imagef(from, linear, (float2)(I / 7.3f, 0.4f));
  write_imagef(to, (int2)(I % 8, I / 8), pixel);
  out[I] = as_uint(pixel.y) + get_image_width(from);
}
kernel void printing(ARGUMENTS) {
  if (I == 5) printf("%s %d %.3f %v2hlx\n", "text", (int)I, given[9], (uint2)(17, 255));
}
kernel void atomics(ARGUMENTS) {
  local int total;
  if (L == 0) total = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  atomic_add(&total, I * I);
  barrier(CLK_LOCAL_MEM_FENCE);
  atomic_xor(&out[I % 5], total + I);
  atomic_max(&out[7], total ^ I);
}
kernel void constants(ARGUMENTS) { out[I] = as_uint(table[I % 4] * given[I] / (given[7] + I)); }
kernel __attribute__((reqd_work_group_size(16, 1, 1))) void locals(ARGUMENTS) {
  local float own[16];
  own[L] = sin(given[I] * 1e6f);
  shared[L] = sqrt(given[I]);
  barrier(CLK_LOCAL_MEM_FENCE);
  out[I] = as_uint(own[15 - L] * shared[(L + 3) % 16] + given[I]);
}
kernel void doubles(ARGUMENTS) { out[I] = as_uint2(exp((double)given[I]) / 3).x; }
kernel void spills(ARGUMENTS) {
  float many[48];
  for (int i = 0; i < 48; ++i) many[i] = given[(I + i) % 64] / (i + 1);
  float sum = 0;
  for (int i = 0; i < 48; ++i) sum = sum * many[i] + many[47 - i];
  out[I] = as_uint(sum);
}
)";

constexpr size_t kItems = 64;
constexpr size_t kGroup = 16;
constexpr size_t kSide = 8;

void require(cl_int status, const char* what) {
  if (status == CL_SUCCESS) return;
  static_cast<void>(std::fprintf(stderr, "features: %s: error %d\n", what, status));
  std::_Exit(1);
}

template <class Create, class... Args>
auto create(const char* what, Create call, Args... args) {
  cl_int status = CL_SUCCESS;
  const auto object = call(args..., &status);
  require(status, what);
  return object;
}

template <size_t kSize>
void print_words(const std::array<cl_uint, kSize>& words) {
  for (const cl_uint word : words) std::printf(" %x", word);
  std::puts("");
  static_cast<void>(std::fflush(stdout));  // The driver prints through a stream of its own.
}

void print_limits(cl_kernel kernel, cl_device_id device) {
  std::array<char, 64> name{};
  clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, name.size(), name.data(), nullptr);
  std::printf("%s", name.data());
  for (const cl_uint query : {CL_KERNEL_WORK_GROUP_SIZE, CL_KERNEL_COMPILE_WORK_GROUP_SIZE,
                              CL_KERNEL_LOCAL_MEM_SIZE, CL_KERNEL_PRIVATE_MEM_SIZE}) {
    std::array<cl_uint, 6> words{};
    require(clGetKernelWorkGroupInfo(kernel, device, query, sizeof words, &words, nullptr),
            "limit");
    print_words(words);
  }
}

void launch(cl_context context, cl_command_queue queue, cl_kernel kernel) {
  std::array<float, kSide * kSide * 4> given{};
  for (size_t i = 0; i < given.size(); ++i) given.at(i) = static_cast<float>(i * 37 % 101) / 103;
  std::array<cl_uint, kItems> words{};
  std::array<cl_uint, given.size()> pixels{};

  const auto buffer = [&](auto& data) {
    return create("buffer", clCreateBuffer, context, CL_MEM_COPY_HOST_PTR, sizeof data, &data);
  };
  const auto image = [&](auto& data) {
    const cl_image_format format{CL_RGBA, CL_FLOAT};
    return create("image", clCreateImage2D, context, CL_MEM_COPY_HOST_PTR, &format, kSide, kSide, 0,
                  &data);
  };
  const std::array objects{buffer(words), buffer(given), cl_mem{}, image(given), image(pixels)};
  cl_sampler sampler =
      create("sampler", clCreateSampler, context, CL_FALSE, CL_ADDRESS_CLAMP, CL_FILTER_NEAREST);
  for (const cl_uint i : {0, 1, 3, 4}) {
    require(clSetKernelArg(kernel, i, sizeof(cl_mem), &objects.at(i)), "memory argument");
  }
  require(clSetKernelArg(kernel, 2, kGroup * sizeof(float), nullptr), "local argument");
  require(clSetKernelArg(kernel, 5, sizeof(cl_sampler), &sampler), "sampler argument");

  require(clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &kItems, &kGroup, 0, nullptr, nullptr),
          "launch");
  const std::array<size_t, 3> origin{};
  const std::array<size_t, 3> region{kSide, kSide, 1};
  clEnqueueReadBuffer(queue, objects[0], CL_TRUE, 0, sizeof words, &words, 0, nullptr, nullptr);
  clEnqueueReadImage(queue, objects[4], CL_TRUE, origin.data(), region.data(), 0, 0, &pixels, 0,
                     nullptr, nullptr);
  require(clFinish(queue), "clFinish");
  print_words(words);
  print_words(pixels);
}

}  // namespace

int main(int argc, char** argv) {
  cl_platform_id platform = nullptr;
  cl_device_id device = nullptr;
  require(clGetPlatformIDs(1, &platform, nullptr), "platform");
  require(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr), "device");
  cl_context context = create("context", clCreateContext, nullptr, 1, &device, nullptr, nullptr);
  cl_command_queue queue = create("queue", clCreateCommandQueue, context, device, 0);

  const char* source = kSource;
  cl_program program = create("program", clCreateProgramWithSource, context, 1, &source, nullptr);
  require(clBuildProgram(program, 0, nullptr, argc > 1 ? argv[1] : "", nullptr, nullptr), "build");
  std::array<cl_kernel, 7> kernels{};
  require(clCreateKernelsInProgram(program, kernels.size(), kernels.data(), nullptr), "kernels");
  for (cl_kernel kernel : kernels) {
    print_limits(kernel, device);
    launch(context, queue, kernel);
  }
}
