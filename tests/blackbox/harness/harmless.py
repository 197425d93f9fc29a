"""What drivers touch that need not be in a key, by reason. The patterns are a shell's.

Variables that users commonly set are in src/opencl/drivers/quirks.cpp, where `doctor` knows them.
"""

_ANY_DRIVER = {
    "the loader only chooses the driver": "*.icd libOpenCL.so*",
    "the device, its instruction sets and its driver's version are in the key; the rest is size": (
        "/proc/* /sys/* /dev/*"
    ),
    "LLVM asks for these only to keep code from being optimized away": "bar LLVM_IGNORED_ENV_VAR",
    "LLVM's label in bitcode, and a log of Apple's assembler": (
        "LLVM_OVERRIDE_PRODUCER AS_SECURE_LOG_FILE"
    ),
    "the layout of cores and memory, for placing threads": "HWLOC_* libhwloc.* libudev.*",
    "runtimes of C and C++": (
        "GLIBCXX_TUNABLES ld-linux* libc.* libm.* libdl.* librt.* libpthread.* libgcc_s.* "
        "libstdc++.*"
    ),
    "what LLVM is linked with for compression, terminals, XML and its other tools": (
        "libz.* libzstd.* liblzma.* libtinfo.* libedit.* libreadline.* libbsd.* libmd.* libxml2.* "
        "libicu* libiconv.* libffi.* libz3.*"
    ),
}

_POCL = {
    "installed with the driver's library": "libpocl-devices-*",
    "they are in the key together, by their sizes": "*/share/pocl/*.bc",
    "the system's linker, and how Clang finds it, only wrap finished code in a library": (
        "COMPILER_PATH LIBRARY_PATH ROCM_PATH CONDA_BUILD_SYSROOT CLANG_NO_DEFAULT_CONFIG "
        "COLLECT_NO_DEMANGLE LDEMULATION GNUTARGET LD_RUN_PATH LIBCTF_DEBUG /etc/*-release "
        "/etc/debian_version */cuda.h */.hipVersion libbfd-* libctf.* libsframe.* libjansson.* "
        "libmvec.* libgcc.* libc_nonshared.a"
    ),
    "a built-in kernel, and checks of the translator's input": "libturbojpeg.* libSPIRV-Tools.*",
}

_OF_DRIVER = {
    "pocl": _POCL,
    "pocl7": _POCL,
    "intel": {
        "installed with the driver's library, at the same version": (
            "*/intel-ocl-cpu/*.rtl */intel-ocl-cpu/cllibrary*.o libocl_svml_* libimf.* libsvml.* "
            "libirng.* libintlc.*"
        ),
        "threads and their memory": "SYCL_CPU_* DPCPP_CPU_* TBB_* libtbb*",
        "profiling and crashes": "INTEL_*ITTNOTIFY* KMP_FOR_* CL_ITT_* CL_DISABLE_STACK_TRACE",
        "an index of Clang modules, which are built in": "modules.idx",
    },
    "intel-gpu": {
        "memory, engines and sharing with video": (
            "MakeAllBuffersResident ZEX_NUMBER_OF_CCS libigdgmm.* libva.*"
        ),
        "the driver's own cache": "cl_cache_dir cl_cache/*",
    },
    # Judged by the runtime's source, and the kernel driver's library by the names.
    "amd": {
        "the tests' own layer": "liboffline_devices.so OFFLINE_DEVICES",
        "the way to the card; the chip and its features are in the device's name": (
            "libhsa* libdrm* libelf.* libnuma.* HSAKMT_* HSA_ENABLE_* HSA_SCRATCH_* "
            "HSA_NO_SCRATCH_* HSA_TOOLS_* HSA_*SDMA* HSA_*COPY* HSA_*_DEBUG HSA_*CU_* HSA_*QUEUE* "
            "HSA_*SVM* HSA_ZFB HSA_*PC_SAMPLING HSA_PCS_* HSA_*_POOL_SIZE HSA_LOCAL_MEMORY_ENABLE "
            "HSA_IMAGE_PRINT_SRD HSA_CHECK_FLAT_SCRATCH HSA_DISABLE_FRAGMENT_ALLOCATOR "
            "HSA_FORCE_FINE_GRAIN_PCIE HSA_IGNORE_SRAMECC_MISREPORT HSA_LOADER_ENABLE_MMAP_URI "
            "HSA_RUNNING_UNDER_VALGRIND HSA_ASYNCEVENTS_* HSA_SIGNAL_*"
        ),
        "they show in the device's version, address bits or extensions, which are in the key": (
            "GPU_ENABLE_PAL GPU_FORCE_64BIT_PTR GPU_MIPMAP AMD_THREAD_TRACE_ENABLE"
        ),
        "memory and copies": (
            "CPU_MEMORY_* *_ALIGN *_ALIGNMENT *_ALLOC *_ALLOCATION GPU_*_MEM_* GPU_*ALLOC_SIZE "
            "GPU_*XFER* GPU_*COPY_SIZE GPU_BLIT_* GPU_IMAGE_* GPU_ADD_HBCC_SIZE GPU_ENABLE_HW_P2P "
            "GPU_RESOURCE_CACHE_SIZE GPU_STAGING_BUFFER_SIZE OCL_SET_SVM_SIZE OCL_SYSMEM_* "
            "OPENCL_USE_NC_MEMORY_POLICY PAL_*SDMA PAL_ALWAYS_RESIDENT PAL_MALL_* PAL_PREPINNED_*"
        ),
        "queues and launches": (
            "ROC_* DEBUG_CLR_* CQ_* AMD_CPU_AFFINITY AMD_DIRECT_DISPATCH AMD_OCL_WAIT_COMMAND "
            "AMD_OPT_FLUSH AMD_SERIALIZE_* GPU_*QUEUE* GPU_*RINGS* GPU_MAX_COMMAND_BUFFERS "
            "GPU_MAX_WORKGROUP_SIZE* GPU_WAVE_LIMIT_* GPU_WAVES_PER_SIMD GPU_WORKLOAD_SPLIT "
            "GPU_USE_S* GPU_FLUSH_ON_EXECUTION GPU_STREAMOPS_* GPU_ENABLE_COOP_GROUPS GPU_IFH_MODE"
        ),
        "logs, dumps and profilers": (
            "AMD_LOG_* AMD_COMGR_REDIRECT_LOGS AMD_COMGR_SAVE_TEMPS AMD_COMGR_TIME_STATISTICS "
            "AMD_OCL_ENABLE_MESSAGE_BOX DEBUG_GPU_FLAGS GPU_DUMP_* GPU_ANALYZE_HANG "
            "GPU_DEBUG_ENABLE GPU_PRINT_CHILD_KERNEL GPU_RAW_TIMESTAMP PAL_RGP_* "
            "PAL_EMBED_KERNEL_MD CL_AGENT LLD_REPRODUCE"
        ),
        "only HIP acts on these, or Objective-C": (
            "HIP_*MEM* HIP_*UNBUNDL* HIP_FORCE_* HIP_HOST_COHERENT HIP_INITIAL_DM_SIZE "
            "HIP_LAUNCH_BLOCKING HIPRTC_* DEBUG_HIP_* PAL_HIP_* */.hipVersion */hip/version OBJC*"
        ),
        "the runtime no longer acts on these": "OCL_CODE_CACHE_*",
        "temporary files": "TMP TEMP /tmp/OCL* AMD_COMGR_USE_VFS",
        "the linker is built in, and these only label its output": (
            "COMPILER_PATH LLD_VERSION ELF_PACKAGE_METADATA"
        ),
        "it sets the time macros, whose use is a bypass": "SOURCE_DATE_EPOCH",
    },
    "rusticl": {
        "the binary is SPIR-V, and these act on it at each load": (
            "GALLIUM_* GALLIVM_* LP_* DRAW_* TGSI_* MESA_SPIRV_* /usr/lib/clc/* R600_NIR_DEBUG "
            "libelf.*"
        ),
        "the choice of a device, whose name is in the key": (
            "LIBGL_ALWAYS_SOFTWARE MESA_LOADER_DRIVER_OVERRIDE libdrm*"
        ),
        "Mesa's options for OpenGL, all in lower case": (
            "mesa_* pp_* force_* disable_* allow_* do_dce_* glsl_* glthread_* transcode_* glx_* "
            "override_vram_size indirect_gl_* ignore_map_* keep_native_* always_have_* "
            "vs_position_* alias_shader_* ignore_discard_* vertex_program_* zero_invalidated_*"
        ),
        "they act on GLSL, and choose among those options": (
            "MESA_GLSL_DISABLE_IO_OPT MESA_PROCESS_NAME"
        ),
        "it splits a large launch": "RUSTICL_MAX_WORK_GROUPS",
        "the driver's own cache": "MESA_GLSL_CACHE_* MESA_DISK_CACHE_*",
        "debugging output, sensors and threads": "CLC_DEBUG RUST_MIN_STACK libsensors.*",
    },
    "oclgrind": {
        "installed with the driver's library": "*/oclgrind/*.pch */oclgrind/*/opencl-c*.h",
        "the simulation of a launch, and its reports": (
            "OCLGRIND_*_MEM_SIZE OCLGRIND_MAX_* OCLGRIND_LOG OCLGRIND_INST_COUNTS OCLGRIND_QUICK "
            "OCLGRIND_DATA_RACES OCLGRIND_UNINITIALIZED OCLGRIND_PLUGINS OCLGRIND_NUM_THREADS "
            "OCLGRIND_DUMP_SPIR"
        ),
    },
    # The driver is closed, so these are judged by their names.
    "nvidia": {
        "installed with the driver, whose version is in the key": "libcuda.so.1",
        "debuggers, profilers and dumps": (
            "CUDBG_* CUDA_INJECTION64_PATH NV_PROFILE_* CUDA_*COREDUMP* CUDA_*_ON_EXCEPTION __RM_* "
            "CUDA_ENABLE_TMEM_LEAK_DETECTION DUMP_KNOBS_TO_FILE"
        ),
        "memory and copies": (
            "NV_OPENCL_* CUDA_CONFIDENTIAL_COMPUTE_* CUDA_*P2P* CUDA_COPY_* CUDA_BUFFER_* "
            "CUDA_MANAGED_* CUDA_DISABLE_MEMPOOL_* CUDA_DISABLE_FAST_ECC "
            "CUDA_DEVICE_DEFAULT_PERSIST* CUDA_DISABLE_PCI_TOPOLOGY_CHECK"
        ),
        "queues, clocks and sharing the card": (
            "CUDA_EGL* CUDA_*MPS* CUDA_DEVICE_MAX_* CUDA_*_SERIALIZATION CUDA_GRAPHS_* "
            "CUDA_*_BOOST CUDA_SCALE_LAUNCH_QUEUES CUDA_SET_WATCHDOG CUDA_DROP_TO_IDLE "
            "CUDA_LAUNCH_BLOCKING CUDA_ENABLE_DYNAMIC_QMD_* CUDA_DISABLE_CUDA_IN_GRAPHICS "
            "*/nvidia-application-profiles*"
        ),
        "which errors are reported": (
            "CUDA_DISABLE_PROCESS_ERROR_MODE CUDA_DISABLE_LAZY_SYSCALL_LOADING_ERROR "
            "__CUDA_DISABLE_FORWARD_COMPATIBILITY"
        ),
        "the driver asks for one name that is not text": "*\ufffd*",
    },
}

# Handed out by name, and not in the headers that Debian 12 has.
_FUNCTIONS = {
    "commands, memory, kernels and queues": (
        "clCommand* clRemapCommandBufferKHR clEnqueueSVM* clSetContentSizeBufferPoCL "
        "clSetKernelArgDevicePointerEXT clCreatePipeINTEL clCreateImage* clCreateBuffer* "
        "clEnqueueNDCountKernelINTEL clEnqueueVerifyMemoryINTEL clGetKernel* "
        "clSetKernelAttributeNV cl*Semaphore* cl*ExternalMemObjectsKHR"
    ),
    "the loader, tracing and counters": (
        "clIcd* clGetExportTableNV cl*Tracing*INTEL clAddCommentINTEL clCreatePerfCounters* "
        "clSetPerformanceConfigurationINTEL"
    ),
    "AMD's images, copies, signals, counters, traces and clocks, and its unloading": (
        "clConvertImageAMD clEnqueue*AMD cl*PerfCounter*AMD cl*ThreadTrace*AMD "
        "clSetDeviceClockModeAMD clUnloadPlatformAMD"
    ),
    "they make a program that has no OpenCL source, which is left to the driver": (
        "clCreateProgramWithDefinedBuiltInKernelsEXP clCreateProgramWithAssemblyAMD"
    ),
}


def touches(driver: str) -> list[str]:
    """Variables, files and libraries. A pattern with no slash also matches a file's name."""
    return " ".join([*_ANY_DRIVER.values(), *_OF_DRIVER[driver].values()]).split()


def functions() -> list[str]:
    """Those that take no program."""
    return " ".join(_FUNCTIONS.values()).split()
