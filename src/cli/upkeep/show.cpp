#include "base/text.hpp"
#include "cli/cache_folder.hpp"
#include "cli/commands.hpp"
#include "cli/layout.hpp"
#include "cli/upkeep/entries.hpp"
#include "settings/values.hpp"

namespace clkiln::cli {
namespace {

store::Stored entry_starting_with(const store::Disk& disk, const std::string& start) {
  if (start.empty() || start.find_first_not_of("0123456789abcdef") != std::string::npos) {
    throw UsageError(base::concat("\"", start, "\" is not a key; clkiln list prints them"));
  }
  std::vector<store::Stored> found = stored_entries(disk);
  std::erase_if(found,
                [&](const auto& each) { return !base::to_hex(each.key).starts_with(start); });
  if (found.size() == 1) return found.front();
  throw base::Error(found.empty()
                        ? base::concat("no entry has the key ", start, "; clkiln list prints them")
                        : base::concat(std::to_string(found.size()), " keys start with ", start,
                                       "; give more digits"));
}

Json details_json(const store::Stored& stored, const DescribedEntry& entry) {
  Json json = entry_json(stored, entry);
  json["compiled_here"] = entry.provenance == store::Provenance::kOwn;
  json["binary_bytes"] = entry.binary.size();
  json["machine_code_bytes"] = machine_code_of(entry).size();
  json["added_launch_code_bytes"] = entry.supplement ? entry.supplement->launch_code.size() : 0;
  json["log"] = entry.log;
  Json& fields = json["fields"] = Json::array();
  for (const key::Field& field : entry.key.fields) {
    fields.push_back({{"name", field.name},
                      {"label", field.label},
                      {"value", field.text},
                      {"digest", base::to_hex(field.digest)}});
  }
  return json;
}

std::string details_text(const store::Stored& stored, const DescribedEntry& entry) {
  std::string code = "a binary of " + rounded_size(entry.binary.size());
  if (!machine_code_of(entry).empty()) {
    code += " and machine code of " + rounded_size(machine_code_of(entry).size());
  }
  if (entry.supplement && !entry.supplement->launch_code.empty()) {
    code += " and added launch code of " + rounded_size(entry.supplement->launch_code.size());
  }
  std::string text = columns({
      {"Key", base::to_hex(stored.key)},
      {"Device", entry.device_name},
      {"Kernels", entry.kernels.empty() ? "none" : base::join(entry.kernels, ", ")},
      {"Size", base::concat(rounded_size(stored.size), " on disk, for ", code)},
      {"Compiled",
       base::concat(ago(entry.created),
                    entry.provenance == store::Provenance::kOwn ? "" : " on another machine",
                    ", in ", settings::rounded_duration(entry.compile_time))},
      {"Last used", ago(stored.last_used)},
  });

  std::vector<Row> fields;
  for (const key::Field& field : entry.key.fields) {
    const std::string label = field.label.empty() ? "" : field.label + ": ";
    const bool is_shown_by_digest =
        field.text.empty() && field.name != "namespace" && field.name != "options";
    fields.push_back(
        {"  " + field.name,
         label + (is_shown_by_digest ? short_key(field.digest) : shortened(field.text, 100))});
  }
  text += "\nThe key covers\n" + columns(fields);

  if (!base::trim(entry.log).empty()) text += "\nBuild log\n";
  for (const std::string_view line : base::split(base::trim(entry.log), "\r\n")) {
    text += base::concat("  ", base::printable(line), "\n");
  }
  return text;
}

int show_entry(const Invocation& invocation) {
  const store::Disk disk = cache_to_read(invocation.settings.values);
  const store::Stored stored =
      entry_starting_with(disk, base::lower(base::trim(invocation.operands.front())));
  const std::string name = "entry " + short_key(stored.key);
  const auto [entry, problem, is_damaged] = find_and_describe(disk, stored.key);
  if (is_damaged) throw base::Error(base::concat(name, ": ", problem), "run clkiln verify");
  if (!entry) throw base::Error(problem.empty() ? name + " has just been removed" : problem);
  if (invocation.has("--json")) {
    print_json(details_json(stored, *entry));
  } else {
    print(details_text(stored, *entry));
  }
  return kSuccess;
}

}  // namespace

Command show_command() {
  return {.name = "show",
          .summary = "Describe one entry",
          .description =
              "Prints its kernels, device, size, compile time and build log, and all "
              "that its key covers. KEY comes from list or explain; its first digits "
              "are enough.",
          .examples = {"clkiln show 3fa9c2"},
          .operands = {.name = "KEY", .least = 1, .most = 1},
          .options = {json_option()},
          .run = show_entry,
          .is_local = true};
}

}  // namespace clkiln::cli
