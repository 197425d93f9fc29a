#pragma once

#include <string>
#include <vector>

#include "base/bytes.hpp"
#include "cl/identity.hpp"
#include "key/recipe.hpp"
#include "settings/settings.hpp"

namespace clkiln::key {

/// One thing that a key depends on. `label` and `text` do not go into the key.
struct Field {
  /// "kind", "namespace", "source", "il", "options", "floating-point mode", "constants", "embedded
  /// header", "header", "includes", "working folder", "input", or the name of a fact of the
  /// device's identity.
  std::string name;
  std::string label;  ///< Which header, file or variable.
  base::Digest digest{};
  std::string text;  ///< The value for people, cut short if it is long; never source.
};

struct Key {
  base::Digest digest{};
  std::vector<Field> fields;
};

/// Has the scan allow for this device's driver too.
void add_driver(Recipe& recipe, const cl::Identity& device);

/// Scans the includes and applies the settings. Keeps the headers' content if `record` is on.
/// Throws Bypass.
void resolve(Recipe& recipe, const settings::Settings& settings);

/// The last step of that: sets what follows from the recipe's options, source and includes.
void choose_what_is_keyed(Recipe& recipe);

/// For a resolved recipe; reads none of its files. Throws Bypass.
Key key_of(const Recipe& recipe, const cl::Identity& device);

/// Whether the key was made for this model of device.
bool is_for(const Key& key, const cl::Identity& device);

/// Whether it is of an earlier version. No build asks for such a key, and its entry may be wrong.
bool is_outdated(const Key& key);

/// The same on any two devices that share entries.
base::Digest fingerprint_of(const cl::Identity& device);
/// A resolved recipe's key without the fields of any device.
base::Digest fingerprint_of(const Recipe& recipe);
/// The same, from the fields of its key, for a recipe that is no link.
base::Digest recipe_fingerprint(const std::vector<Field>& fields);

/// The key that these fields make.
base::Digest digest_of(const std::vector<Field>& fields);

/// With no value that the user has set and no path of this host. The digests stay.
std::vector<Field> without_private_text(std::vector<Field> fields);

void write_fields(base::Writer& writer, const std::vector<Field>& fields);
std::vector<Field> read_fields(base::Reader& reader);

}  // namespace clkiln::key
