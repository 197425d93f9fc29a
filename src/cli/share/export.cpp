#include "base/path.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/json.hpp"
#include "cli/share/outgoing.hpp"
#include "core/remote/bundle.hpp"

namespace clkiln::cli {
namespace {

int export_bundle(const Invocation& invocation) {
  const std::string& path = invocation.operands.front();
  if (path.empty() || path == "-") throw UsageError("a bundle is a file", "give its name");
  const remote::Trust trust(invocation.settings.values);
  refuse_problems(trust.problems());

  remote::BundleWriter bundle(os::real_path(path));
  std::uint64_t entries = 0;
  std::uint64_t recordings = 0;
  bool all_signed = true;
  const std::uint64_t left_out = for_each_outgoing(invocation, trust, [&](const Outgoing& item) {
    for (const remote::Parcel& parcel : item.parcels) {
      bundle.add(parcel);
      if (parcel.kind == remote::Parcel::Kind::kEntry) ++entries;
      if (parcel.kind == remote::Parcel::Kind::kRecording) ++recordings;
      all_signed = all_signed && !parcel.signature.empty();
    }
  });
  const std::uint64_t bytes = bundle.finish();

  if (!all_signed && !trust.uploads()) {
    say("the bundle is not signed, so import will need trust_remote; to sign it, set signing_key");
  }
  if (invocation.has("--json")) {
    print_json({{"entries", entries},
                {"recordings", recordings},
                {"left_out", left_out},
                {"bytes", bytes}});
  } else {
    const std::string also =
        recordings == 0 ? "" : " and " + counted(recordings, "recording", "recordings");
    print(base::concat("Exported ", counted(entries, "entry", "entries"), also, ", ",
                       rounded_size(bytes), ".\n"));
  }
  return kSuccess;
}

}  // namespace

Command export_command() {
  return {.name = "export",
          .summary = "Write the cache's entries to a signed bundle",
          .description =
              "For a CI cache, an image, or a machine with no network. Pending captures are "
              "finished first. What this host compiled is signed with signing_key; what came from "
              "elsewhere keeps the signature that it came with.",
          .examples = {"clkiln export --signing-key ci.key kernels.bundle",
                       "clkiln export --since 2h kernels.bundle"},
          .operands = {"FILE", 1, 1},
          .options = {since_option(),
                      {"--recordings", "", "Add the recordings, which hold source code"},
                      json_option()},
          .run = export_bundle};
}

}  // namespace clkiln::cli
