#include "key/key.hpp"

#include <algorithm>

#include "base/path.hpp"
#include "base/text.hpp"
#include "cl/driver.hpp"
#include "key/bypass.hpp"
#include "key/directives.hpp"
#include "key/includes.hpp"
#include "key/limits.hpp"
#include "key/markers.hpp"
#include "key/options.hpp"
#include "os/drivers.hpp"
#include "os/file.hpp"
#include "os/paths.hpp"

namespace clkiln::key {
namespace {

/// Changes when the same fields would no longer mean the same binary.
constexpr std::uint64_t kKeyVersion = 1;

std::string shown(std::string_view text) {
  constexpr std::size_t kLongest = 4096;
  return text.size() <= kLongest ? std::string(text)
                                 : base::concat(text.substr(0, kLongest), "...");
}

Field text_field(std::string name, std::string_view value, std::string label = {}) {
  return {std::move(name), std::move(label), base::digest_of(value), shown(value)};
}

Field content_field(std::string name, std::string_view content) {
  return {std::move(name), "", base::digest_of(content), std::to_string(content.size()) + " bytes"};
}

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
  const auto marker = recipe.ignores_marker ? find_marker(text) : std::nullopt;
  if (!marker) return content_field(recipe.is_il ? "il" : "source", text);
  // A second digest sets it apart from a source that ends where the random part begins.
  Field field = content_field("source", text.substr(0, marker->random.data() - text.data()));
  field.digest = base::digest_of(base::Writer().text("marked").digest(field.digest).bytes());
  return field;
}

void add_recipe_fields(const Recipe& recipe, bool with_paths, std::vector<Field>& fields) {
  fields.push_back(text_field("kind", name_of(recipe.kind)));
  fields.push_back(text_field("namespace", recipe.name_space));
  if (recipe.kind != Kind::kLink) fields.push_back(source_field(recipe));
  const std::optional<std::string>& options = with_paths ? recipe.options : recipe.keyed_options;
  fields.push_back({"options", "", base::digest_of(base::Writer().optional_text(options).bytes()),
                    recipe.options ? shown(*recipe.options) : "(null)"});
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

base::Digest digest_of_fields(const std::vector<Field>& fields) {
  base::Writer all;
  all.number(kKeyVersion);
  for (const Field& field : fields) {
    // "includes" covers the headers, without the number of paths that lead to each.
    if (field.name != "header") all.text(field.name).digest(field.digest);
  }
  return base::digest_of(all.bytes());
}

Key key_from(const cl::Identity& device, const Recipe& recipe) {
  Key key{.fields = device_fields(device)};
  if (recipe.is_il && device.quirks != nullptr) {
    for (const cl::DriverFile& file : cl::il_files(device.driver_library, *device.quirks)) {
      key.fields.push_back(text_field("driver file", file.fingerprint, file.name));
    }
  }
  add_recipe_fields(recipe, adds_paths(device), key.fields);
  for (std::size_t i = 0; i < recipe.inputs.size(); ++i) {
    const base::Digest input = key_from(device, *recipe.inputs[i]).digest;
    key.fields.push_back({"input", std::to_string(i + 1), input, base::to_hex(input)});
  }
  add_include_fields(recipe, key.fields);
  key.digest = digest_of_fields(key.fields);
  return key;
}

bool allows_non_uniform_groups(std::string_view options) {
  return base::contains(base::without(options, "-cl-std=CL1."), "-cl-std=") &&
         !base::contains(options, "-cl-uniform-work-group-size");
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
        throw Bypass(Reason::kDriverEnvironment,
                     base::concat(path, " replaces the driver's own header"));
      }
    }
  }
}

void check_recipe(const Recipe& recipe, const cl::Identity& device) {
  const cl::Quirks& quirks = *device.quirks;
  for (const Lookup& lookup : recipe.includes.lookups) {
    if (os::sees_same_file(device.driver_library, lookup.path)) continue;
    throw Bypass(Reason::kUnreadableInclude, lookup.path + " may be another file to the driver");
  }
  if (quirks.cache_overlooks_has_include && recipe.includes.probes_files) {
    throw Bypass(Reason::kStaleDriverCache, "__has_include");
  }
  if (quirks.objects_forget_non_uniform && recipe.kind != Kind::kBuild &&
      allows_non_uniform_groups(recipe.options.value_or(""))) {
    throw Bypass(Reason::kUnsupportedCall,
                 "a binary would forget that work-groups may be non-uniform");
  }
  if (!quirks.builtin_header.empty() && recipe.kind != Kind::kLink && !recipe.is_il) {
    check_builtin_header(recipe, quirks.builtin_header);
  }
  for (const RecipePtr& input : recipe.inputs) check_recipe(*input, device);
}

/// Options in a driver's variables are in the key, but are not scanned as the recipe's are.
void check_option_variable(const std::string& name, const std::string& value) {
  if (options_look_for_files(value) || !include_operands(value).empty()) {
    throw Bypass(Reason::kDriverEnvironment, name + " adds to the include path");
  }
}

void check_device(const cl::Identity& device) {
  if (device.driver_library.empty()) throw Bypass(Reason::kUnknownDriver, device.platform_name);
  if (!device.missing_file.empty()) throw Bypass(Reason::kUnknownDriver, device.missing_file);
  if (const std::string name = cl::changed_variable(*device.quirks); !name.empty()) {
    throw Bypass(Reason::kDriverEnvironment, name + " changed while running");
  }
  for (const auto& [name, value] : device.variables) {
    if (cl::is_listed(device.quirks->forbidden, name)) {
      throw Bypass(Reason::kDriverEnvironment, name + " is set");
    }
    if (cl::is_listed(device.quirks->option_variables, name)) check_option_variable(name, value);
  }
}

void check_inputs(const Recipe& recipe, std::size_t depth, std::size_t& count) {
  for (const RecipePtr& input : recipe.inputs) {
    if (!input) throw Bypass(Reason::kUncachedInput, "");
    if (depth == kMaxLinkDepth || ++count > kMaxLinkInputs) {
      throw Bypass(Reason::kTooLarge, "the link has too many inputs, or levels of libraries");
    }
    check_inputs(*input, depth + 1, count);
  }
}

}  // namespace

void add_driver(Recipe& recipe, const cl::Identity& device) {
  recipe.sees_system_headers = recipe.sees_system_headers || !device.quirks->ignores_system_headers;
  for (const auto& [name, value] : device.variables) {
    if (cl::is_listed(device.quirks->option_variables, name)) recipe.driver_options += value + " ";
  }
}

void resolve(Recipe& recipe, const settings::Settings& settings) {
  std::size_t inputs = 0;
  check_inputs(recipe, 0, inputs);
  recipe.name_space = settings.name_space;
  recipe.working_folder = os::working_folder();
  recipe.includes = scan_includes(recipe, settings.record);
  if (!recipe.includes.time_macro.empty() && !settings.ignore_time_macros) {
    throw Bypass(Reason::kTimeMacro, recipe.includes.time_macro);
  }
  recipe.keyed_options = recipe.options;
  if (recipe.options && !recipe.includes.paths_matter) {
    recipe.keyed_options = without_include_paths(*recipe.options);
  }
  // In an object, the marker's name would meet those of the link's other inputs.
  recipe.ignores_marker = recipe.kind == Kind::kBuild && !recipe.is_il && find_marker(recipe.text);
}

RecipePtr as_released(const Recipe& recipe, const settings::Settings& settings) {
  using enum Includes::LiteralScan;
  // No marker comes twice.
  if (recipe.ignores_marker || recipe.includes.literal_scan == kBypasses) return nullptr;
  const auto released = std::make_shared<Recipe>(recipe);
  try {
    if (recipe.includes.literal_scan == kMayDiffer) {
      released->includes = scan_literally(recipe, settings.record);
    }
  } catch (const Bypass&) {
    return nullptr;
  }
  released->keyed_options = recipe.options;
  if (recipe.options && !settings.base_dir.empty() && !released->includes.paths_matter) {
    released->keyed_options = without_base_dir(*recipe.options, settings.base_dir);
  }
  return released->includes.time_macro.empty() ? released : nullptr;
}

std::vector<base::Digest> keys_ever_of(const Recipe& recipe, const cl::Identity& device) {
  std::vector<base::Digest> keys = {key_of(recipe, device).digest};
  if (const auto released = cl::as_released(device))
    keys.push_back(key_from(*released, recipe).digest);
  return keys;
}

Key key_of(const Recipe& recipe, const cl::Identity& device) {
  check_device(device);
  check_recipe(recipe, device);
  return key_from(device, recipe);
}

base::Digest fingerprint_of(const cl::Identity& device) {
  return digest_of_fields(device_fields(device));
}

base::Digest fingerprint_of(const Recipe& recipe) {
  return key_from({}, recipe).digest;
}

base::Digest recipe_fingerprint(const std::vector<Field>& fields) {
  return digest_of_fields({std::ranges::find(fields, "kind", &Field::name), fields.end()});
}

base::Digest digest_of(const std::vector<Field>& fields) {
  return digest_of_fields(fields);
}

void write_fields(base::Writer& writer, const std::vector<Field>& fields) {
  writer.number(fields.size());
  for (const Field& field : fields) {
    writer.text(field.name).text(field.label).digest(field.digest).text(field.text);
  }
}

std::vector<Field> read_fields(base::Reader& reader) {
  std::vector<Field> fields;
  for (std::size_t left = reader.count(); left > 0; --left) {
    Field& field = fields.emplace_back();
    field.name = reader.text();
    field.label = reader.text();
    field.digest = reader.digest();
    field.text = reader.text();
  }
  return fields;
}

}  // namespace clkiln::key
