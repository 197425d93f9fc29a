// A folder that others share: NFS, Lustre, or a layer of an image. It needs no locks.
#include "base/path.hpp"
#include "base/text.hpp"
#include "core/remote/transport/backend.hpp"
#include "os/file.hpp"

namespace clkiln::remote {
namespace {

class FolderBackend final : public Backend {
 public:
  explicit FolderBackend(const Address& address)
      : root_(address.location), read_only_(address.read_only) {}

  std::optional<std::string> get(const std::string& name, Allowance& allowance) override {
    const os::File file = os::File::open(path_of(name), os::File::Access::kRead);
    if (!file) return std::nullopt;
    const os::FileInfo info = file.info();
    if (info.type != os::FileInfo::Type::kFile) {
      throw Failure(Failure::Kind::kRefused, base::concat(path_of(name), " is no file"));
    }
    if (info.size > kMaxObjectSize) throw Failure::oversized();
    std::string bytes;
    for (std::size_t offset = 0; offset < info.size; offset += kPiece) {
      bytes += file.read_at(offset, std::min<std::size_t>(kPiece, info.size - offset));
      allowance.progress(bytes.size());
      if (allowance.spent()) throw Failure::timeout();
    }
    // For prune. Not at every hit, which would be a write from each node of a job.
    if (!read_only_ && base::age_of(info.modified) > std::chrono::hours(1)) file.touch();
    return bytes;
  }

  void put(const std::string& name, std::string_view bytes, Allowance& allowance) override try {
    os::NewFile file(path_of(name));
    for (std::size_t offset = 0; offset < bytes.size(); offset += kPiece) {
      file.write(bytes.substr(offset, kPiece));
      allowance.progress(offset + kPiece);
      if (allowance.spent()) throw Failure::timeout();
    }
    file.commit();
  } catch (const os::Error& error) {
    const std::error_code code = error.code();
    if (code != std::errc::permission_denied && code != std::errc::read_only_file_system) throw;
    throw Failure(Failure::Kind::kDenied, error.cause(),
                  "let this host write to it, or add ?read-only");
  }

 private:
  static constexpr std::size_t kPiece = 1 << 20;

  [[nodiscard]] base::Path path_of(const std::string& name) const {
    return root_ / name.substr(0, 2) / name;
  }

  base::Path root_;
  bool read_only_;
};

}  // namespace

std::unique_ptr<Backend> make_folder_backend(const Address& address) {
  return std::make_unique<FolderBackend>(address);
}

}  // namespace clkiln::remote
