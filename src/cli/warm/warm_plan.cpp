#include "cli/warm/warm_plan.hpp"

#include <algorithm>
#include <set>
#include <tuple>

#include "base/text.hpp"
#include "cli/layout.hpp"
#include "core/key/bypass.hpp"
#include "opencl/build/builder.hpp"
#include "opencl/build/recording.hpp"
#include "opencl/scan/limits.hpp"
#include "os/file.hpp"

namespace clkiln::cli {
namespace {

constexpr std::size_t kLongestItemName = 60;

bool is_chosen(cl_device_id device, const cl::Identity& identity, std::string_view choice) {
  const std::string word = base::lower(base::trim(choice));
  const std::map<std::string_view, cl_device_type> types = {
      {"cpu", CL_DEVICE_TYPE_CPU},
      {"gpu", CL_DEVICE_TYPE_GPU},
      {"accelerator", CL_DEVICE_TYPE_ACCELERATOR}};
  if (const auto type = types.find(word); type != types.end()) {
    const auto get_info = cl::open_loader().clGetDeviceInfo;
    return (cl::value<cl_device_type>(get_info, device, CL_DEVICE_TYPE) & type->second) != 0;
  }
  return base::contains(base::lower(identity.device_name), word) ||
         base::contains(base::lower(identity.platform_name), word);
}

service::Reply skipped_for(const key::Bypass& bypass) {
  return {.status = Status::kSkipped,
          .reason = base::concat(text_of(bypass.reason()).cause, ": ", bypass.what(), "; ",
                                 text_of(bypass.reason()).advice)};
}

/// Adds an item like `model` for each device. Its `make_request` leaves the device out.
void add_items(store::Store& store, const std::vector<cl::Identity>& devices,
               const scan::Recipe& recipe, WarmItem model, std::vector<WarmItem>& items) {
  model.is_link = recipe.kind == key::Kind::kLink;
  model.size = recipe.text.size();
  const auto make_request = std::exchange(model.make_request, nullptr);
  for (const cl::Identity& device : devices) {
    WarmItem& item = items.emplace_back(model);
    item.device_name = device.device_name;
    item.most_workers = device.quirks->most_workers;
    try {
      item.reply.status = Status::kCached;
      if (store.cache.find(scan::key_of(recipe, device).digest).entry) continue;
      item.make_request = [make_request, fingerprint = scan::fingerprint_of(device)] {
        opencl::CompileRequest request = make_request();
        request.device = fingerprint;
        return request;
      };
    } catch (const key::Bypass& bypass) {
      item.reply = skipped_for(bypass);
    }
  }
}

opencl::Recording read_recording(const store::Disk& disk, const base::Digest& id) {
  const auto bytes = disk.read(store::Item::kRecording, id, store::Disk::Use::kYes);
  if (!bytes) throw base::Error("the recording has left the cache", "is max_size too small?");
  return opencl::decode_recording(*bytes, id);
}

std::string short_id(const base::Digest& id) {
  constexpr std::size_t kDigits = 12;
  return "recording " + base::to_hex(id).substr(0, kDigits);
}

std::string name_of_recording(const opencl::Recording& recording, const base::Digest& id) {
  const std::string_view kind = recording.recipe.kind == key::Kind::kBuild ? "a program"
                                : scan::makes_executable(recording.recipe) ? "a link"
                                                                           : "an input of a link";
  return base::concat(recording.name.empty() ? kind : shortened(recording.name, kLongestItemName),
                      " (", recording.application, ", ", short_id(id), ")");
}

scan::Recipe recipe_in_file(const std::string& file) {
  std::optional<std::string> text = os::read_file(file, scan::kMaxSourceSize);
  if (!text) throw base::Error(file + " does not exist");
  if (text->empty()) throw base::Error(file + " is empty");
  const bool is_spirv = text->starts_with("\x03\x02\x23\x07");
  return {.is_il = is_spirv, .text = *std::move(text)};
}

}  // namespace

std::vector<cl::Identity> choose_devices(const std::vector<std::string>& choices) {
  const cl::Dispatch& cl = cl::open_loader();
  std::vector<cl::Identity> chosen;
  std::set<base::Digest> models;
  std::set<std::string> unmatched(choices.begin(), choices.end());
  std::vector<std::string> present;
  for (cl_device_id device : cl::all_devices(cl)) {
    cl::Identity identity = cl::identify(cl, device);
    present.push_back(base::concat(identity.device_name, " (", identity.platform_name, ")"));
    bool wanted = choices.empty();
    for (const std::string& choice : choices) {
      if (!is_chosen(device, identity, choice)) continue;
      wanted = true;
      unmatched.erase(choice);
    }
    if (wanted && models.insert(scan::fingerprint_of(identity)).second) {
      chosen.push_back(std::move(identity));
    }
  }
  if (present.empty()) throw base::Error("there is no OpenCL device", "run clkiln doctor");
  if (unmatched.empty()) return chosen;
  throw base::Error(base::concat("--device: \"", *unmatched.begin(),
                                 "\" is none of the devices: ", base::join(present, ", ")));
}

std::vector<WarmItem> plan_recordings(store::Store& store,
                                      const std::vector<cl::Identity>& devices) {
  std::vector<WarmItem> items;
  const store::Disk& disk = store.cache.disk();
  for (const store::Stored& stored : disk.list()) {
    if (stored.item != store::Item::kRecording) continue;
    const base::Digest id = stored.key;
    const auto make_request = [&disk, id] {
      opencl::Recording recording = read_recording(disk, id);
      return opencl::CompileRequest{opencl::Origin::kRecording, std::move(recording.recipe),
                                    std::move(recording.symlinks)};
    };
    const auto skip = [&](std::string reason) {
      items.push_back({.name = short_id(id), .reply = {Status::kSkipped, std::move(reason)}});
    };
    try {
      const opencl::Recording recording = read_recording(disk, id);
      add_items(store, devices, recording.recipe,
                {.name = name_of_recording(recording, id),
                 .make_request = make_request,
                 .recorded_time = recording.compile_time},
                items);
    } catch (const base::FormatError& damage) {
      disk.remove(store::Item::kRecording, id);
      skip(base::concat("it is damaged, and was removed: ", damage.what(), "; record it again"));
    } catch (const base::Error& error) {
      skip(error.what());
    }
  }
  return items;
}

std::vector<WarmItem> plan_files(store::Store& store, const std::vector<cl::Identity>& devices,
                                 const std::vector<std::string>& files,
                                 const std::vector<std::optional<std::string>>& options) {
  std::vector<WarmItem> items;
  for (const std::string& file : files) {
    scan::Recipe plain = recipe_in_file(file);
    for (const std::optional<std::string>& variant : options) {
      plain.options = variant;
      const std::string name =
          options.size() == 1 ? file : base::concat(file, " with \"", variant.value_or(""), "\"");
      const auto recipe =
          std::make_shared<scan::Recipe>(opencl::with_build_options(plain, store.settings));
      try {
        scan::resolve(*recipe, store.settings);
      } catch (const key::Bypass& bypass) {
        items.push_back({.name = name, .reply = skipped_for(bypass)});
        continue;
      }
      const auto make_request = [recipe] {
        return opencl::CompileRequest{opencl::Origin::kFile, *recipe};
      };
      add_items(store, devices, *recipe,
                {.name = name, .make_request = make_request, .file_recipe = recipe}, items);
    }
  }
  return items;
}

void put_in_order(std::vector<WarmItem>& items) {
  std::ranges::stable_sort(items, std::greater(), [](const WarmItem& item) {
    return std::tuple(!item.is_link, item.recorded_time, item.size);
  });
}

}  // namespace clkiln::cli
