#include <algorithm>

#include "base/text.hpp"
#include "cli/warm/warm_plan.hpp"
#include "core/key/bypass.hpp"
#include "opencl/build/builder.hpp"
#include "opencl/build/compile_request.hpp"
#include "opencl/build/recording.hpp"
#include "opencl/build/setup.hpp"
#include "opencl/build/stored_entry.hpp"
#include "opencl/drivers/pocl/launch_code.hpp"
#include "opencl/scan/key.hpp"
#include "opencl/scan/limits.hpp"
#include "os/file.hpp"

namespace clkiln::cli {
namespace {

using MakeRequest = std::function<opencl::CompileRequest()>;

service::Reply bypassed(const key::Bypass& bypass) {
  return {.status = Status::kSkipped,
          .reason = base::concat(text_of(bypass.reason()).cause, ": ", bypass.what(), "; ",
                                 text_of(bypass.reason()).advice)};
}

/// `make_request` leaves the device out.
void plan_for_device(store::Store& store, const cl::Identity& device,
                     const opencl::Recording& recording, const MakeRequest& make_request,
                     WarmItem& item) try {
  os::Environment replayed;
  for (const auto& [name, variable] : recording.variables) {
    if (!cl::changes_code(*device.quirks, name) || !cl::is_keyed(device, name)) continue;
    if (variable.value && cl::is_listed(device.quirks->replayable, name) &&
        cl::may_be_replayed(name, *variable.value)) {
      replayed[name] = item.setup.variables[name] = *variable.value;
    } else if (const auto skipped = skipped_for(name, variable)) {
      item.reply = *skipped;
      return;
    }
  }
  const cl::Identity seen = cl::with_variables(device, replayed);
  const store::EntryPtr entry = opencl::find_entry(store, scan::key_of(recording.recipe, seen));
  item.reply.status = Status::kCached;
  if (entry && pocl::lacking_launch_code(*entry, recording.launches).empty()) return;
  item.make_job = [make_request, fingerprint = scan::fingerprint_of(seen)] {
    opencl::CompileRequest request = make_request();
    request.device = fingerprint;
    return to_job(request);
  };
} catch (const key::Bypass& bypass) {
  item.reply = bypassed(bypass);
}

/// CLBlast asks for OpenCL C 1.2 on a device with Intel's subgroups, which PoCL gained after 3.1,
/// and else for 1.1. Gives those options if the recipe is CLBlast's and has the others.
std::optional<std::string> options_of_clblast(const scan::Recipe& recipe,
                                              const cl::Identity& device) {
  const auto extensions = std::ranges::find(device.facts, "extensions", &cl::Identity::Fact::name);
  const bool is_later =
      std::ranges::count(base::split(extensions->value, " "), "cl_intel_subgroups") > 0;
  std::string options = recipe.options.value_or("");
  const std::size_t at = options.find(is_later ? "-cl-std=CL1.1" : "-cl-std=CL1.2");
  if (at == std::string::npos || !std::string_view(recipe.text).starts_with("#define PRECISION "))
    return std::nullopt;
  const std::string wanted = is_later ? "-cl-std=CL1.2" : "-cl-std=CL1.1";
  return options.replace(at, wanted.size(), wanted);
}

scan::Recipe with_options(scan::Recipe recipe, const std::string& options) {
  recipe.options = options;
  scan::choose_what_is_keyed(recipe);
  return recipe;
}

/// An item like `model` for each device.
void add_items(store::Store& store, std::span<const cl::Identity> devices,
               const opencl::Recording& recording, WarmItem model, const MakeRequest& make_request,
               WarmItems& items) {
  model.setup = opencl::setup_for(store.settings);
  model.is_link = recording.recipe.kind == key::Kind::kLink;
  model.size = recording.recipe.text.size();
  for (const cl::Identity& device : devices) {
    model.device_name = device.device_name;
    model.most_workers = device.quirks->most_workers;
    plan_for_device(store, device, recording, make_request, items.emplace_back(model));
    // Both, since early releases of CLBlast ask for 1.1 everywhere.
    const auto options =
        model.file_recipe ? std::nullopt : options_of_clblast(recording.recipe, device);
    if (!options) continue;
    opencl::Recording variant = recording;
    variant.recipe = with_options(recording.recipe, *options);
    const auto make_variant = [make_request, text = *options] {
      opencl::CompileRequest request = make_request();
      request.recipe = with_options(std::move(request.recipe), text);
      return request;
    };
    plan_for_device(store, device, variant, make_variant, items.emplace_back(model));
  }
}

void add_file(store::Store& store, const cl::Identity& device, const scan::Recipe& plain,
              const std::string& name, WarmItems& items) try {
  const auto recipe =
      std::make_shared<scan::Recipe>(opencl::with_build_options(plain, store.settings));
  scan::add_driver(*recipe, device);
  scan::resolve(*recipe, store.settings);
  const auto make_request = [recipe] {
    return opencl::CompileRequest{opencl::Origin::kFile, *recipe};
  };
  add_items(store, {&device, 1}, {*recipe}, {.name = name, .file_recipe = recipe}, make_request,
            items);
} catch (const key::Bypass& bypass) {
  items.push_back({.name = name, .device_name = device.device_name, .reply = bypassed(bypass)});
}

scan::Recipe recipe_in_file(const std::string& file) {
  std::optional<std::string> text = os::read_file(file, scan::kMaxSourceSize);
  if (!text) throw base::Error(file + " does not exist");
  if (text->empty()) throw base::Error(file + " is empty");
  const bool is_spirv = text->starts_with("\x03\x02\x23\x07");
  return {.is_il = is_spirv, .text = *std::move(text)};
}

}  // namespace

WarmItems plan_opencl(store::Store& store, const Compilers& compilers, const base::Digest& id,
                      const store::Recording& stored) {
  const opencl::Recording recording = opencl::decode_recording(stored, id);
  const std::string_view kind = recording.recipe.kind == key::Kind::kBuild ? "a program"
                                : scan::makes_executable(recording.recipe) ? "a link"
                                                                           : "an input of a link";
  WarmItem model{.name = name_of_recording(stored, id, kind), .recorded_time = stored.compile_time};
  if (compilers.devices.empty() && !compilers.are_chosen) {
    model.reply = {Status::kSkipped, "there is no OpenCL device"};
    return {model};
  }
  const auto make_request = [&disk = store.cache.disk(), id] {
    const auto bytes = disk.read(store::Item::kRecording, id, store::Disk::Use::kYes);
    if (!bytes) throw base::Error("the recording has left the cache", "is max_size too small?");
    opencl::Recording again = opencl::decode_recording(*bytes, id);
    return opencl::CompileRequest{.origin = opencl::Origin::kRecording,
                                  .recipe = std::move(again.recipe),
                                  .symlinks = std::move(again.symlinks),
                                  .launches = std::move(again.launches)};
  };
  WarmItems items;
  add_items(store, compilers.devices, recording, model, make_request, items);
  return items;
}

WarmItems plan_files(store::Store& store, const Compilers& compilers,
                     const std::vector<std::string>& files,
                     const std::vector<std::optional<std::string>>& options) {
  if (compilers.devices.empty())
    throw base::Error("there is no OpenCL device", "run clkiln doctor");
  WarmItems items;
  for (const std::string& file : files) {
    scan::Recipe plain = recipe_in_file(file);
    for (const std::optional<std::string>& variant : options) {
      plain.options = variant;
      const std::string name =
          options.size() == 1 ? file : base::concat(file, " with \"", variant.value_or(""), "\"");
      for (const cl::Identity& device : compilers.devices)
        add_file(store, device, plain, name, items);
    }
  }
  return items;
}

}  // namespace clkiln::cli
