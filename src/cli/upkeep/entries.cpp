#include "cli/upkeep/entries.hpp"

#include <algorithm>

#include "cli/layout.hpp"

namespace clkiln::cli {

std::vector<store::Stored> stored_entries(const store::Disk& disk) {
  if (!disk.folder().readable()) return {};
  std::vector<store::Stored> entries = disk.list();
  std::erase_if(entries,
                [](const store::Stored& each) { return each.item != store::Item::kEntry; });
  std::ranges::sort(entries, std::greater(), &store::Stored::last_used);
  return entries;
}

Json entry_json(const store::Stored& stored, const opencl::Entry& entry) {
  return {{"key", base::to_hex(stored.key)},
          {"kind", name_of(entry.kind)},
          {"device", entry.device_name},
          {"kernels", kernel_names(entry)},
          {"bytes", stored.size},
          {"compile_seconds", in_seconds(entry.compile_time)},
          {"created", base::timestamp(entry.created)},
          {"last_used", base::timestamp(stored.last_used)}};
}

std::string short_key(const base::Digest& key) {
  return base::to_hex(key).substr(0, 12);
}

}  // namespace clkiln::cli
