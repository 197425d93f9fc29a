#include "opencl/scan/key.hpp"

#include <algorithm>

#include "base/path.hpp"
#include "base/text.hpp"
#include "core/key/bypass.hpp"
#include "opencl/cl/driver.hpp"
#include "opencl/scan/directives.hpp"
#include "opencl/scan/forgotten_options.hpp"
#include "opencl/scan/includes.hpp"
#include "opencl/scan/lexing.hpp"
#include "opencl/scan/limits.hpp"
#include "opencl/scan/markers.hpp"
#include "opencl/scan/options.hpp"
#include "os/file.hpp"
#include "os/paths.hpp"
#include "os/system.hpp"
#include "os/wine.hpp"

namespace clkiln::scan {
namespace {

// Folders of headers that a driver takes from variables such as CPATH. They mostly hold the host's
// headers, which no kernel includes, so they are not scanned but only checked.

bool is_unscanned_file(const Recipe& recipe, const base::Path& path) {
  const auto info_of = [&](const base::Path& one) {
    return os::file_info(os::joined(recipe.working_folder, one));
  };
  const auto found = info_of(path);
  return found && found->type != os::FileInfo::Type::kFolder &&
         std::ranges::none_of(recipe.includes.lookups, [&](const Lookup& lookup) {
           const auto scanned = lookup.digest ? info_of(lookup.path) : std::nullopt;
           return scanned && scanned->id == found->id;
         });
}

// The scan tries every name in the working folder, so each is among its relative paths.
/// Throws Bypass if an include could find a file there that the scan has not seen.
void check_include_variables(const Recipe& recipe, const cl::Identity& device) {
  for (const auto& [name, folders] : device.variables) {
    if (!cl::is_listed(device.quirks->include_variables, name)) continue;
    for (const std::string_view folder : base::split(folders, os::kListSeparator)) {
      for (const Lookup& lookup : recipe.includes.lookups) {
        const base::Path path = base::Path(folder) / lookup.path;
        if (base::Path(lookup.path).is_absolute() || !is_unscanned_file(recipe, path)) continue;
        throw key::Bypass(key::Reason::kDriverEnvironment, base::concat(name, " leads to ", path));
      }
    }
  }
}

using key::content_field;
using key::Field;
using key::shown;
using key::text_field;

std::vector<Field> device_fields(const cl::Identity& device) {
  std::vector<Field> fields;
  fields.reserve(device.facts.size());
  for (const auto& fact : device.facts) {
    fields.push_back(text_field(fact.name, fact.value, fact.label));
  }
  return fields;
}

/// Whether the driver puts paths into code whose options do not ask for that.
bool adds_paths(const cl::Identity& device) {
  if (device.quirks == nullptr) return false;
  return device.quirks->always_debug_info ||
         std::ranges::any_of(device.variables, [&](const auto& variable) {
           return cl::is_listed(device.quirks->debug_variables, variable.first) ||
                  (cl::is_listed(device.quirks->option_variables, variable.first) &&
                   (parse_options(variable.second).debug_info ||
                    SourceText(variable.second).findings().uses_paths));
         });
}

Field source_field(const Recipe& recipe) {
  const std::string_view text = recipe.text;
  const std::string_view before = before_random_part(text);
  const bool is_marked = before.size() < text.size();
  if (is_marked && !recipe.ignores_marker)
    return content_field(recipe.is_il ? "il" : "source", text);
  base::Digest digest = recipe.text_digest ? *recipe.text_digest : base::digest_of(before);
  // A second digest sets it apart from a source that ends where the random part begins.
  if (is_marked) digest = base::digest_of(base::Writer().text("marked").digest(digest).bytes());
  return {recipe.is_il ? "il" : "source", "", digest, std::to_string(before.size()) + " bytes"};
}

void add_recipe_fields(const Recipe& recipe, bool with_paths, std::vector<Field>& fields) {
  fields.push_back(text_field("kind", name_of(recipe.kind)));
  fields.push_back(text_field("namespace", recipe.name_space));
  if (recipe.kind != Kind::kLink) fields.push_back(source_field(recipe));
  const std::optional<std::string>& options = with_paths ? recipe.options : recipe.keyed_options;
  fields.push_back({"options", "", base::digest_of(base::Writer().optional_text(options).bytes()),
                    recipe.options ? shown(*recipe.options) : "(null)"});
  if (const auto& [at_start, at_build] = recipe.float_modes; recipe.float_modes != FloatModes()) {
    fields.push_back(text_field("floating-point mode",
                                base::concat(at_start.in_words(), ", then ", at_build.in_words())));
  }
  if (!recipe.constants.empty()) {
    base::Writer constants;
    for (const auto& [id, value] : recipe.constants) constants.number(id).text(value);
    fields.push_back({"constants", "", base::digest_of(constants.bytes()), ""});
  }
  for (const EmbeddedHeader& header : recipe.headers) {
    const base::Digest digest =
        base::digest_of(base::Writer().text(header.name).text(header.text).bytes());
    fields.push_back({"embedded header", shown(header.name), digest, ""});
  }
}

void add_include_fields(const Recipe& recipe, std::vector<Field>& fields) {
  if (recipe.includes.paths_matter) {
    fields.push_back(text_field("working folder", recipe.working_folder.string()));
  }
  if (recipe.includes.lookups.empty()) return;
  fields.push_back({"includes", "", recipe.includes.digest, ""});
  for (const Lookup& lookup : recipe.includes.lookups) {
    if (lookup.digest) fields.push_back({"header", lookup.path, *lookup.digest, ""});
  }
}

/// Options in a driver's variables are not examined as the recipe's are.
bool ignores_layout(const cl::Identity& device) {
  return device.quirks != nullptr && device.quirks->ignores_layout && !adds_paths(device) &&
         cl::options_in_variables(device).empty();
}

void add_token_fields(const Recipe& recipe, std::vector<Field>& fields) {
  const auto add = [&](std::string_view name, const base::Digest& digest) {
    if (std::ranges::count(fields, name, &Field::name) > 0)
      fields.push_back(key::tokens_field(name, digest));
  };
  if (const auto options =
          recipe.keyed_options ? tidy_options(*recipe.keyed_options) : std::nullopt)
    add("options", base::digest_of(*options));
  if (!recipe.tokens) return;
  add("source", recipe.tokens->source);
  add("embedded header", recipe.tokens->embedded_headers);
  add("includes", recipe.tokens->includes);
}

/// With its tokens if the device ignores the layout, whatever the builder has chosen.
key::Key key_from(const cl::Identity& device, const Recipe& recipe, std::uint64_t version) {
  key::Key key{.fields = device_fields(device)};
  if (recipe.is_il && device.quirks != nullptr) {
    for (const cl::DriverFile& file : cl::il_files(device.driver_library, *device.quirks)) {
      key.fields.push_back(text_field("driver file", file.fingerprint, file.name));
    }
  }
  add_recipe_fields(recipe, adds_paths(device), key.fields);
  std::vector<Field> inputs;
  for (std::size_t i = 0; i < recipe.inputs.size(); ++i) {
    const key::Key input = key_from(device, *recipe.inputs[i], version);
    inputs.push_back(key::tokens_field("input", input.digest));
    const base::Digest written = key::digest_of(key::as_written(input.fields), version);
    key.fields.push_back({"input", std::to_string(i + 1), written, base::to_hex(written)});
  }
  add_include_fields(recipe, key.fields);
  if (ignores_layout(device)) {
    add_token_fields(recipe, key.fields);
    key.fields.insert(key.fields.end(), inputs.begin(), inputs.end());
  }
  key.digest = key::digest_of(key.fields, version);
  return key;
}

bool allows_non_uniform_groups(std::string_view options) {
  return base::contains(base::without(options, "-cl-std=CL1."), "-cl-std=") &&
         !base::contains(options, "-cl-uniform-work-group-size");
}

/// The driver compiles a copy of the source in its cache folder, and looks for headers beside that.
void check_cache_folder(const Recipe& recipe, const cl::Quirks& quirks) {
  const base::Path folder = cl::own_cache_folder(quirks);
  const auto id_of = [](const base::Path& path) {
    const auto info = os::file_info(path);
    return info ? std::optional(info->id) : std::nullopt;
  };
  for (const Lookup& lookup : recipe.includes.lookups) {
    if (os::is_absolute(lookup.path)) continue;
    const auto id = id_of(folder / lookup.path);
    if (id && id != id_of(os::joined(recipe.working_folder, lookup.path))) {
      throw key::Bypass(
          key::Reason::kDriverEnvironment,
          base::concat("the driver would find ", folder / lookup.path, " in its cache"));
    }
  }
}

void check_builtin_header(const Recipe& recipe, std::string_view name) {
  std::vector<std::string> folders = parse_options(recipe.options.value_or("")).include_folders;
  for (const char* folder : {".", "/usr/local/include", "/usr/include"}) {
    if (std::ranges::count(folders, folder) == 0) folders.emplace_back(folder);
  }
  for (const std::string& folder : folders) {
    for (const base::Path& decoded : os::decodings_of(folder)) {
      for (const base::Path& path : os::paths_in(decoded, name)) {
        if (!os::file_info(os::joined(recipe.working_folder, path))) continue;
        throw key::Bypass(key::Reason::kDriverEnvironment,
                          base::concat(path, " replaces the driver's own header"));
      }
    }
  }
}

void check_recipe(const Recipe& recipe, const cl::Identity& device) {
  const cl::Quirks& quirks = *device.quirks;
  for (const Lookup& lookup : recipe.includes.lookups) {
    if (os::sees_same_file(device.driver_library, lookup.path)) continue;
    throw key::Bypass(key::Reason::kUnreadableInclude,
                      lookup.path + " may be another file to the driver");
  }
  if (quirks.keeps_program_folders && !recipe.includes.lookups.empty())
    check_cache_folder(recipe, quirks);
  if (quirks.objects_forget_non_uniform && recipe.kind != Kind::kBuild &&
      allows_non_uniform_groups(recipe.options.value_or(""))) {
    throw key::Bypass(key::Reason::kUnsupportedCall,
                      "a binary would forget that work-groups may be non-uniform");
  }
  if (quirks.loads_objects_as_executables && recipe.kind == Kind::kLink &&
      !makes_executable(recipe)) {
    throw key::Bypass(key::Reason::kUnsupportedCall,
                      "the driver may not link a library that it has loaded");
  }
  if (device.kind != nullptr && device.kind->uniform_options.empty() &&
      load_may_forget_uniform(recipe, *device.kind)) {
    throw key::Bypass(key::Reason::kUnsupportedCall,
                      "a binary would forget that work-groups are uniform");
  }
  check_include_variables(recipe, device);
  if (!quirks.builtin_header.empty() && recipe.kind != Kind::kLink && !recipe.is_il) {
    check_builtin_header(recipe, quirks.builtin_header);
  }
  for (const RecipePtr& input : recipe.inputs) check_recipe(*input, device);
}

/// Options in a driver's variables are in the key, but are not scanned as the recipe's are.
void check_option_variable(const std::string& name, const std::string& value) {
  if (options_look_for_files(value) || !include_operands(value).empty()) {
    throw key::Bypass(key::Reason::kDriverEnvironment, name + " adds to the include path");
  }
}

void check_device(const cl::Identity& device) {
  if (device.driver_library.empty())
    throw key::Bypass(key::Reason::kUnknownDriver, device.platform_name);
  if (!device.missing_file.empty())
    throw key::Bypass(key::Reason::kUnknownDriver, device.missing_file);
  if (const std::string name = cl::changed_variable(*device.quirks); !name.empty()) {
    throw key::Bypass(key::Reason::kDriverEnvironment, name + " changed while running");
  }
  for (const auto& [name, value] : device.variables) {
    if (cl::is_listed(device.quirks->forbidden, name)) {
      throw key::Bypass(key::Reason::kDriverEnvironment, name + " is set");
    }
    if (cl::is_listed(device.quirks->option_variables, name)) check_option_variable(name, value);
  }
}

void check_inputs(const Recipe& recipe, std::size_t depth, std::size_t& count) {
  for (const RecipePtr& input : recipe.inputs) {
    if (!input) throw key::Bypass(key::Reason::kUncachedInput, "");
    if (depth == kMaxLinkDepth || ++count > kMaxLinkInputs) {
      throw key::Bypass(key::Reason::kTooLarge,
                        "the link has too many inputs, or levels of libraries");
    }
    check_inputs(*input, depth + 1, count);
  }
}

}  // namespace

void add_driver(Recipe& recipe, const cl::Identity& device) {
  recipe.sees_system_headers = recipe.sees_system_headers || !device.quirks->ignores_system_headers;
  recipe.driver_options += cl::options_in_variables(device);
  cl::DeviceMacros& macros = recipe.device_macros;
  if (macros.empty()) macros = device.macros;
  std::erase_if(macros, [&](const auto& macro) { return !device.macros.contains(macro.first); });
  for (auto& [name, values] : macros) values.merge(std::set(device.macros.at(name)));
}

void set_driver(Recipe& recipe, const cl::Identity& device) {
  recipe.sees_system_headers = false;
  recipe.driver_options.clear();
  recipe.device_macros.clear();
  add_driver(recipe, device);
}

void resolve(Recipe& recipe, const settings::Settings& settings, const store::Disk* disk) {
  std::size_t inputs = 0;
  check_inputs(recipe, 0, inputs);
  recipe.name_space = settings.name_space;
  recipe.working_folder = os::working_folder();
  const std::optional<os::FloatMode> at_start = cl::float_mode_at_start();
  if (!at_start)
    throw key::Bypass(key::Reason::kDriverEnvironment,
                      "the floating-point mode changed while running");
  recipe.float_modes = {*at_start, os::FloatMode::current()};
  scan_recipe(recipe, settings.record, disk);
  if (!recipe.includes.time_macro.empty() && !settings.ignore_time_macros) {
    throw key::Bypass(key::Reason::kTimeMacro, recipe.includes.time_macro);
  }
  choose_what_is_keyed(recipe);
}

void choose_what_is_keyed(Recipe& recipe) {
  recipe.keyed_options = recipe.options;
  if (recipe.options && !recipe.includes.paths_matter) {
    recipe.keyed_options = without_include_paths(*recipe.options);
  }
  // In an object, the marker's name would meet those of the link's other inputs.
  recipe.ignores_marker = recipe.kind == Kind::kBuild && !recipe.is_il && find_marker(recipe.text);
}

key::Key key_of(const Recipe& recipe, const cl::Identity& device) {
  check_device(device);
  check_recipe(recipe, device);
  key::Key key = key_from(device, recipe, key::kKeyVersion);
  if (!recipe.is_keyed_as_written) return key;
  return key::candidate_key(key::as_written(std::move(key.fields)), 0);
}

base::Digest fingerprint_of(const cl::Identity& device) {
  return key::digest_of(device_fields(device));
}

bool is_for(const key::Key& key, const cl::Identity& device) {
  const std::vector<Field> own = device_fields(device);
  const auto [rest, unmatched] =
      std::ranges::mismatch(key.fields, own, {}, &Field::digest, &Field::digest);
  return unmatched == own.end() && rest != key.fields.end() &&
         (rest->name == "kind" || rest->name == "driver file");  // One of `il_files`.
}

base::Digest fingerprint_of(const Recipe& recipe) {
  return key_from({}, recipe, key::kRecordingIdVersion).digest;
}

}  // namespace clkiln::scan
