// The cache, as the commands that look at it or tidy it open it. None of them creates it.
#pragma once

#include "core/store/disk.hpp"
#include "settings/settings.hpp"

namespace clkiln::cli {

/// Throws for a folder that exists and cannot be used. One that does not exist yet is empty.
inline store::Disk cache_to_read(const settings::Settings& settings) {
  store::Folder folder(settings.dir, false);
  if (!folder.readable() && folder.problem()) throw base::Error(*folder.problem());
  return {std::move(folder), settings.max_size};
}

/// The same, and throws for one that can only be read.
inline store::Disk cache_to_change(const settings::Settings& settings) {
  store::Folder folder(settings.dir, false);
  if (folder.problem()) throw base::Error(*folder.problem());
  return {std::move(folder), settings.max_size};
}

}  // namespace clkiln::cli
