// What `clkiln warm` has to do: each recipe on each device, but for what is cached.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/service/client/protocol.hpp"
#include "core/store/store.hpp"
#include "opencl/build/compile_request.hpp"
#include "opencl/cl/identity.hpp"

namespace clkiln::cli {

using Status = service::Reply::Status;

/// One recipe on one device.
struct WarmItem {
  std::string name;
  std::string device_name;
  /// Makes the request when its turn comes, so that recordings need not all be in memory. Empty if
  /// the reply is known without a worker.
  std::function<opencl::CompileRequest()> make_request;
  service::Reply reply;
  scan::RecipePtr file_recipe;  ///< Null for a recording.

  unsigned most_workers = ~0U;  ///< That suit its driver.
  bool is_link = false;
  base::Duration recorded_time{};
  std::size_t size = 0;  ///< Of its source, which stands in for a time that is not known.
};

/// The devices present that any of `choices` names, or all if there is none. Of twins, one. Throws
/// if that leaves a choice, or the whole, with no device.
std::vector<cl::Identity> choose_devices(const std::vector<std::string>& choices);

std::vector<WarmItem> plan_recordings(store::Store& store,
                                      const std::vector<cl::Identity>& devices);

/// Each file with each of `options`. Throws for a file that cannot be read.
std::vector<WarmItem> plan_files(store::Store& store, const std::vector<cl::Identity>& devices,
                                 const std::vector<std::string>& files,
                                 const std::vector<std::optional<std::string>>& options);

/// Longest first, so that no worker is left with a long one at the end. Links come after
/// their inputs.
void put_in_order(std::vector<WarmItem>& items);

}  // namespace clkiln::cli
