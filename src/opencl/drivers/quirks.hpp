// All that differs between drivers, as data. No other file tests for a vendor.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "base/path.hpp"

namespace clkiln::cl {

/// In the lists of variables, a final "*" stands for any text, and "#" for a hex digit in lower
/// case.
struct Quirks {
  using Names = std::vector<std::string_view>;

  /// Those of a driver's devices that have a compiler of their own.
  struct DeviceKind {
    /// The device's version, or its driver's, contains this.
    std::string_view mark;
    /// Names a compiler that no key can describe, so that every build is bypassed.
    std::string_view unseen_compiler;
    /// Libraries that have a say in its code. Each must be found.
    Names libraries;
    /// Where a file of built-in functions may be, written as `companions` are. One must exist.
    Names builtins;
    /// A compile notes in memory that a kernel's work-groups must be uniform, and a load does not.
    /// The code assumes it all the same. See scan/forgotten_options.hpp.
    bool loads_forget_uniform = false;
    /// Options that make a load note it, and change no code. With none, such builds are bypassed.
    std::string_view uniform_options;
  };

  std::string_view name;
  /// A driver gets this row if its platform's name contains this.
  std::string_view platform;
  /// Or, whatever that name, if its library is one of these: some drivers can be renamed.
  Names libraries;

  /// Variables that change compiled code, but for those that are known to be `harmless`.
  Names variables;
  Names harmless;
  /// Where the platform's version contains one of these, only the listed `variables` are keyed. The
  /// list is taken from the sources of those releases.
  Names known_releases;
  Names variables_of_known_releases;
  /// Those of `variables` that a recording may set for a worker. They hold a number or one of a few
  /// words: none names a program or a file, or changes what a device says of itself.
  Names replayable;
  /// Those of `variables` that hold compiler options.
  Names option_variables;
  /// Those of `variables` that list further folders of headers.
  Names include_variables;
  /// Those of `variables` that may turn on debug information, which holds the headers' paths.
  Names debug_variables;
  /// Variables and `configurations` under which no key can be trusted.
  Names forbidden;
  /// Variables that have the driver write a file of the user's. The helper's drivers get none.
  Names outputs;
  /// Further variables that the helper needs, to see the same devices.
  Names selectors;

  /// Compilers that the driver opens by name. Each must be found, under one of its names.
  std::vector<Names> compilers;
  /// The same for a driver that is a DLL. All the DLLs in its own folder count besides.
  std::vector<Names> compiler_dlls;
  /// Libraries in the driver's folder that it has IL translated with, in another process.
  Names il_translators;
  /// Files that the driver uses if they exist. A relative path starts in its folder, and "$NAME" in
  /// front stands for a variable's value.
  Names companions;
  /// Programs that it may start through a shell, which looks on PATH. "$NAME" is as above.
  Names programs;
  /// Folders with the driver's built-in libraries, and its headers in "include", relative to its
  /// own.
  Names builtin_folders;
  /// Every program includes the OpenCL headers that are installed with Clang's library.
  bool reads_clangs_headers = false;
  /// Files that set variables. A relative one is in the working folder.
  Names configurations;
  /// Keys of Windows' registry whose values act as variables do.
  Names registry_keys;
  /// Every program includes this, and a file of its name on the include path comes first.
  std::string_view builtin_header;
  /// One device name covers several chips, and these queries of a number tell them apart.
  std::vector<unsigned> chip_queries;
  /// The properties of a context that reach the code.
  std::vector<unsigned> context_properties;
  /// The first that matches counts.
  std::vector<DeviceKind> device_kinds;
  /// Nobody has listed its compilers, so each library that it links against or names may be one.
  bool has_unlisted_compilers = false;
  /// The driver is known not to look for headers in the system's folders, as plain Clang does.
  bool ignores_system_headers = false;
  /// The code holds the headers' paths whatever the options are.
  bool always_debug_info = false;

  /// Comments and spacing reach its code and its binary only where they reach any of Clang's. The
  /// tests check that.
  bool ignores_layout = false;
  /// It defines __OPENCL_VERSION__ and its like as the specification says. The tests check that.
  bool defines_device_macros = false;
  /// But that macro follows -cl-std.
  bool version_follows_language = false;
  /// It repeats a build's options with single spaces, and not as they were given.
  bool tidies_options = false;

  /// The driver is known to compile every time, so a miss needs no salt: see salt.hpp.
  bool has_no_cache = false;
  /// Its cache serves only the steps after the source is compiled, by their input's content. So it
  /// overlooks no input, and a salt would not get past it.
  bool caches_back_end_only = false;
  /// Null options give argument info, and any others only with -cl-kernel-arg-info.
  bool null_options_keep_arguments = false;
  /// A build waits while launches are compiled, and then compiles on its caller's thread. So only
  /// that thread's time is its own.
  bool builds_wait_for_launches = false;
  /// Asking for an executable's binary is slow, so the helper does it.
  bool slow_export = false;
  /// The variable that moves the driver's own cache, and the switch that turns it on.
  std::string_view cache_variable;
  std::string_view cache_switch;
  /// A binary names the folder of that cache that it is unpacked into. With the cache off, the
  /// folder goes when any process releases a program made from that binary.
  bool binary_names_folder = false;
  /// That cache's usual place among the user's caches, if the driver cannot run code without it.
  std::string_view code_cache;
  /// Or else its usual place in the user's home.
  std::string_view home_cache;
  /// For a driver with no `cache_variable`, all the places where its cache may be: "$NAME" for a
  /// variable's value, "./" for the working folder, "~" for among the caches in the account's
  /// home, or else among the user's caches.
  Names cache_places;
  /// That cache has a folder for each program: see program_folder.hpp.
  bool keeps_program_folders = false;
  /// Further variables that keep code out of that cache.
  Names cache_limits;
  /// Loading a binary finishes the compile, and the driver also takes the outcome as a binary.
  bool takes_machine_code = false;
  /// Contexts are made one at a time across the machine, so more workers than this are slower.
  unsigned most_workers = ~0U;

  /// The driver aborts on the binary of an executable that has no kernels.
  bool needs_kernels = false;
  /// The driver crashes when asked for the kernel names of an executable that has none.
  bool names_need_kernels = false;
  /// It crashes when asked for the kernel names of a program whose kernels it will not count.
  bool names_need_count = false;
  /// A compile is refused while the program has more than one reference.
  bool compile_needs_sole_reference = false;
  /// A build or compile first empties the program, even if it has kernels. The program then has
  /// only the devices of that call, which may be any of the context's.
  bool builds_start_afresh = false;
  /// A program that has kernels cannot be built again, but it can be compiled.
  bool compiles_despite_kernels = false;
  /// Kernel attributes are not text, and differ from one query to the next.
  bool garbled_attributes = false;
  /// A build undoes those for the program's other devices, and its status holds for all of them.
  bool one_build_per_program = false;
  /// Driver versions that list the binaries of a program's last build only, in that build's order.
  Names lists_built_binaries_only;
  /// An object's binary lacks argument info, and so does whatever is linked from it.
  bool objects_forget_arguments = false;
  /// It makes kernels of whatever it loads. If one calls a function of another object, that fails,
  /// and no link takes the program. An object recovers once it is built as a library; a library
  /// does not.
  bool loads_objects_as_executables = false;
  /// A link makes its code by the options of its first input, and no binary holds those.
  bool objects_forget_options = false;
  /// Permission for non-uniform work-groups is in no binary, and only a build's options restore it.
  bool objects_forget_non_uniform = false;
  /// A build adds its log to those of the program's earlier builds.
  bool log_accumulates = false;
  /// Once a program has failed to build, it fails whatever the options.
  bool failure_sticks = false;
  /// clGetKernelArgInfo gives CL_INVALID_VALUE, not CL_INVALID_ARG_INDEX, past the last argument.
  bool bad_index_is_bad_value = false;
};

/// A row with no quirks for an unknown driver.
const Quirks& quirks_of(std::string_view platform_name, std::string_view library_name = "");

/// Whether the variable is in the key, or a cause for a bypass.
bool changes_code(const Quirks& quirks, std::string_view variable);
/// The same for any known driver.
bool changes_any_code(std::string_view variable);
/// Whether it is known not to change the driver's code.
bool is_harmless(const Quirks& quirks, std::string_view variable);

/// Whether the environment has turned the driver's own cache off.
bool own_cache_is_off(const Quirks& quirks);

/// Gives each driver that this process has not loaded yet a cache below `folder`, with the name of
/// its row, and turns that on.
void use_private_caches(const base::Path& folder);

/// Whether any known driver reads this variable.
bool is_driver_variable(std::string_view name);

/// Whether any known driver has it as `replayable`, and the value is one short word or number.
bool may_be_replayed(std::string_view variable, std::string_view value);

/// Whether any known driver has it among its `outputs`.
bool names_driver_output(std::string_view variable);

/// Whether `name` is in a list of variables. No item may be empty, or start with `*` or `#`.
bool is_listed(const Quirks::Names& list, std::string_view name);

/// Whether a library that a driver links against is part of its compiler.
bool is_compiler_library(std::string_view file_name);
/// Whether a library that a compiler links against has no say in the code, and so may differ
/// between machines that share entries.
bool is_general_library(std::string_view file_name);

/// Where the environment has the driver keep its own cache. Empty if that is not known.
base::Path own_cache_folder(const Quirks& quirks);
/// All the folders where it may be: none if the driver has no cache, and nothing if that is not
/// known.
std::optional<std::vector<base::Path>> own_cache_places(const Quirks& quirks);

}  // namespace clkiln::cl
