// The part of a Build that turns a fresh program into entries.
#include "base/text.hpp"
#include "engine/build.hpp"
#include "engine/capture.hpp"
#include "engine/helper.hpp"
#include "engine/machine_code.hpp"
#include "key/includes.hpp"

namespace clkiln::engine {

void Build::capture_all(cl_program program, std::span<const cl_device_id> built) {
  // If a header changed meanwhile, the key may not be that of what the driver read.
  resolved_ = key::includes_unchanged(*recipe_);
  for (Target& target : targets_) {
    if (target.found.entry) continue;
    target.compiled = true;
    if (refusal_ != CL_SUCCESS && tiers_.gave_up(target.key.digest)) continue;
    try {
      if (resolved_) {
        capture(program, built, target);
      } else {
        target.found.reason = store::misses::kHeaderChanged;
      }
    } catch (const std::exception& error) {
      tiers_.record_error(base::concat("the capture failed: ", error.what()), target.key.digest);
    }
  }
}

void Build::capture(cl_program program, std::span<const cl_device_id> built, Target& target) {
  const cl::Quirks& quirks = *target.identity->quirks;
  store::Entry entry =
      describe(cl_, program, target.device, *target.identity, *recipe_, target.key, compile_time_);
  entry.compiled_here = !would_sign_strangers_code(target);
  target.kernels = kernel_names(entry);
  if (tiers_.settings().mode == base::Mode::kReadOnly)
    target.found.reason = store::misses::kReadOnly;
  if (quirks.needs_kernels && entry.kernels.empty() && key::makes_executable(*recipe_)) {
    target.found.reason = store::misses::kNotStorable;
    target.found.detail = "this driver cannot load a program that has no kernels";
    return;
  }
  if (is_dear(target)) {
    if (!tiers_.stores()) return;
    if (const std::string helper = find_helper(tiers_.settings()); !helper.empty()) {
      if (target.found.reason.empty() &&
          tiers_.queue().contains({store::Chore::kCapture, target.key.digest})) {
        target.found.reason = store::misses::kPending;
      }
      return defer_capture(
          tiers_, helper,
          {target.identity->platform_name, *recipe_, input_binaries(target), std::move(entry)});
    }
    if (cl::own_cache_is_off(quirks)) return;  // The files that a binary is made from are gone.
  }
  entry.binary = base::Packed(cl::binary_of(cl_, program, target.device, built));
  target.found.entry = std::make_shared<const store::Entry>(std::move(entry));
  if (tiers_.keep(target.found.entry)) {
    request_machine_code(tiers_, *target.identity, *target.found.entry, recipe_->options,
                         Age::kNew);
  }
}

// A link holds its inputs' code. With trust_remote on, a signature may be anybody's.
bool Build::would_sign_strangers_code(const Target& target) const {
  const base::Settings& settings = tiers_.settings();
  if (settings.signing_key.empty()) return false;
  return std::ranges::any_of(recipe_->inputs, [&](const key::RecipePtr& input) {
    const store::EntryPtr entry = tiers_.find(key::key_of(*input, *target.identity).digest).entry;
    return entry && !entry->compiled_here && (settings.trust_remote || entry->signature.empty());
  });
}

// An input that was a hit counts as unbuilt, and a driver may give no binary of such a program.
std::vector<std::string> Build::input_binaries(const Target& target) const {
  std::vector<std::string> binaries;
  for (std::size_t i = 0; i < job_.inputs.size(); ++i) {
    const key::Key key = key::key_of(*recipe_->inputs[i], *target.identity);
    const store::EntryPtr entry = tiers_.find(key.digest).entry;
    binaries.push_back(entry ? entry->binary.unpack()
                             : cl::binary_of(cl_, job_.inputs[i], target.device, job_.devices));
  }
  return binaries;
}

}  // namespace clkiln::engine
