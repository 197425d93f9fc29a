// Launch code as a supplement holds it, and adding what a program's folder has gained.
#pragma once

#include <functional>

#include "core/store/entry.hpp"
#include "core/store/store.hpp"
#include "opencl/drivers/pocl/program_folder.hpp"
#include "opencl/scan/recipe.hpp"

namespace clkiln::pocl {

base::Packed pack_launch_code(const LaunchCode& code);
/// Throws base::FormatError.
LaunchCode unpack_launch_code(const base::Packed& packed);
/// What the entry has gained. Throws base::FormatError.
LaunchCode launch_code_of(const store::Entry& entry);

inline constexpr std::size_t kMostLaunchFiles = 256;
/// Whether a supplement that holds this takes no more. Every hit unpacks all of it.
bool is_full(const LaunchCode& code);

/// What its task carries. docs/dev/formats.md gives the layout.
struct PendingLaunchCode {
  base::Path folder;   ///< The program's, in the driver's cache. Empty if it is not known.
  base::Digest key{};  ///< The entry's.
  std::optional<std::string> options;
  scan::FloatModes float_modes;
  bool may_be_in_vain = false;            ///< Nobody has seen anything new there.
  std::optional<base::Digest> recording;  ///< The id of one that is to keep the names.
};

std::string encode_launch_code_task(const PendingLaunchCode& pending);
/// Throws base::FormatError.
PendingLaunchCode decode_launch_code_task(std::string_view payload);

/// With the run, the owner, the times and the setup of `task`. Each run and each folder may hold
/// other launch code, so each has a task of its own.
store::Task as_launch_task(store::Task task, const PendingLaunchCode& pending);

/// Those of `names` that the entry lacks and has room for. None if it is not PoCL's. Throws
/// base::FormatError.
std::set<std::string> lacking_launch_code(const store::Entry& entry,
                                          const std::set<std::string>& names);

/// Gives whether the entry has gained any of it.
bool add_launch_code(store::Store& store, const store::Entry& entry, const LaunchCode& more);

/// Adds the launch code of `folder` that the entry lacks. Of what was not seen being compiled it
/// takes only the names, for `compile`. Gives whether it added any.
bool add_launch_code(store::Store& store, const store::Entry& entry, const base::Path& folder,
                     const std::function<LaunchCode(const std::set<std::string>&)>& compile);

}  // namespace clkiln::pocl
