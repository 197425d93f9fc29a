#include "cli/upkeep/entries.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "cli/layout.hpp"
#include "nvrtc/entry.hpp"
#include "opencl/build/entry.hpp"

namespace clkiln::cli {

std::vector<store::Stored> stored_entries(const store::Disk& disk) {
  if (!disk.folder().readable()) return {};
  std::vector<store::Stored> entries = disk.list();
  std::erase_if(entries,
                [](const store::Stored& each) { return each.item != store::Item::kEntry; });
  std::ranges::sort(entries, std::greater(), &store::Stored::last_used);
  return entries;
}

DescribedEntry describe_entry(const store::Entry& entry) {
  if (nvrtc::is_nvrtc_entry(entry)) {
    const nvrtc::Facts facts = nvrtc::decode_facts(entry.facts);
    return {entry, facts.kernels, log_in_words(facts)};
  }
  const opencl::Entry own = opencl::with_facts(entry);
  return {entry, kernel_names(own), own.log.text()};
}

DescriptionOrProblem find_and_describe(const store::Disk& disk, const base::Digest& key) {
  const store::EntryOrProblem found = disk.find_entry(key);
  DescriptionOrProblem result{std::nullopt, found.problem, found.is_damaged};
  const auto damage = base::error_from<base::FormatError>([&] {
    if (found.entry) result.entry = describe_entry(*found.entry);
  });
  return damage ? DescriptionOrProblem{std::nullopt, damage->what(), true} : result;
}

std::vector<explain::History::PastBuild> builds_in_entries(const store::Disk& disk) {
  constexpr std::size_t kMostEntries = 2000;
  constexpr std::uint64_t kMostBytes = std::uint64_t{256} << 20;
  std::vector<explain::History::PastBuild> builds;
  std::uint64_t bytes = 0;
  for (const store::Stored& stored : stored_entries(disk)) {
    bytes += stored.size;
    if (builds.size() == kMostEntries || bytes > kMostBytes) break;
    if (const auto entry = find_and_describe(disk, stored.key).entry)
      builds.push_back({entry->key, entry->created, nullptr, base::join(entry->kernels, ";")});
  }
  return builds;
}

Json entry_json(const store::Stored& stored, const DescribedEntry& entry) {
  return {{"key", base::to_hex(stored.key)},
          {"kind", name_of(entry.kind)},
          {"device", entry.device_name},
          {"kernels", entry.kernels},
          {"bytes", stored.size},
          {"compile_seconds", in_seconds(entry.compile_time)},
          {"created", base::timestamp(entry.created)},
          {"last_used", base::timestamp(stored.last_used)}};
}

std::string short_key(const base::Digest& key) {
  return base::to_hex(key).substr(0, 12);
}

}  // namespace clkiln::cli
