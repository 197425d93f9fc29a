#include "cli/warm/warm_plan.hpp"

#include <algorithm>
#include <set>
#include <stdexcept>
#include <tuple>

#include "base/file.hpp"
#include "base/text.hpp"
#include "cli/layout.hpp"
#include "engine/engine.hpp"
#include "engine/recording.hpp"
#include "key/bypass.hpp"
#include "key/limits.hpp"

namespace clkiln::cli {
namespace {

constexpr std::size_t kLongestPieceName = 60;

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

engine::Report skipped_for(const key::Bypass& bypass) {
  return {.verdict = engine::Verdict::kSkipped,
          .reason = base::concat(bypass.reason().cause, ": ", bypass.what(), "; ",
                                 bypass.reason().way_out)};
}

/// Adds a piece like `model` for each device. Its `make_order` leaves the device out.
void add_pieces(engine::Tiers& tiers, const std::vector<cl::Identity>& devices,
                const key::Recipe& recipe, Piece model, std::vector<Piece>& pieces) {
  model.is_link = recipe.kind == key::Kind::kLink;
  model.size = recipe.text.size();
  const auto make_order = std::exchange(model.make_order, nullptr);
  for (const cl::Identity& device : devices) {
    Piece& piece = pieces.emplace_back(model);
    piece.device_name = device.device_name;
    try {
      piece.report.verdict = engine::Verdict::kCached;
      if (tiers.find(key::key_of(recipe, device).digest).entry) continue;
      piece.make_order = [make_order, fingerprint = key::fingerprint_of(device)] {
        engine::Order order = make_order();
        order.device = fingerprint;
        return order;
      };
    } catch (const key::Bypass& bypass) {
      piece.report = skipped_for(bypass);
    }
  }
}

engine::Recording read_recording(const store::Disk& disk, const base::Digest& id) {
  const auto bytes = disk.read(store::Item::kRecording, id, store::Disk::Use::kYes);
  if (!bytes) throw std::runtime_error("the recording has left the cache; is max_size too small?");
  return engine::decode_recording(*bytes, id);
}

std::string short_id(const base::Digest& id) {
  constexpr std::size_t kDigits = 12;
  return "recording " + base::to_hex(id).substr(0, kDigits);
}

std::string name_of_recording(const engine::Recording& recording, const base::Digest& id) {
  const std::string_view kind = recording.recipe.kind == key::Kind::kBuild ? "a program"
                                : key::makes_executable(recording.recipe)  ? "a link"
                                                                           : "an input of a link";
  return base::concat(recording.name.empty() ? kind : shortened(recording.name, kLongestPieceName),
                      " (", recording.application, ", ", short_id(id), ")");
}

key::Recipe recipe_in_file(const std::string& file) {
  std::optional<std::string> text = base::read_file(file, key::kMaxSourceSize);
  if (!text) throw std::runtime_error(file + " does not exist");
  if (text->empty()) throw std::runtime_error(file + " is empty");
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
    if (wanted && models.insert(key::fingerprint_of(identity)).second) {
      chosen.push_back(std::move(identity));
    }
  }
  if (present.empty()) throw std::runtime_error("there is no OpenCL device; run clkiln doctor");
  if (unmatched.empty()) return chosen;
  throw std::runtime_error(base::concat("--device: \"", *unmatched.begin(),
                                        "\" is none of the devices: ", base::join(present, ", ")));
}

std::vector<Piece> plan_recordings(engine::Tiers& tiers, const std::vector<cl::Identity>& devices) {
  std::vector<Piece> pieces;
  const store::Disk& disk = tiers.disk();
  for (const store::Stored& stored : disk.list()) {
    if (stored.item != store::Item::kRecording) continue;
    const base::Digest id = stored.key;
    const auto make_order = [&disk, id] {
      engine::Recording recording = read_recording(disk, id);
      return engine::Order{engine::Origin::kRecording, std::move(recording.recipe),
                           std::move(recording.links)};
    };
    const auto skip = [&](std::string reason) {
      pieces.push_back(
          {.name = short_id(id), .report = {engine::Verdict::kSkipped, std::move(reason)}});
    };
    try {
      const engine::Recording recording = read_recording(disk, id);
      add_pieces(tiers, devices, recording.recipe,
                 {.name = name_of_recording(recording, id),
                  .make_order = make_order,
                  .recorded_time = recording.compile_time},
                 pieces);
    } catch (const base::FormatError& damage) {
      disk.remove(store::Item::kRecording, id);
      skip(base::concat("it is damaged, and was removed: ", damage.what(), "; record it again"));
    } catch (const std::runtime_error& error) {
      skip(error.what());
    }
  }
  return pieces;
}

std::vector<Piece> plan_files(engine::Tiers& tiers, const std::vector<cl::Identity>& devices,
                              const std::vector<std::string>& files,
                              const std::vector<std::optional<std::string>>& options) {
  std::vector<Piece> pieces;
  for (const std::string& file : files) {
    key::Recipe plain = recipe_in_file(file);
    for (const std::optional<std::string>& variant : options) {
      plain.options = variant;
      const std::string name =
          options.size() == 1 ? file : base::concat(file, " with \"", variant.value_or(""), "\"");
      const auto recipe =
          std::make_shared<key::Recipe>(engine::with_build_options(plain, tiers.settings()));
      try {
        key::resolve(*recipe, tiers.settings());
      } catch (const key::Bypass& bypass) {
        pieces.push_back({.name = name, .report = skipped_for(bypass)});
        continue;
      }
      const auto make_order = [recipe] { return engine::Order{engine::Origin::kFile, *recipe}; };
      add_pieces(tiers, devices, *recipe,
                 {.name = name, .make_order = make_order, .file_recipe = recipe}, pieces);
    }
  }
  return pieces;
}

void put_in_order(std::vector<Piece>& pieces) {
  std::ranges::stable_sort(pieces, std::greater(), [](const Piece& piece) {
    return std::tuple(!piece.is_link, piece.recorded_time, piece.size);
  });
}

}  // namespace clkiln::cli
