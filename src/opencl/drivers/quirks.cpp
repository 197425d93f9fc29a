#include "opencl/drivers/quirks.hpp"

#include <algorithm>
#include <cctype>

#include "base/once.hpp"
#include "base/text.hpp"
#include "os/file.hpp"
#include "os/host.hpp"
#include "os/paths.hpp"
#include "os/system.hpp"

namespace clkiln::cl {
namespace {

/// Where PoCL looks for CUDA's built-in functions. The toolkit that it was built with has a place
/// too, which no query gives: ".." stands for that.
Quirks::Names libdevice_places() {
  const auto& places = base::made_once([] {
    std::vector<std::string> all;
    for (const char* root : {"$POCL_CUDA_TOOLKIT_PATH", "..", "$CUDA_HOME", "/usr/local/cuda",
                             "/usr/local/lib/cuda", "/usr/local/lib", "/usr/lib"}) {
      for (const char* folder : {"/nvvm", "/nvidia-cuda-toolkit", ""}) {
        all.push_back(base::concat(root, folder, "/libdevice/libdevice.10.bc"));
      }
    }
    return all;
  });
  return {places.begin(), places.end()};
}

/// The first row that matches counts, and the last matches all.
std::vector<Quirks> make_quirks() {
  return {
      {.name = "PoCL",
       .platform = "Portable Computing Language",
       .libraries = {"libpocl.so*", "pocl.dll", "libpocl.dll"},
       .variables = {"POCL_*"},
       // The cache, debugging output, threads, memory, and the choice of devices, whose own names
       // are in the key. The driver never reads the last two, which job scripts set.
       .harmless = {"POCL_CACHE_DIR",
                    "POCL_KERNEL_CACHE",
                    "POCL_LEAVE_KERNEL_COMPILER_TEMP_FILES",
                    "POCL_DEBUG",
                    "POCL_DEBUG_LLVM_PASSES",
                    "POCL_TRACING*",
                    "POCL_VECTORIZER_REMARKS",
                    "POCL_MAX_PTHREAD_COUNT",
                    "POCL_PTHREAD_MIN_THREADS",
                    "POCL_CPU_MAX_CU_COUNT",
                    "POCL_CPU_MIN_CU_COUNT",
                    "POCL_MAX_COMPUTE_UNITS",
                    "POCL_AFFINITY",
                    "POCL_TBB_*",
                    "POCL_CUDA_DISABLE_QUEUE_THREADS",
                    "POCL_SIGUSR2_HANDLER",
                    "POCL_ENABLE_UNINIT",
                    "POCL_STARTUP_DELAY",
                    "POCL_DUMP_TASK_GRAPHS",
                    "POCL_TRAFFIC_LOG_DIR",
                    "POCL_MEMORY_LIMIT",
                    "POCL_DEVICES",
                    "POCL_DISCOVERY",
                    "POCL_CACHE_ROOT",
                    "POCL_ROOT"},
       .known_releases = {"pocl 1.8", "PoCL 3.", "PoCL 4.", "PoCL 5.", "PoCL 6.", "PoCL 7.0",
                          "PoCL 7.1", "PoCL 7.2"},
       // A device's own have its name and number: POCL_CUDA0_PARAMETERS.
       .variables_of_known_releases =
           {"POCL_ACCEL*",    "POCL_ALMAIF*",      "POCL_AQL_*",     "POCL_ARGS_*",
            "POCL_BASIC*",    "POCL_BINARY_*",     "POCL_BUILDING",  "POCL_CPU*",
            "POCL_CUDA*",     "POCL_DEBUG_*",      "POCL_DRIVER_*",  "POCL_EXTRA_*",
            "POCL_FAULT_*",   "POCL_FORCE_*",      "POCL_FULL_*",    "POCL_HSA*",
            "POCL_IGNORE_*",  "POCL_KERNELLIB_*",  "POCL_LEVEL0*",   "POCL_LLVM_*",
            "POCL_MAX_*",     "POCL_OFFLINE_*",    "POCL_PATH_*",    "POCL_PLATFORM_*",
            "POCL_PREGION_*", "POCL_PTHREAD*",     "POCL_SIGFPE_*",  "POCL_TCE*",
            "POCL_TTASIM*",   "POCL_VECTORIZER_*", "POCL_WILOOPS_*", "POCL_WORK_GROUP_*"},
       .replayable = {"POCL_WORK_GROUP_METHOD", "POCL_WORK_GROUP_SPECIALIZATION",
                      "POCL_MAX_WORK_GROUP_SIZE", "POCL_FORCE_PARALLEL_OUTER_LOOP",
                      "POCL_FULL_REPLICATION_THRESHOLD", "POCL_WILOOPS_MAX_UNROLL_COUNT",
                      "POCL_CPU_LOCAL_MEM_SIZE", "POCL_SIGFPE_HANDLER"},
       .option_variables = {"POCL_EXTRA_BUILD_FLAGS"},
       // It names a program that rewrites the code.
       .forbidden = {"POCL_BITCODE_FINALIZER"},
       .outputs = {"POCL_TRACING*"},
       .il_translators = {"libLLVMSPIRVLib.so.*"},
       // The second is for a library in a folder such as lib/x86_64-linux-gnu.
       .builtin_folders = {"../share/pocl", "../../share/pocl"},
       .reads_clangs_headers = true,
       // A remote device's version starts with that of the server's device, so it comes first.
       .device_kinds = {{.mark = "HSTR: pocl-remote", .unseen_compiler = "the server's compiler"},
                        {.mark = "HSTR: pocl-proxy", .unseen_compiler = "the driver behind PoCL"},
                        {.mark = "HSTR: pocl-vulkan", .unseen_compiler = "PoCL's clspv"},
                        // NVIDIA's driver decides the version of the PTX.
                        {.mark = "HSTR: CUDA-",
                         .libraries = {"libcuda.so.1"},
                         .builtins = libdevice_places()}},
       .ignores_system_headers = true,
       .ignores_layout = true,
       .defines_device_macros = true,
       .tidies_options = true,
       .null_options_keep_arguments = true,
       .builds_wait_for_launches = true,
       // The first query of a binary compiles every kernel, under a lock of the whole process.
       .slow_export = true,
       .cache_variable = "POCL_CACHE_DIR",
       .cache_switch = "POCL_KERNEL_CACHE",
       .binary_names_folder = true,
       .code_cache = "pocl/kcache",
       .keeps_program_folders = true,
       .needs_kernels = true,
       .one_build_per_program = true,
       .lists_built_binaries_only = {"1.*", "3.*", "4.*"}},
      {.name = "Intel GPU",
       .platform = "Graphics",
       .libraries = {"libigdrcl*", "igdrcl64.dll"},
       // The last stands in for the chip's revision where debug keys are on with no switch, as in
       // a debug build. It shows in no query of older drivers, and not on the PCI bus.
       .variables = {"IGC_*", "OverrideDefaultFP64Settings", "NEO_FP64_EMULATION",
                     "ONEAPI_PVC_SEND_WAR_WA", "OverrideRevision"},
       // The choice of devices.
       .harmless = {"ZE_AFFINITY_MASK", "ZE_ENABLE_PCI_ID_DEVICE_ORDER"},
       .option_variables = {"IGC_ExtraOCLOptions"},
       // The first three turn on hundreds of further variables, with no common prefix. The last
       // takes code from files.
       .forbidden = {"NEOReadDebugKeys", "./igdrcl.config", "./neo.config", "IGC_ShaderOverride"},
       .selectors = {"ZE_*"},
       .compilers = {{"libigc.so.1", "libigc.so.2"}, {"libigdfcl.so.1", "libigdfcl.so.2"}},
       .compiler_dlls = {{"igc*"}, {"igdfcl*"}},
       .configurations = {"./igdrcl.config", "./neo.config",
                          "/tmp/IntelIGC/debugFlags/Options.txt"},
       .registry_keys = {R"(SOFTWARE\Intel\IGFX\IGC)", R"(SOFTWARE\Intel\IGFX\OCL)"},
       // CL_DEVICE_ID_INTEL and CL_DEVICE_IP_VERSION_INTEL.
       .chip_queries = {0x4251, 0x4250},
       .ignores_layout = true,
       .defines_device_macros = true,
       .cache_places = {"$NEO_CACHE_DIR", "$cl_cache_dir", "./cl_cache", "neo_compiler_cache"},
       .objects_forget_non_uniform = true,
       .log_accumulates = true},
      {.name = "Intel CPU",
       .platform = "Intel(R) ",
       .variables = {"CL_CONFIG_*", "OPENCL_PROGRAM_COMPILE_OPTIONS", "DISABLE_INFER_AS", "ICX_S2O",
                     "NO_OVERRIDE_CLANG_VERSION"},
       .replayable = {"CL_CONFIG_CPU_FORCE_*", "CL_CONFIG_CPU_VECTORIZER_MODE",
                      "CL_CONFIG_USE_VECTORIZER", "CL_CONFIG_USE_FAST_RELAXED_MATH",
                      "CL_CONFIG_CPU_RT_LOOP_UNROLL_FACTOR", "CL_CONFIG_CPU_EXPENSIVE_MEM_OPT",
                      "CL_CONFIG_CPU_STREAMING_ALWAYS"},
       .option_variables = {"OPENCL_PROGRAM_COMPILE_OPTIONS"},
       .debug_variables = {"CL_CONFIG_USE_NATIVE_DEBUGGER", "CL_CONFIG_DBG_ENABLE",
                           "CL_CONFIG_USE_VTUNE"},
       // These name files that replace or rewrite the code.
       .forbidden = {"CL_CONFIG_REPLACE_IR_*", "OCLBACKEND_PLUGINS"},
       // The configuration can turn on relaxed maths.
       .companions = {"cl.cfg"},
       .configurations = {"./cl.cfg"},
       .ignores_layout = true,
       .defines_device_macros = true,
       .has_no_cache = true,
       .objects_forget_arguments = true,
       .failure_sticks = true,
       .bad_index_is_bad_value = true},
      {.name = "NVIDIA",
       .platform = "NVIDIA CUDA",
       // None is documented for OpenCL, and many have a number for a name.
       .variables = {"NVCL_*", "NVVM*", "LIBNVVM_*", "CUDA_FORCE_*", "CUDA_DISABLE_JIT",
                     "CUDA_DISABLE_PTX_JIT", "CUDA_PREFER_FAMILY_CONDITIONAL_BINARY", "CUDA_#*",
                     "CUDA_TEST_*", "CUDA_AMODEL_*", "CUDA_DEVICE_MODALITY",
                     "CUDA_GRID_SIZE_COMPAT", "CAN_FINALIZE_DEBUG", "DISABLE_MERCURY_IMAGE_DCI",
                     "FORCE_ENABLE_COOPERATIVE_LAUNCH_PATCH"},
       // The cache, the choice of devices, and when finished code is loaded.
       .harmless = {"CUDA_CACHE_*", "CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER", "CUDA_MODULE_*"},
       // It names a folder of ready machine code.
       .forbidden = {"CUDA_DEVCODE_*"},
       .outputs = {"CUDA_LOG_FILE", "CUDA_COREDUMP_*", "DUMP_KNOBS_TO_FILE"},
       .selectors = {"CUDA_*"},
       // From source to PTX, and from PTX to machine code.
       .compilers = {{"libnvidia-nvvm.so.4"}, {"libnvidia-ptxjitcompiler.so.1"}},
       // Not "nvvm*": the toolkit's, which programs carry, have their version after a "_".
       .compiler_dlls = {{"nvcompiler*", "nvvm64.dll", "nvvm70.dll", "nvptxjitcompiler*"}},
       .builtin_header = "cl_kernel.h",
       .ignores_layout = true,
       .defines_device_macros = true,
       .version_follows_language = true,
       .cache_variable = "CUDA_CACHE_PATH",
       .home_cache = ".nv/ComputeCache",
       .cache_limits = {"CUDA_CACHE_DISABLE", "CUDA_CACHE_MAXSIZE"},
       .takes_machine_code = true,
       .most_workers = 8,
       .names_need_kernels = true,
       .compiles_despite_kernels = true},
      {.name = "AMD",
       .platform = "AMD Accelerated Parallel Processing",
       .variables = {"AMD_OCL_BUILD_OPTIONS*", "AMD_OCL_LINK_OPTIONS*", "GPU_ENABLE_WAVE32_MODE",
                     "GPU_ENABLE_WGP_MODE", "GPU_ENABLE_LC", "GPU_FORCE_OCL20_32BIT", "CL_KHR_FP64",
                     "OPENCL_VERSION", "AMD_GPU_FORCE_SINGLE_FP_DENORM", "PAL_FORCE_ASIC_REVISION",
                     "AMD_COMGR_DRIVER_OPTIONS_APPEND", "AMD_COMGR_USE_EMBEDDED_LIBCXX",
                     "LLVM_PATH", "HSA_DISABLE_IMAGE",
                     // It shows in the log.
                     "AMD_COMGR_EMIT_VERBOSE_LOGS",
                     // The compiler is Clang's own driver, which reads these.
                     "CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "CLANG_NO_DEFAULT_CONFIG",
                     "HIP_DEVICE_LIB_PATH"},
       // The cache, and the choice of devices, whose names hold the chip and its features.
       // Then limits on memory, and places that only HIP's compiler takes files from.
       .harmless = {"AMD_COMGR_CACHE*", "ROCR_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL",
                    "HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES", "HSA_OVERRIDE_GFX_VERSION",
                    "HSA_XNACK", "GPU_MAX_HEAP_SIZE", "GPU_SINGLE_ALLOC_PERCENT", "ROCM_PATH",
                    "HIP_PATH"},
       .replayable = {"GPU_ENABLE_WAVE32_MODE", "GPU_ENABLE_WGP_MODE"},
       .option_variables = {"AMD_OCL_BUILD_OPTIONS*", "AMD_OCL_LINK_OPTIONS*",
                            "AMD_COMGR_DRIVER_OPTIONS_APPEND"},
       .include_variables = {"CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH"},
       // These take the source, the binary or the compiler from files.
       .forbidden = {"OCL_STUB_PROGRAMS", "AMD_OCL_SUBST_OBJFILE", "AMD_OCL_SC_LIB"},
       .outputs = {"AMD_LOG_LEVEL_FILE", "AMD_COMGR_REDIRECT_LOGS", "AMD_COMGR_TIME_STATISTICS",
                   "GPU_DUMP_CODE_OBJECT"},
       .selectors = {"HSA_*", "ROCR_*", "GPU_DEVICE_ORDINAL"},
       // The last is that of the closed driver for older cards.
       .compilers = {{"libamd_comgr.so.3", "libamd_comgr.so.2", "libamd_comgr.so.1",
                      "libamdocl12cl64.so"}},
       .compiler_dlls = {{"amd_comgr*", "amdocl12cl*"}},
       // From ROCm 6.4 these replace the compiler's built-in functions.
       .companions = {"$HIP_DEVICE_LIB_PATH/opencl.bc", "$HIP_DEVICE_LIB_PATH/ocml.bc",
                      "$HIP_DEVICE_LIB_PATH/ockl.bc"},
       // Its precompiled header takes the numbers in its macros from them.
       .reads_clangs_headers = true,
       // Finished code from LLVM is loaded as it is, whatever the options, and the driver takes the
       // second option only with the first. HSAIL may be compiled again if its options differ.
       .device_kinds = {{.mark = ",LC)",
                         .loads_forget_uniform = true,
                         .uniform_options = "-cl-std=CL2.0 -cl-uniform-work-group-size"},
                        {.mark = ",HSAIL)", .loads_forget_uniform = true}},
       .ignores_layout = true,
       .defines_device_macros = true,
       .caches_back_end_only = true,
       .cache_places = {"$AMD_COMGR_CACHE_DIR", "comgr"},
       .names_need_count = true,
       .compile_needs_sole_reference = true,
       .builds_start_afresh = true,
       .objects_forget_options = true},
      {.name = "Rusticl",
       .platform = "rusticl",
       // Its binary is SPIR-V: the variables of Mesa's hardware drivers act after it.
       .variables = {"RUSTICL_FEATURES", "RUSTICL_DEBUG", "RUSTICL_CL_VERSION"},
       // The choice of devices and their type, which are in the key, and the cache.
       .harmless = {"RUSTICL_ENABLE", "RUSTICL_DEVICE_TYPE", "MESA_SHADER_CACHE_*"},
       .outputs = {"MESA_LOG_FILE", "GALLIUM_LOG_FILE", "GALLIUM_TRACE"},
       .selectors = {"RUSTICL_*"},
       .reads_clangs_headers = true,
       .builtin_header = "opencl-c-base.h",
       .ignores_layout = true,
       .defines_device_macros = true,
       .cache_places = {"$MESA_SHADER_CACHE_DIR", "mesa_shader_cache", "mesa_shader_cache_db",
                        "~mesa_shader_cache", "~mesa_shader_cache_db"},
       .loads_objects_as_executables = true},
      // The next two rows are read from the sources, and not traced.
      {.name = "Clover",
       .platform = "Clover",
       .variables = {"CLOVER_*"},
       .option_variables = {"CLOVER_EXTRA_*"}},
      {.name = "clvk",
       .platform = "clvk",
       .variables = {"CLVK_*"},
       .harmless = {"CLVK_LOG*", "CLVK_CACHE_DIR", "CLVK_COMPILER_TEMP_DIR",
                    "CLVK_KEEP_TEMPORARIES"},
       .option_variables = {"CLVK_CLSPV_OPTIONS"},
       .outputs = {"CLVK_LOG*"},
       .selectors = {"VK_*"},
       // Unless it is built into the driver, the compiler is a program of its own.
       .companions = {"$CLVK_CONFIG_FILE", "clspv", "llvm-spirv", "../bin/clspv", "clspv.exe",
                      "llvm-spirv.exe"},
       .programs = {"$CLVK_CLSPV_PATH", "$CLVK_LLVMSPIRV_BIN", "clspv", "llvm-spirv"},
       // It does not expand the "~".
       .configurations = {"./clvk.conf", "/etc/clvk.conf", "/usr/local/etc/clvk.conf",
                          "./~/.config/clvk.conf"},
       // CL_PRINTF_BUFFERSIZE_ARM becomes an option of the compiler.
       .context_properties = {0x40B1}},
      {.name = "Oclgrind",
       .platform = "Oclgrind",
       .variables = {"OCLGRIND_BUILD_OPTIONS", "OCLGRIND_INTERACTIVE", "OCLGRIND_DISABLE_PCH",
                     "OCLGRIND_PCH_DIR"},
       .option_variables = {"OCLGRIND_BUILD_OPTIONS"},
       .outputs = {"OCLGRIND_LOG"},
       .ignores_system_headers = true,
       .always_debug_info = true,
       .has_no_cache = true,
       .garbled_attributes = true},
      {.name = "unknown", .platform = "", .has_unlisted_compilers = true},
  };
}

const std::vector<Quirks>& all_quirks() {
  return base::made_once([] { return make_quirks(); });
}

bool fits(char wanted, char seen) {
  if constexpr (os::kIgnoresCase) {
    wanted = base::lower({&wanted, 1})[0];
    seen = base::lower({&seen, 1})[0];
  }
  if (wanted != '#') return wanted == seen;
  return (seen >= '0' && seen <= '9') || (seen >= 'a' && seen <= 'f');
}

bool fits(std::string_view item, std::string_view name) {
  for (std::size_t i = 0; i < item.size(); ++i) {
    if (item[i] == '*') return true;
    if (i == name.size() || !fits(item[i], name[i])) return false;
  }
  return item.size() == name.size();
}

}  // namespace

const Quirks& quirks_of(std::string_view platform_name, std::string_view library_name) {
  const auto by_library = std::ranges::find_if(
      all_quirks(), [&](const Quirks& row) { return is_listed(row.libraries, library_name); });
  if (by_library != all_quirks().end()) return *by_library;
  return *std::ranges::find_if(
      all_quirks(), [&](const Quirks& row) { return base::contains(platform_name, row.platform); });
}

bool changes_code(const Quirks& quirks, std::string_view variable) {
  return (is_listed(quirks.variables, variable) || is_listed(quirks.forbidden, variable)) &&
         !is_listed(quirks.harmless, variable);
}

bool changes_any_code(std::string_view variable) {
  return std::ranges::any_of(all_quirks(),
                             [&](const Quirks& row) { return changes_code(row, variable); });
}

bool is_harmless(const Quirks& quirks, std::string_view variable) {
  // The loader's and clkiln's own, and where caches, temporary files and the system's tools are.
  return is_listed(quirks.harmless, variable) ||
         is_listed({"OCL_ICD_*", "OPENCL_LAYER*", "OPENCL_VENDOR_PATH", "CLKILN_*", "HOME", "XDG_*",
                    "TMPDIR", "PWD", "PATH", "LD_LIBRARY_PATH"},
                   variable);
}

bool own_cache_is_off(const Quirks& quirks) {
  if (quirks.cache_switch.empty()) return false;
  return !os::get_variable(std::string(quirks.cache_switch)).value_or("1").starts_with('1');
}

void use_private_caches(const base::Path& folder) {
  for (const Quirks& row : all_quirks()) {
    if (row.cache_variable.empty()) continue;
    os::set_variable(std::string(row.cache_variable), (folder / row.name).string());
    if (!row.cache_switch.empty()) os::unset_variable(std::string(row.cache_switch));
    for (const std::string_view name : row.cache_limits) os::unset_variable(std::string(name));
  }
}

bool is_driver_variable(std::string_view name) {
  return std::ranges::any_of(all_quirks(), [&](const Quirks& row) {
    return is_listed(row.variables, name) || is_listed(row.forbidden, name) ||
           is_listed(row.selectors, name);
  });
}

bool may_be_replayed(std::string_view variable, std::string_view value) {
  constexpr std::size_t kLongest = 32;
  const auto is_plain = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  return value.size() <= kLongest && std::ranges::all_of(value, is_plain) &&
         std::ranges::any_of(
             all_quirks(), [&](const Quirks& row) { return is_listed(row.replayable, variable); });
}

bool names_driver_output(std::string_view variable) {
  return std::ranges::any_of(all_quirks(),
                             [&](const Quirks& row) { return is_listed(row.outputs, variable); });
}

bool is_listed(const Quirks::Names& list, std::string_view name) {
  // Every build asks this of every variable, and most differ at once.
  return !name.empty() && std::ranges::any_of(list, [&](std::string_view item) {
    return (os::kIgnoresCase || item.front() == name.front()) && fits(item, name);
  });
}

bool is_compiler_library(std::string_view file_name) {
  const std::string name = base::lower(file_name);
  return std::ranges::any_of(
      std::initializer_list<std::string_view>{"llvm", "clang", "spirv", "comgr", "oclgrind"},
      [&](std::string_view part) { return base::contains(name, part); });
}

bool is_general_library(std::string_view file_name) {
  return is_listed(
      {// The runtimes of C and C++, and of Intel's C++ compiler.
       "ld-*", "ld64.*", "libc.*", "libm.*", "libdl.*", "librt.*", "libpthread.*", "libutil.*",
       "libatomic.*", "libgcc_s.*", "libstdc++.*", "libc++*", "libunwind*", "libimf.*", "libsvml.*",
       "libirng.*", "libintlc.*",
       // What LLVM is linked with for compression, terminals, XML and its other tools.
       "libz.*", "libzstd.*", "libtinfo*", "libncurses*", "libedit.*", "libreadline.*", "libxml2.*",
       "libffi.*", "libz3.*", "libpfm.*"},
      file_name);
}

base::Path own_cache_folder(const Quirks& quirks) {
  if (quirks.cache_variable.empty()) return {};
  const std::string moved = os::get_variable(std::string(quirks.cache_variable)).value_or("");
  if (!moved.empty()) return os::joined(os::working_folder(), moved);
  if (quirks.code_cache.empty()) {
    const base::Path home = os::home_folder();
    return home.empty() ? home : home / quirks.home_cache;
  }
  const base::Path caches = os::user_cache_folder();
  return (caches.empty() ? "/tmp" : caches) / quirks.code_cache;
}

std::optional<std::vector<base::Path>> own_cache_places(const Quirks& quirks) {
  std::vector<base::Path> folders;
  if (quirks.has_no_cache || own_cache_is_off(quirks)) return folders;
  if (!quirks.cache_variable.empty()) folders.push_back(own_cache_folder(quirks));
  for (const std::string_view place : quirks.cache_places) {
    folders.push_back(place.starts_with('$')
                          ? base::Path(os::get_variable(std::string(place.substr(1))).value_or(""))
                      : place.starts_with("./") ? base::Path(place)
                      : place.starts_with('~')  ? os::account_cache_folder() / place.substr(1)
                                                : os::user_cache_folder() / place);
  }
  return folders.empty() ? std::nullopt : std::optional(folders);
}

}  // namespace clkiln::cl
