#include "cli/doctor/checkup.hpp"

#include "base/text.hpp"
#include "core/remote/fleet.hpp"
#include "os/file.hpp"
#include "settings/values.hpp"

namespace clkiln::cli {
namespace {

std::string fix_for(const remote::Failure& failure, const remote::Address& address, bool writing) {
  if (failure.kind() == remote::Failure::Kind::kTimeout) {
    return "check the server and the network, or add ?timeout=5s to the URL";
  }
  if (writing) return "let this host write to it, or add ?read-only to the URL";
  if (failure.kind() == remote::Failure::Kind::kDenied) {
    if (!address.credential_process.empty()) return "check what its credential_process prints";
    return address.protocol == remote::Protocol::kS3
               ? "check the AWS_* credentials, which need s3:GetObject and s3:ListBucket"
               : "correct the credentials in remote";
  }
  return "check the URL, and that the server runs";
}

Check check_remote(remote::Remote& remote, bool uploads) {
  const base::Digest name{};  // No key has this digest.
  const std::string probe = "clkiln doctor wrote this, and it may be deleted.\n";
  const remote::Address& address = remote.address();
  bool writing = false;
  try {
    const base::Stopwatch watch;
    remote.get(name);
    const std::string text =
        base::concat(address.name, " answers in ", settings::rounded_duration(watch.elapsed()));
    if (!uploads || address.read_only) {
      const bool missing =
          address.protocol == remote::Protocol::kFolder && !os::file_info(address.location);
      if (missing)
        return fault("remote", address.name + " does not exist", "mount it, or correct the path");
      return passed("remote", text);
    }
    writing = true;
    remote.put(name, probe);
    if (remote.get(name) == probe) return passed("remote", text + ", and takes uploads");
    return fault("remote", address.name + " does not give back what it was sent",
                 "make the server store what it is sent, or add ?read-only to the URL");
  } catch (const remote::Failure& failure) {
    return fault_from("remote", failure, fix_for(failure, address, writing));
  }
}

}  // namespace

Checks check_remotes(const settings::Settings& settings, const store::Folder& folder) {
  Checks checks;
  const remote::Trust trust(settings);
  remote::Addresses addresses = remote::parse_addresses(settings.remote, os::current_environment());
  for (const base::Error& problem : addresses.problems) {
    checks.push_back(fault_from("remote", problem, "correct the URL"));
  }
  for (remote::Address& address : addresses.usable) {
    remote::Remote remote(std::move(address), folder, remote::Remote::Backoff::kIgnore);
    checks.push_back(
        check_remote(remote, trust.uploads() && settings.mode != settings::Mode::kReadOnly));
  }
  return checks;
}

}  // namespace clkiln::cli
