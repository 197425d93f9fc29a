// A folder that others share: NFS, Lustre, or a layer of an image. It needs no locks.
#include "base/file.hpp"
#include "base/path.hpp"
#include "base/shared_file.hpp"
#include "base/text.hpp"
#include "remote/backend.hpp"

namespace clkiln::remote {
namespace {

class FolderBackend final : public Backend {
 public:
  explicit FolderBackend(std::string root) : root_(std::move(root)) {}

  std::optional<std::string> get(const std::string& name, Allowance& allowance) override {
    const base::File file = base::File::open(path_of(name), base::File::Access::kRead);
    if (!file) return std::nullopt;
    const base::FileInfo info = file.info();
    if (info.type != base::FileInfo::Type::kFile) {
      throw Failure(Failure::Kind::kRefused, path_of(name) + " is no file");
    }
    if (info.size > kMaxObjectSize) throw Failure::oversized();
    std::string bytes;
    for (std::size_t offset = 0; offset < info.size; offset += kPiece) {
      bytes += file.read_at(offset, std::min<std::size_t>(kPiece, info.size - offset));
      allowance.progress(bytes.size());
      if (allowance.spent()) throw Failure::timeout();
    }
    return bytes;
  }

  void put(const std::string& name, std::string_view bytes, Allowance& allowance) override {
    base::SharedFile file(path_of(name));
    for (std::size_t offset = 0; offset < bytes.size(); offset += kPiece) {
      file.write(bytes.substr(offset, kPiece));
      allowance.progress(offset + kPiece);
      if (allowance.spent()) throw Failure::timeout();
    }
    file.commit();
  }

 private:
  static constexpr std::size_t kPiece = 1 << 20;

  [[nodiscard]] std::string path_of(const std::string& name) const {
    return base::join_path(root_, base::concat(name.substr(0, 2), "/", name));
  }

  std::string root_;
};

}  // namespace

std::unique_ptr<Backend> make_folder_backend(const Address& address) {
  return std::make_unique<FolderBackend>(address.location);
}

}  // namespace clkiln::remote
