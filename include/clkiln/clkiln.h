/* clkiln's C API: builds OpenCL programs, and compiles none twice.
 *
 * A program that comes from a cache has the same kernels as a compiled one. Take its log from the
 * result, not from the driver, which may also report no source for it.
 *
 * Every function may be called from any thread, and borrows its arguments only until it returns.
 * A struct that starts with `size` may grow in a later release: zero it and set `size` to its
 * sizeof. A fault of the cache fails no build. */
#ifndef CLKILN_CLKILN_H
#define CLKILN_CLKILN_H

#ifndef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 300
#endif

#include <CL/cl.h>
#include <stddef.h>
#include <string.h>

/* The release of this header. */
#define CLKILN_VERSION "0.3.0"

/* On Windows a call reaches the DLL through its import library, so users need define nothing,
 * whether they link the DLL or the static library. */
#if defined(_WIN32) && defined(CLKILN_BUILDING_DLL)
#define CLKILN_API __declspec(dllexport)
#elif defined(_WIN32)
#define CLKILN_API
#else
#define CLKILN_API __attribute__((visibility("default")))
#endif

/* NOLINTBEGIN(modernize-*, readability-identifier-naming): this is C. */
#ifdef __cplusplus
extern "C" {
#endif

/* ---- The simple case ---- */

/* Builds `source` for all the devices of `context`, and returns a new program for the caller to
 * release, or null on failure. `options` and `error` may be null. Keeps no context alive. The
 * settings are read at the first call. Do not build the program again: it may have no source. */
CLKILN_API cl_program clkiln_build(cl_context context, const char* source, const char* options,
                                   cl_int* error);

/* Why the calling thread's latest failed call failed, with the logs if it was a build. Never null.
 * It is valid until that thread's next failure. */
CLKILN_API const char* clkiln_last_error(void);

/* Waits for the builds that are under way, and then for all that this process's caches have left to
 * the helper: uploads, and machine code. For the end of a container or batch job, which would kill
 * the helper. The local cache needs no such call. Gives CLKILN_WORK_PENDING if some of it cannot be
 * done now. Do not call it from a callback. */
CLKILN_API cl_int clkiln_flush(void);

/* The release of the library, in the form of CLKILN_VERSION. */
CLKILN_API const char* clkiln_version(void);

/* ---- Statuses: OpenCL's own, and these ---- */

#define CLKILN_HALF_UNSUPPORTED (-7001)   /* The device lacks cl_khr_fp16. */
#define CLKILN_DOUBLE_UNSUPPORTED (-7002) /* The device lacks cl_khr_fp64. */
#define CLKILN_INVALID_SETTING (-7003)    /* In clkiln_config: an unknown name or a bad value. */
#define CLKILN_WORK_PENDING (-7004)       /* From clkiln_flush: clkiln_last_error says why. */

/* ---- What to build ---- */

/* Bytes that need not end in a NUL. With null `data` the text is absent, which is not empty. */
typedef struct clkiln_text {
  const char* data;
  size_t size;
} clkiln_text;

/* `__inline` is known to GCC, Clang and MSVC, in C89 too. */
static __inline clkiln_text clkiln_str(const char* string) {
  clkiln_text text;
  text.data = string;
  text.size = string ? strlen(string) : 0;
  return text;
}

/* Each is the value that the macro PRECISION gets. */
#define CLKILN_PRECISION_HALF 16
#define CLKILN_PRECISION_SINGLE 32
#define CLKILN_PRECISION_DOUBLE 64
#define CLKILN_PRECISION_COMPLEX_SINGLE 3232
#define CLKILN_PRECISION_COMPLEX_DOUBLE 6464

/* Some values of CL_DEVICE_VENDOR_ID. Any other works too. */
#define CLKILN_VENDOR_AMD 0x1002
#define CLKILN_VENDOR_INTEL 0x8086
#define CLKILN_VENDOR_NVIDIA 0x10DE

typedef struct clkiln_define {
  clkiln_text name;
  clkiln_text text; /* The value; if it is absent, `number` is. */
  cl_long number;
  cl_uint vendor; /* Only for devices with this CL_DEVICE_VENDOR_ID; 0 for all. */
} clkiln_define;

/* A specialization constant, as for clSetProgramSpecializationConstant. */
typedef struct clkiln_constant {
  cl_uint id;
  size_t size;
  const void* value;
} clkiln_constant;

/* A header that a source may include by `name`, as for clCompileProgram. */
typedef struct clkiln_header {
  clkiln_text name;
  clkiln_text text;
} clkiln_header;

/* Never changes, and may outlive its cache. Its programs are shared, with their program-scope
 * variables, among all who ask the cache for the same: do not build them again. */
typedef struct clkiln_result clkiln_result;

/* A source in the making. */
typedef struct clkiln_source clkiln_source;

/* Appends a part. The log counts lines from the start of each part, under its `name`. */
CLKILN_API cl_int clkiln_source_add(clkiln_source* source, clkiln_text name, clkiln_text text);

/* Adds the parts and returns CL_SUCCESS; any other status becomes that of the call. It runs on the
 * calling thread, before the call returns, and only if the program is not in memory. */
typedef cl_int (*clkiln_write_source)(clkiln_source* source, void* data);

/* The driver gets, in this order: the defines, PRECISION, the routine's macro, the default header,
 * and the source. A source with nothing to add reaches it unchanged. */
typedef struct clkiln_request {
  size_t size;

  /* Give either `source`, which is found by its content and that of its includes... */
  clkiln_text source;
  /* ...or a name and a callback. The name stands for what the callback writes until the cache is
   * cleared, but only in memory: on disk a program is always found by its content. */
  clkiln_text name;
  clkiln_write_source write_source;
  void* write_source_data;

  /* A request that differs in any of the rest is for another program. */
  clkiln_text options;
  const clkiln_define* defines;
  size_t define_count;
  cl_uint precision;   /* CLKILN_PRECISION_*, or 0. Enables the extension that it needs. */
  clkiln_text routine; /* "AXPY" defines ROUTINE_AXPY. */
  /* If present, each device gets -D<prefix>DEVICE_TYPE_CPU, _GPU, _ACCELERATOR or _UNKNOWN. */
  clkiln_text device_type_prefix;

  /* IL, such as SPIR-V, in place of a source. It takes options, but nothing that adds to a text. */
  clkiln_text il;
  const clkiln_constant* constants; /* Only for IL. */
  size_t constant_count;

  /* Makes an object of the source or IL, as clCompileProgram does, for a later link. */
  cl_bool compile_only;
  const clkiln_header* headers; /* Only for an object from source. */
  size_t header_count;

  /* In place of a source, results that hold an object or a library for each of the target's
   * devices. They are linked with `options` alone, into a new program at each call. */
  clkiln_result* const* inputs;
  size_t input_count;
} clkiln_request;

/* Where to build: for the device of `queue`, or else for `devices` of `context`, or with no devices
 * for all of its own. */
typedef struct clkiln_target {
  cl_command_queue queue;
  cl_context context;
  const cl_device_id* devices;
  size_t device_count;
} clkiln_target;

/* ---- What came of it ---- */

#define CLKILN_ORIGIN_COMPILER 0
#define CLKILN_ORIGIN_MEMORY 1
#define CLKILN_ORIGIN_DISK 2
#define CLKILN_ORIGIN_REMOTE 3

/* One device's share of a result, which owns all that it points to. It may grow at its end. */
typedef struct clkiln_outcome {
  cl_context context;
  cl_device_id device;
  cl_int status;
  cl_program program; /* Null unless `status` is CL_SUCCESS. */
  const char* log;    /* On a hit, that of the compile which was saved. */
  /* The lines that the log's errors point to, each as "part:number: text\n". */
  const char* offending_lines;
  cl_uint origin;         /* CLKILN_ORIGIN_*: where the program's binary came from. */
  double compile_seconds; /* Of this compile, or of the one that was saved. */
} clkiln_outcome;

/* These two take null. */
CLKILN_API void clkiln_result_retain(clkiln_result* result);
CLKILN_API void clkiln_result_release(clkiln_result* result);

/* CL_SUCCESS if every device has a program, else the first failure. */
CLKILN_API cl_int clkiln_result_status(const clkiln_result* result);
/* For people: each failed device with its log and offending lines. Empty on success. */
CLKILN_API const char* clkiln_result_message(const clkiln_result* result);
/* The stack of the call that failed, if the cache was configured to take it. Else empty. */
CLKILN_API const char* clkiln_result_backtrace(const clkiln_result* result);

/* The program of `device`, or for a null device the one that all the devices share; null if there
 * is no such program. Devices share one if they are of one target and get the same source and
 * options. Call clRetainProgram to keep it longer than the result. */
CLKILN_API cl_program clkiln_result_program(const clkiln_result* result, cl_device_id device);

/* The binary of `device`, or for a null device of the first, as the driver gives it after a
 * compile. On NVIDIA that is PTX, though after a hit the program itself may report machine code. As
 * in OpenCL's queries, `size` is the room at `binary`, and either pointer may be null. */
CLKILN_API cl_int clkiln_result_binary(const clkiln_result* result, cl_device_id device,
                                       size_t size, void* binary, size_t* size_out);

/* What clGetKernelArgInfo gives after a compile, for the kernel of that name: the kernels of a hit
 * may have lost it. The other arguments are as above. */
CLKILN_API cl_int clkiln_result_argument_info(const clkiln_result* result, cl_device_id device,
                                              const char* kernel, cl_uint index, cl_uint query,
                                              size_t size, void* value, size_t* size_out);

/* There is an outcome for each device of each target, in order. Null past the last. */
CLKILN_API const clkiln_outcome* clkiln_result_outcome(const clkiln_result* result, size_t index);

/* ---- A cache ---- */

/* Programs for each context, over binaries for each device, over the disk and the remotes. */
typedef struct clkiln_cache clkiln_cache;

typedef struct clkiln_setting {
  clkiln_text name; /* As in the settings file: "dir", "mode", "dump"... */
  clkiln_text value;
} clkiln_setting;

typedef struct clkiln_config {
  size_t size;
  const clkiln_setting* settings; /* These outrank the environment and the settings files. */
  size_t setting_count;
  size_t max_programs;     /* In memory, over all contexts; 0 for 1,024. */
  size_t max_binary_bytes; /* In memory, compressed; 0 for 64 MiB. The newest always stays. */
  cl_bool backtraces;      /* Whether a failed build records the caller's stack. */

  /* Gives the OpenCL function of a name, or null. It is called only by clkiln_cache_create. Without
   * it, the cache uses the OpenCL that the process has linked or loaded by the first build. */
  void* (*find_function)(const char* name, void* data);
  void* find_function_data;
} clkiln_config;

/* Null on failure. `config` and `error` may be null. */
CLKILN_API clkiln_cache* clkiln_cache_create(const clkiln_config* config, cl_int* error);

/* Waits for the cache's asynchronous builds and their callbacks, unless one of those calls it.
 * Takes null. A process may exit without it: exit waits for the builds that are under way. */
CLKILN_API void clkiln_cache_destroy(clkiln_cache* cache);

/* Builds for all the targets, side by side; they may be of different platforms. One device's
 * failure does not stop the others. A hit in memory for one target allocates nothing.
 *
 * `*result` is the caller's to release, also after a failed build. It is null if the call was
 * refused before any build: see clkiln_last_error. `result` itself may be null. */
CLKILN_API cl_int clkiln_cache_build(clkiln_cache* cache, const clkiln_target* targets,
                                     size_t target_count, const clkiln_request* request,
                                     clkiln_result** result);

/* Runs on a thread of the cache. Retain `result` to keep it. */
typedef void (*clkiln_done)(clkiln_result* result, void* data);

/* The same, but returns without waiting for the driver. If it returns CL_SUCCESS, `done` is called
 * exactly once, and otherwise never. `done` may be null. */
CLKILN_API cl_int clkiln_cache_build_async(clkiln_cache* cache, const clkiln_target* targets,
                                           size_t target_count, const clkiln_request* request,
                                           clkiln_done done, void* data);

/* Builds each request for each target ahead of use, side by side, and passes over a precision that
 * a device lacks. `*result` is as above, with the outcomes of one request after another. */
CLKILN_API cl_int clkiln_cache_fill(clkiln_cache* cache, const clkiln_target* targets,
                                    size_t target_count, const clkiln_request* const* requests,
                                    size_t request_count, clkiln_result** result);

/* Sets options and a header that come before those of each later request for the target's devices,
 * in any context; with both absent, removes them. If the target is a queue they are for builds
 * through that queue alone, in place of its device's, and the cache holds on to the queue. */
CLKILN_API cl_int clkiln_cache_set_defaults(clkiln_cache* cache, const clkiln_target* target,
                                            clkiln_text options, clkiln_text header);

/* The cache holds a context for as long as it has a program of it, so no new context can take its
 * address. This lets go of the context, its programs and its queues, also for builds that are still
 * running. It may be called after the application has released the context. */
CLKILN_API void clkiln_cache_forget(clkiln_cache* cache, cl_context context);

/* Drops every program and binary from memory. Results stay valid; defaults and the disk stay. */
CLKILN_API void clkiln_cache_clear(clkiln_cache* cache);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*, readability-identifier-naming) */

#endif /* CLKILN_CLKILN_H */
