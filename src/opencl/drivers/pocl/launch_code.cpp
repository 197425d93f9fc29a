#include "opencl/drivers/pocl/launch_code.hpp"

#include "base/error.hpp"
#include "core/engine/engine.hpp"
#include "opencl/drivers/pocl/folder_binary.hpp"
#include "opencl/drivers/pocl/seen_files.hpp"

namespace clkiln::pocl {

base::Packed pack_launch_code(const LaunchCode& code) {
  base::Writer writer;
  for (const auto& [name, content] : code) writer.text(name).text(content);
  return base::Packed(writer.bytes());
}

LaunchCode unpack_launch_code(const base::Packed& packed) {
  const std::string bytes = packed.unpack();
  LaunchCode code;
  for (base::Reader reader(bytes); !reader.at_end();) {
    const std::string name(reader.text());
    if (!is_launch_code_name(name))
      throw base::FormatError("it holds a file that is not launch code");
    code[name] = reader.text();
  }
  return code;
}

bool is_full(const LaunchCode& code) {
  constexpr std::size_t kMostBytes = std::size_t{16} << 20;
  std::size_t bytes = 0;
  for (const auto& [name, content] : code) bytes += content.size();
  return code.size() >= kMostLaunchFiles || bytes >= kMostBytes;
}

LaunchCode launch_code_of(const store::Entry& entry) {
  return entry.supplement ? unpack_launch_code(entry.supplement->launch_code) : LaunchCode();
}

std::string encode_launch_code_task(const PendingLaunchCode& pending) {
  base::Writer writer;
  writer.text(pending.folder.string()).digest(pending.key).optional_text(pending.options);
  scan::write_float_modes(writer, pending.float_modes);
  writer.number(pending.may_be_in_vain ? 1 : 0);
  if (pending.recording) writer.digest(*pending.recording);
  return writer.take();
}

PendingLaunchCode decode_launch_code_task(std::string_view payload) {
  base::Reader reader(payload);
  return {reader.text(),          reader.digest(),
          reader.optional_text(), scan::read_float_modes(reader),
          reader.number() != 0,   reader.at_end() ? std::nullopt : std::optional(reader.digest())};
}

store::Task as_launch_task(store::Task task, const PendingLaunchCode& pending) {
  task.payload = encode_launch_code_task(pending);
  task.entry = pending.key;
  task.id = {store::TaskKind::kLaunchCode, base::digest_of(task.payload + task.run)};
  return task;
}

std::set<std::string> lacking_launch_code(const store::Entry& entry,
                                          const std::set<std::string>& names) {
  std::set<std::string> lacking;
  if (names.empty()) return lacking;
  const std::string binary = entry.binary.unpack();
  const std::optional<FolderBinary> opened = FolderBinary::open(binary);
  const LaunchCode gained = launch_code_of(entry);
  if (!opened || is_full(gained)) return lacking;
  const std::set<std::string> in_entry = opened->names();
  for (const std::string& name : names) {
    if (is_launch_code_name(name) && !in_entry.contains(name) && !gained.contains(name) &&
        gained.size() + lacking.size() < kMostLaunchFiles)
      lacking.insert(name);
  }
  return lacking;
}

bool add_launch_code(store::Store& store, const store::Entry& entry, const LaunchCode& more) {
  return !more.empty() && engine::add_to_entry(store, entry, [&](store::Supplement& supplement) {
    LaunchCode code = unpack_launch_code(supplement.launch_code);
    const std::size_t before = code.size();
    for (const auto& file : more) {
      if (!is_full(code)) code.insert(file);
    }
    supplement.launch_code = pack_launch_code(code);
    return code.size() > before;
  });
}

bool add_launch_code(store::Store& store, const store::Entry& entry, const base::Path& folder,
                     const std::function<LaunchCode(const std::set<std::string>&)>& compile) {
  const std::set<std::string> lacking = lacking_launch_code(entry, list_launch_code(folder));
  if (lacking.empty()) return false;
  const std::string binary = entry.binary.unpack();
  const FolderBinary opened = FolderBinary::open(binary).value();
  const SeenFiles seen(store.cache.disk(), entry.key.digest, folder);
  LaunchCode more;
  std::set<std::string> unseen;
  for (const std::string& name : lacking) {
    if (std::string content = seen.launch_code(name, opened.bitcode()); content.empty()) {
      unseen.insert(name);
    } else {
      more[name] = std::move(content);
    }
  }
  if (!unseen.empty()) more.merge(compile(unseen));
  return add_launch_code(store, entry, more);
}

}  // namespace clkiln::pocl
