#include "opencl/scan/header.hpp"

#include <mutex>

#include "base/once.hpp"
#include "os/mutex.hpp"

namespace clkiln::scan {
namespace {

constexpr std::size_t kMostKeptBytes = std::size_t{1} << 20;

/// A scan takes a header out and puts it back, so no two threads share one.
struct KeptHeaders {
  os::Mutex mutex;
  HeaderFiles files;
  std::size_t bytes = 0;
};

KeptHeaders& kept_headers() {
  return base::made_once([] { return KeptHeaders(); });
}

std::size_t bytes_of(const Header& header) {
  return sizeof header + header.content.size();
}

HeaderFiles::node_type take_kept(const os::FileInfo::Id& id) {
  KeptHeaders& kept = kept_headers();
  const std::lock_guard lock(kept.mutex);
  HeaderFiles::node_type file = kept.files.extract(id);
  if (file) kept.bytes -= bytes_of(file.mapped());
  return file;
}

}  // namespace

const Header& add_header(HeaderFiles& files, const os::FileInfo::Id& id, std::string&& content) {
  HeaderFiles::node_type kept = take_kept(id);
  if (kept && kept.mapped().content == content)
    return files.insert(std::move(kept)).position->second;
  return files.try_emplace(id, std::move(content)).first->second;
}

void keep_for_next_scan(HeaderFiles& files) noexcept {
  if (files.empty()) return;
  KeptHeaders& kept = kept_headers();
  std::size_t bytes = 0;
  for (const auto& [id, header] : files) bytes += bytes_of(header);
  HeaderFiles dropped;  // Dies outside the lock.
  const std::lock_guard lock(kept.mutex);
  if (kept.bytes + bytes > kMostKeptBytes) {
    dropped.swap(kept.files);
    kept.bytes = 0;
  }
  for (auto next = files.begin(); next != files.end();) {
    const auto file = next++;
    const std::size_t more = bytes_of(file->second);
    if (kept.bytes + more > kMostKeptBytes || kept.files.contains(file->first)) continue;
    kept.bytes += more;
    kept.files.insert(files.extract(file));
  }
}

}  // namespace clkiln::scan
