#pragma once

#include "core/key/key.hpp"
#include "core/store/disk.hpp"
#include "opencl/cl/identity.hpp"
#include "opencl/scan/recipe.hpp"
#include "settings/settings.hpp"

namespace clkiln::scan {

/// Has the scan allow for this device's driver too.
void add_driver(Recipe& recipe, const cl::Identity& device);
/// For that driver alone.
void set_driver(Recipe& recipe, const cl::Identity& device);

/// Scans the includes and applies the settings. Keeps the headers' content if `record` is on.
/// Throws Bypass.
void resolve(Recipe& recipe, const settings::Settings& settings, const store::Disk* disk = nullptr);

/// The last step of that: sets what follows from the recipe's options, source and includes.
void choose_what_is_keyed(Recipe& recipe);

/// For a resolved recipe; reads none of its files. Throws Bypass.
key::Key key_of(const Recipe& recipe, const cl::Identity& device);

/// Whether the key was made for this model of device.
bool is_for(const key::Key& key, const cl::Identity& device);

/// The same on any two devices that share entries.
base::Digest fingerprint_of(const cl::Identity& device);
/// A resolved recipe's key without the fields of any device.
base::Digest fingerprint_of(const Recipe& recipe);

}  // namespace clkiln::scan
