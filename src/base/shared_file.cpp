#include "base/shared_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/digest.hpp"
#include "base/path.hpp"
#include "base/system_error.hpp"

namespace clkiln::base {
namespace {

void make_shared_folders(const std::string& path) {
  if (file_info(path)) return;
  if (const std::string parent = parent_of(path); parent != path) make_shared_folders(parent);
  if (mkdir(path.c_str(), ACCESSPERMS) != 0 && errno != EEXIST) fail("create", path);
}

}  // namespace

SharedFile::SharedFile(std::string path)
    : path_(std::move(path)), temporary_(join_path(parent_of(path_), unique_id() + ".tmp")) {
  if (const auto present = file_info(path_); present && present->type != FileInfo::Type::kFile) {
    fail("replace", path_ + ", which is no file", EINVAL);
  }
  make_shared_folders(parent_of(path_));
  file_ = File(open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, DEFFILEMODE));
  if (!file_) fail("create", path_);
}

SharedFile::~SharedFile() {
  if (!temporary_.empty()) remove_file(temporary_);
}

void SharedFile::write(std::string_view bytes) const {
  try {
    file_.write(bytes);
  } catch (const std::system_error& error) {
    fail("write", path_, error.code().value());
  }
}

void SharedFile::commit() {
  // A network file system reports a failed write only now.
  if (close(file_.release()) != 0 && errno != EINTR) fail("write", path_);
  rename_file(temporary_, path_);
  temporary_.clear();
}

}  // namespace clkiln::base
