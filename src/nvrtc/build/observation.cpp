#include "nvrtc/build/observation.hpp"

#include "base/text.hpp"
#include "core/key/bypass.hpp"

namespace clkiln::nvrtc {
namespace {

constexpr std::size_t kMostPaths = 1'000'000;
constexpr std::size_t kMostBytes = std::size_t{1} << 30;

}  // namespace

void Observation::attempt(base::Action step) noexcept {
  const std::lock_guard lock(mutex_);
  try {
    if (!failure_) step();
  } catch (const std::exception&) {
    failure_ = std::current_exception();
  }
}

void Observation::add(const std::string& path, std::optional<os::FileInfo::Id> id) {
  const auto [first, is_new] = ids_.emplace(path, id);
  if (first->second != id) throw TouchedInput(path);
  if (!is_new) return;
  std::optional<Header> header = id ? read_header(path) : std::nullopt;
  // It must be the very file that NVRTC is about to read, or the folder that it will pass over.
  const auto there = header ? header->info : id ? os::file_info(path) : std::nullopt;
  if (id && (!there || there->id != *id)) throw TouchedInput(path);
  bytes_ += header ? header->text.size() : 0;
  if (paths_.size() == kMostPaths || bytes_ > kMostBytes)
    throw key::Bypass(key::Reason::kTooLarge, "over a million paths, or over 1 GiB of headers");
  paths_.push_back({path, std::move(header)});
}

void Observation::opened(const char* path, std::optional<os::FileInfo::Id> id) noexcept {
  attempt([&] { add(path, id); });
}

void Observation::failed_to_open(const char* path) noexcept {
  attempt([&] {
    throw key::Bypass(key::Reason::kUnreadableInclude, base::concat(path, " cannot be opened"));
  });
}

void Observation::found(const char* path, os::FileInfo::Id id, bool is_regular) noexcept {
  attempt([&] {
    if (!is_regular)
      throw key::Bypass(key::Reason::kUnreadableInclude,
                        base::concat(path, " is not a regular file"));
    paths_by_file_[id].insert(path);
  });
}

void Observation::used(const char* activity, const char* path) noexcept {
  attempt([&] {
    throw key::Bypass(key::Reason::kFileOption,
                      base::concat("NVRTC was seen ", activity, " ", path));
  });
}

void Observation::read_variable() noexcept {
  attempt([&] { has_read_variable_ = true; });
}

std::vector<TriedPath> Observation::finish() {
  const std::lock_guard lock(mutex_);
  if (failure_) std::rethrow_exception(failure_);
  // Every compile reads some, so this library has had another one do the work.
  if (!has_read_variable_)
    throw key::Bypass(key::Reason::kUnknownDriver, "what this NVRTC reads cannot be observed");
  // NVRTC does not open a path that leads to a file which it knows and need not read again. A file
  // with one path, which it has not opened, is only named like the program or an embedded header.
  for (const auto& [id, paths] : paths_by_file_) {
    for (const std::string& path : paths) {
      if (paths.size() > 1 || ids_.contains(path)) add(path, id);
    }
  }
  for (const auto& [path, header] : paths_) {
    if (!header) continue;
    const os::File file = os::File::open(path, os::File::Access::kRead);
    if (!file || !is_untouched(header->info, file.info())) throw TouchedInput(path);
  }
  return std::move(paths_);
}

}  // namespace clkiln::nvrtc
