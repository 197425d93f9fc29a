#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "core/remote/keys.hpp"
#include "os/file.hpp"

namespace clkiln::cli {
namespace {

int generate_keys(const Invocation& invocation) {
  const std::string& secret_path = invocation.operands.front();
  if (!base::Path(secret_path).has_filename()) {
    throw UsageError("give the name of a file for the secret key");
  }
  const std::string public_path = secret_path + ".pub";
  for (const std::string& path : {secret_path, public_path}) {
    if (os::file_info(path)) {
      throw base::Error(path + " exists, and a key is never replaced", "choose another name");
    }
  }

  const remote::SigningKey key = remote::SigningKey::generate();
  os::NewFile public_file(public_path, os::Readers::kAll);
  public_file.write(key.public_text());
  const os::File secret_file = os::create_with_folders(secret_path, os::File::Access::kCreate);
  os::TreeRemoval unless_finished(secret_path);
  secret_file.write(key.secret_text());
  public_file.commit();
  unless_finished.keep();
  print(base::concat("Wrote ", base::printable(secret_path), " for signing_key, and ",
                     base::printable(public_path), " for trusted_keys.\n"));
  return kSuccess;
}

}  // namespace

Command keygen_command() {
  return {.name = "keygen",
          .summary = "Make a key pair for signing entries",
          .description =
              "Writes the secret key to FILE, for the hosts that upload or export, and the public "
              "key to FILE.pub, for every host that reads. Whoever has the secret key can make "
              "those hosts run any code.",
          .examples = {"clkiln keygen fleet.key"},
          .operands = {"FILE", 1, 1},
          .run = generate_keys};
}

}  // namespace clkiln::cli
