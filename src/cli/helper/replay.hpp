// From an order to an entry, in a worker.
#pragma once

#include <map>
#include <string>

#include "cl/identity.hpp"
#include "cl/program.hpp"
#include "engine/orders.hpp"
#include "engine/remote_client.hpp"
#include "engine/tiers.hpp"

namespace clkiln::cli {

/// Loads the drivers at the first order, and keeps a context for each device that it has used.
class Replayer {
 public:
  Replayer(const base::Settings& settings, std::string scratch);

  /// Changes the working folder.
  engine::Report carry_out(const engine::Order& order);

 private:
  struct Device {
    cl_device_id id = nullptr;
    cl::Identity identity;
    cl::Context context;
  };
  class Replay;

  const Device& device_with(const base::Digest& fingerprint);

  engine::Tiers tiers_;
  engine::RemoteClient remotes_{tiers_};
  std::string scratch_;
  std::map<base::Digest, Device> devices_;
};

}  // namespace clkiln::cli
