#include "remote/checkup.hpp"

#include "base/file.hpp"
#include "base/text.hpp"
#include "base/values.hpp"
#include "remote/fleet.hpp"

namespace clkiln::remote {
namespace {

constexpr const char* kNoTrustProblem =
    "remote is not used, because nothing says whose entries to trust; set trusted_keys to the "
    "writers' .pub file, or turn on trust_remote";

/// Messages give the way out after their last "; ".
Finding fault_in(std::string topic, const std::string& message, std::string other_fix) {
  auto [cause, fix] = base::split_advice(message, std::move(other_fix));
  return {std::move(topic), std::move(cause), std::move(fix)};
}

void check_keys(const base::Settings& settings, const Trust& trust,
                std::vector<Finding>& findings) {
  constexpr std::uint32_t kAnyoneReads = 0004;
  for (const std::string& problem : trust.problems()) {
    findings.push_back(fault_in("keys", problem, "make the file readable"));
  }
  if (!settings.remote.empty() && !trust.reads()) {
    findings.push_back(fault_in("keys", kNoTrustProblem, ""));
  }
  const auto secret = trust.signs() ? base::file_info(settings.signing_key) : std::nullopt;
  if (secret && (secret->permissions & kAnyoneReads) != 0) {
    findings.push_back({"keys", "anybody can read " + settings.signing_key, "run chmod 600 on it"});
  }
  if (!findings.empty() || !trust.reads()) return;
  const char* sends = trust.uploads() ? "uploads unsigned entries" : "uploads nothing";
  findings.push_back(
      {"keys",
       base::concat("this host ", trust.signs() ? "signs what it compiles" : sends, ", and uses ",
                    settings.trust_remote ? "anybody's entries" : "signed entries only")});
}

std::string fix_for(const Failure& failure, const Address& address, bool writing) {
  if (failure.kind() == Failure::Kind::kTimeout) {
    return "check the server and the network, or allow longer with ?timeout=5s";
  }
  if (writing) return "let this host write to it, or add ?read-only";
  if (failure.kind() == Failure::Kind::kDenied) {
    return address.protocol == Protocol::kS3
               ? "check the AWS_* credentials, which need s3:GetObject and s3:ListBucket"
               : "correct the credentials in remote";
  }
  if (base::contains(failure.what(), "certificate")) {
    return "check the host's name, or name its authority's file with ?ca=/PATH";
  }
  return "check the URL, and that the server runs";
}

Finding check_remote(Remote& remote, bool uploads) {
  const base::Digest name{};  // No key has this digest.
  const std::string probe = "clkiln doctor wrote this, and it may be deleted.\n";
  const Address& address = remote.address();
  bool writing = false;
  try {
    const base::Stopwatch watch;
    remote.get(name);
    const std::string text =
        base::concat(address.name, " answers in ", base::rounded_duration(watch.elapsed()));
    if (!uploads || address.read_only) {
      const bool missing =
          address.protocol == Protocol::kFolder && !base::file_info(address.location);
      if (missing)
        return {"remote", address.name + " does not exist", "mount it, or correct the path"};
      return {"remote", text};
    }
    writing = true;
    remote.put(name, probe);
    if (remote.get(name) == probe) return {"remote", text + ", and takes uploads"};
    return {"remote", address.name + " does not give back what it was sent",
            "make the server store what it is sent, or add ?read-only"};
  } catch (const Failure& failure) {
    return {"remote", failure.what(), fix_for(failure, address, writing)};
  }
}

}  // namespace

std::vector<Finding> check_remotes(const base::Settings& settings, const store::Folder& folder) {
  std::vector<Finding> findings;
  const Trust trust(settings);
  check_keys(settings, trust, findings);
  Addresses addresses = parse_addresses(settings.remote, base::current_environment());
  for (const std::string& problem : addresses.problems) {
    findings.push_back(fault_in("remote", problem, "correct the URL"));
  }
  for (Address& address : addresses.usable) {
    Remote remote(std::move(address), folder, Remote::Rest::kIgnore);
    findings.push_back(
        check_remote(remote, trust.uploads() && settings.mode != base::Mode::kReadOnly));
  }
  return findings;
}

std::vector<std::string> setting_problems(const base::Settings& settings) {
  if (settings.remote.empty() || settings.mode == base::Mode::kOff) return {};
  const Fleet fleet(settings, store::Folder("", false), Remote::Rest::kIgnore);
  if (fleet.problems.empty() && !fleet.trust.reads()) return {kNoTrustProblem};
  return fleet.problems;
}

}  // namespace clkiln::remote
