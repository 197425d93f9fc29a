#include "opencl/build/steps.hpp"

#include "base/path.hpp"
#include "base/text.hpp"
#include "os/file.hpp"

namespace clkiln::opencl {
namespace {

/// Keeps lines and tabs, and spells out every other control character.
std::string for_terminal(std::string_view text) {
  std::string shown;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find_first_of("\t\r\n"), text.size());
    shown += base::printable(text.substr(0, end));
    if (end < text.size() && text.substr(end, 2) != "\r\n")
      shown += text[end] == '\t' ? '\t' : '\n';
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return shown;
}

/// `target` is "stderr", or a folder, where the source becomes "<key>.cl" and IL "<key>.spv".
void dump_one(const base::Path& target, const scan::Recipe& recipe, const std::string& device_name,
              const base::Digest& key) {
  const std::string name = base::to_hex(key);
  std::string text = base::concat("// device: ", base::printable(device_name),
                                  "\n// options: ", base::printable(recipe.options.value_or("")),
                                  "\n// ", name_of(recipe.kind), ": ", name, "\n");
  if (!recipe.is_il) text += recipe.text;
  if (!text.ends_with('\n')) text += '\n';

  if (target == "stderr") return os::write_to_stderr(for_terminal(text));
  os::write_file(target / (name + ".cl"), text);
  if (recipe.is_il) os::write_file(target / (name + ".spv"), recipe.text);
}

}  // namespace

void dump(const cl::Dispatch& cl, const store::Store& store, const BuildRequest& request,
          const Targets& targets) {
  const scan::Recipe& recipe = request.recipe;
  if (store.settings.dump.empty()) return;
  store.log.record_failure("dump: ", {}, [&] {
    for (const Target& target : targets)
      dump_one(store.settings.dump, recipe, target.identity->device_name, target.key.digest);
    if (!targets.empty()) return;
    // With no key, a digest of what is shown stands in.
    for (cl_device_id device : request.devices) {
      const std::string name = cl::text(cl.clGetDeviceInfo, device, CL_DEVICE_NAME);
      base::Writer shown;
      shown.text(name).optional_text(recipe.options).text(recipe.text);
      dump_one(store.settings.dump, recipe, name, base::digest_of(shown.bytes()));
    }
  });
}

}  // namespace clkiln::opencl
