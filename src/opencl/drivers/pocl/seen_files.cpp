#include "opencl/drivers/pocl/seen_files.hpp"

#include "base/bytes.hpp"
#include "opencl/drivers/pocl/launch_time.hpp"
#include "os/file.hpp"

namespace clkiln::pocl {

SeenFiles::SeenFiles(const store::Disk& disk, const base::Digest& key, base::Path folder)
    : disk_(disk),
      key_(key),
      folder_(std::move(folder)),
      bitcode_(os::read_if_readable(folder_ / kBitcodeFile, store::kMaxEntrySize)),
      bitcode_checksum_(base::checksum(bitcode_)) {
  constexpr std::size_t kMostNotes = 4096;  // Past that, they start afresh.
  const std::string notes = os::read_if_readable(disk_.path_of(store::Item::kSeenFiles, key_));
  const std::size_t count = notes.size() / sizeof(std::uint64_t);
  base::Reader reader(notes);
  for (std::size_t i = 0; i < count && count <= kMostNotes; ++i) noted_.insert(reader.number());
}

void SeenFiles::note_bitcode() {
  if (!bitcode_.empty() && noted_.insert(bitcode_checksum_).second) write();
}

void SeenFiles::note_launch_code(const std::set<std::string>& names, base::Time since) {
  const std::size_t before = noted_.size();
  for (const std::string& name : names) {
    const base::Path path = folder_ / name;
    const std::optional<std::string> content = os::read_file(path, kLargestLaunchCode);
    const auto file = os::file_info(path);
    const auto its_folder = os::file_info(path.parent_path());
    // The driver moves a library into place once it is whole, so any later write is another's.
    if (content && file && its_folder && file->modified >= since &&
        file->modified <= its_folder->modified) {
      noted_.insert(checksum_of(name, *content));
    }
  }
  if (noted_.size() > before) write();
}

std::optional<std::string> SeenFiles::bitcode() const {
  return noted_.contains(bitcode_checksum_) ? std::optional(bitcode_) : std::nullopt;
}

std::string SeenFiles::launch_code(const std::string& name, std::string_view stored_bitcode) const {
  if (bitcode_.empty() || (!noted_.contains(bitcode_checksum_) && bitcode_ != stored_bitcode))
    return {};
  std::string content = os::read_file(folder_ / name, kLargestLaunchCode).value_or("");
  return noted_.contains(checksum_of(name, content))
             ? with_launch_time(std::move(content), folder_ / name)
             : "";
}

std::uint64_t SeenFiles::checksum_of(const std::string& name, std::string_view content) const {
  return base::checksum(
      base::Writer().number(bitcode_checksum_).text(name).number(base::checksum(content)).bytes());
}

void SeenFiles::write() const {
  base::Writer writer;
  for (const std::uint64_t checksum : noted_) writer.number(checksum);
  disk_.write(store::Item::kSeenFiles, key_, writer.bytes());
}

}  // namespace clkiln::pocl
