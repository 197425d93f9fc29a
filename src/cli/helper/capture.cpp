#include "cli/helper/capture.hpp"

#include <algorithm>

#include "base/file.hpp"
#include "base/library.hpp"
#include "base/path.hpp"
#include "base/text.hpp"
#include "engine/capture.hpp"
#include "engine/compile.hpp"
#include "engine/helper.hpp"
#include "engine/stage.hpp"
#include "key/bypass.hpp"
#include "key/includes.hpp"

namespace clkiln::cli {
namespace {

// The check's scratch folder holds these two.
constexpr const char* kCheckInput = "/input";
constexpr const char* kCheckDriverCache = "/driver";
/// The check's exit status if the driver would not take the binary.
constexpr int kCheckRefused = 3;

/// As a temporary one may have. The driver would make it again, and nobody would remove it.
bool own_cache_has_gone(const cl::Quirks& quirks) {
  const std::string folder = base::get_variable(std::string(quirks.cache_variable)).value_or("");
  return !folder.empty() && !base::file_info(folder);
}

cl::Built rebuild(const cl::Dispatch& cl, cl_context context, cl_device_id device,
                  const engine::PendingCapture& pending, const key::Recipe& recipe) {
  std::vector<cl::Program> owners;
  std::vector<cl_program> inputs;
  for (const std::string& binary : pending.input_binaries) {
    cl::Built input = cl::create_from_binaries(cl, context, {&device, 1}, {&binary, 1});
    cl::check("loading an input of the link", input.status);
    inputs.push_back(owners.emplace_back(std::move(input.program)).get());
  }
  return engine::compile(cl, context, {&device, 1}, recipe, inputs);
}

/// From the application's own headers while they last, since the driver's cache knows the program
/// by their paths, and otherwise from the task's copy of them.
std::string rebuilt_binary(const cl::Dispatch& cl, cl_device_id device,
                           const engine::PendingCapture& pending, const store::Folder& folder) {
  const cl::Context context = cl::create_context(cl, device);
  const auto binary_of = [&](const cl::Built& built) {
    cl::check("building the program again", built.status);
    return cl::binary_of(cl, built.program.get(), device);
  };
  if (key::includes_unchanged(pending.recipe)) {
    const cl::Built built = rebuild(cl, context.get(), device, pending, pending.recipe);
    if (key::includes_unchanged(pending.recipe)) return binary_of(built);
  }
  try {
    const engine::Stage stage(pending.recipe,
                              {.origin = engine::Origin::kRecording, .links = pending.links},
                              driver_scratch_parent(folder));
    const cl::Built built = rebuild(cl, context.get(), device, pending, stage.recipe());
    stage.confirm();
    return binary_of(built);
  } catch (const engine::Unwarmable& cause) {
    throw std::runtime_error(
        base::concat("a header changed or went before the capture, and ", cause.what()));
  }
}

/// Throws for one that the driver would fail to load at a launch.
void load_libraries_below(const std::string& folder) {
  for (const std::string& name : base::list_folder(folder)) {
    const std::string path = base::join_path(folder, name);
    if (!name.ends_with(".so")) {
      load_libraries_below(path);
    } else if (!base::is_whole_elf(path)) {
      throw std::runtime_error(path + " is damaged");
    } else {
      const base::Library loaded(path);
    }
  }
}

}  // namespace

bool capture_task(engine::Tiers& tiers, const store::Task& task) {
  const bool recache = tiers.settings().mode == base::Mode::kRecache;
  if (!recache && tiers.disk().contains(store::Item::kEntry, task.id.key)) return true;
  engine::PendingCapture pending = engine::decode_capture(task.payload, task.id.key);
  const key::Recipe& recipe = pending.recipe;
  if (base::file_info(recipe.working_folder)) base::set_working_folder(recipe.working_folder);

  const cl::Quirks& quirks = cl::quirks_of(pending.platform_name);
  std::optional<base::ScratchFolder> private_cache;
  if (recache || cl::own_cache_is_off(quirks) || own_cache_has_gone(quirks)) {
    private_cache.emplace(driver_scratch_parent(tiers.folder()));
    cl::use_private_cache(quirks, private_cache->path());
  }

  const cl::Dispatch& cl = cl::open_loader();
  cl_device_id device = device_with_key(cl, recipe, task.id.key);
  if (device == nullptr) {
    const bool is_foreign = task.owner.place != base::this_process().place;
    if (!is_foreign)
      throw std::runtime_error("the device or its driver changed before the capture");
    tiers.record_error("the capture is for a device that is not here", task.id.key);
    return false;
  }
  pending.entry.binary = base::Packed(rebuilt_binary(cl, device, pending, tiers.folder()));
  check_captured_code(tiers, quirks, recipe, pending.entry);
  tiers.keep(std::make_shared<const store::Entry>(std::move(pending.entry)));
  return true;
}

cl_device_id device_with_key(const cl::Dispatch& cl, const key::Recipe& recipe,
                             const base::Digest& key) {
  for (cl_device_id device : cl::all_devices(cl)) {
    try {
      if (key::key_of(recipe, cl::identify(cl, device)).digest == key) return device;
    } catch (const std::runtime_error&) {
      continue;  // A device that has no key is not the one.
    }
  }
  return nullptr;
}

std::string driver_scratch_parent(const store::Folder& folder) {
  constexpr std::size_t kLongestPath = 400;  // PoCL's paths hold 1024 bytes, with two digests.
  const auto suits = [](const std::string& path) {
    return path.starts_with('/') && path.size() < kLongestPath &&
           path.find_first_of(" \t\n\"'\\$`;&|<>()*?") == std::string::npos &&
           base::can_hold_code(path) && base::can_write(path);
  };
  if (suits(folder.root())) return folder.scratch();
  for (const std::string& path : {base::temporary_folder(), std::string("/tmp")}) {
    if (suits(path)) return path;
  }
  return folder.scratch();
}

void check_captured_code(engine::Tiers& tiers, const cl::Quirks& quirks, const key::Recipe& recipe,
                         const store::Entry& entry) {
  const base::ScratchFolder scratch(driver_scratch_parent(tiers.folder()));
  base::Writer input;
  input.digest(entry.key.digest).text(engine::encode_capture({"", recipe, {}, entry}));
  base::write_file(scratch.path() + kCheckInput, input.bytes());

  base::Launch launch =
      engine::helper_launch(base::program_path(), tiers.settings(), {"check", scratch.path()});
  launch.environment[std::string(quirks.cache_variable)] = scratch.path() + kCheckDriverCache;
  launch.environment.erase(std::string(quirks.cache_switch));
  const base::Exit exit = base::Child(launch).wait();
  if (exit.succeeded()) return;
  if (exit.code == kCheckRefused) {
    tiers.refuse(entry.key.digest);
    throw std::runtime_error("the driver refuses the binary that it has just made");
  }
  throw std::runtime_error(
      "the captured code does not load, so the driver's own cache may hold a damaged file; empty "
      "that cache, or run once with mode recache");
}

int check_code_in(const std::string& scratch) {
  const std::string input =
      base::read_file(scratch + kCheckInput, store::Queue::kMaxTaskSize).value_or("");
  base::Reader reader(input);
  const base::Digest key = reader.digest();
  engine::PendingCapture captured = engine::decode_capture(reader.text(), key);
  const store::EntryPtr entry = std::make_shared<const store::Entry>(std::move(captured.entry));

  const cl::Dispatch& cl = cl::open_loader();
  cl_device_id device = device_with_key(cl, captured.recipe, key);
  if (device == nullptr) throw std::runtime_error("the device has gone");
  const cl::Context context = cl::create_context(cl, device);
  const cl::Built built = engine::load(cl, context.get(), {&device, 1}, {&entry, 1},
                                       captured.recipe, engine::Code::kBinary);
  if (built.status != CL_SUCCESS) return kCheckRefused;
  load_libraries_below(scratch + kCheckDriverCache);
  return 0;
}

}  // namespace clkiln::cli
