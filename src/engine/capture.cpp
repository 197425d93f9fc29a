#include "engine/capture.hpp"

#include <algorithm>

#include "base/file.hpp"
#include "base/text.hpp"
#include "engine/helper.hpp"
#include "key/includes.hpp"

namespace clkiln::engine {
namespace {

/// Headers may be temporary files. Larger ones than this must stay in place until the capture.
constexpr std::size_t kMaxCarriedHeaders = std::size_t{8} << 20;

void carry_headers(PendingCapture& capture) {
  std::size_t size = 0;
  bool has_headers = false;
  for (const key::Lookup& lookup : capture.recipe.includes.lookups) {
    if (!lookup.digest) continue;
    has_headers = true;
    size += base::file_info(lookup.path).value_or(base::FileInfo{}).size;
  }
  if (!has_headers || size > kMaxCarriedHeaders) return;
  key::Includes with_content = key::scan_includes(capture.recipe, true);
  if (with_content.digest != capture.recipe.includes.digest) return;
  capture.recipe.includes = std::move(with_content);
  capture.links = find_links(capture.recipe);
}

}  // namespace

store::Entry describe(const cl::Dispatch& cl, cl_program program, cl_device_id device,
                      const cl::Identity& identity, const key::Recipe& recipe, key::Key key,
                      base::Duration compile_time) {
  store::Entry entry;
  entry.key = std::move(key);
  entry.kind = recipe.kind;
  entry.device_name = identity.device_name;
  entry.created = base::now();
  entry.compile_time = compile_time;
  entry.log = cl::ask(cl.clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_LOG);
  entry.options = cl::ask(cl.clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_OPTIONS);
  entry.binary_type = cl::value<cl_program_binary_type>(cl.clGetProgramBuildInfo, program, device,
                                                        CL_PROGRAM_BINARY_TYPE);
  if (key::makes_executable(recipe)) {
    entry.kernels = cl::describe_kernels(cl, program, *identity.quirks);
  }
  const bool is_empty = key::makes_executable(recipe) && entry.kernels.empty();
  entry.kernel_names = is_empty && identity.quirks->names_need_kernels
                           ? cl::Answer{CL_SUCCESS, std::string(1, '\0')}
                           : cl::ask(cl.clGetProgramInfo, program, CL_PROGRAM_KERNEL_NAMES);
  return entry;
}

std::string kernel_names(const store::Entry& entry) {
  std::vector<std::string> names(entry.kernels.size());
  std::ranges::transform(entry.kernels, names.begin(), &cl::KernelFacts::name);
  return base::join(names, ";");
}

std::string encode_capture(const PendingCapture& capture) {
  base::Writer writer;
  writer.text(capture.platform_name).text(store::encode_entry(capture.entry));
  key::write_recipe(writer, capture.recipe);
  writer.number(capture.input_binaries.size());
  for (const std::string& binary : capture.input_binaries) writer.text(binary);
  if (!capture.links.empty()) write_links(writer, capture.links);
  return writer.take();
}

PendingCapture decode_capture(std::string_view payload, const base::Digest& key) {
  base::Reader reader(payload);
  PendingCapture capture;
  capture.platform_name = reader.text();
  capture.entry = store::decode_entry(reader.text(), key);
  capture.recipe = key::read_recipe(reader);
  for (std::size_t left = reader.count(); left > 0; --left) {
    capture.input_binaries.emplace_back(reader.text());
  }
  if (!reader.at_end()) capture.links = read_links(reader);
  return capture;
}

void defer_capture(const Tiers& tiers, const std::string& helper, PendingCapture capture) {
  const base::Settings& settings = tiers.settings();
  store::Task task = make_task({store::Chore::kCapture, capture.entry.key.digest}, settings);
  task.due = task.created + settings.capture_delay;
  try {
    const std::optional<store::Task> earlier = tiers.queue().read(task.id);
    if (earlier && settings.mode != base::Mode::kRecache) {
      capture.entry = decode_capture(earlier->payload, task.id.key).entry;
      // Or a stream of builds would put the capture off for good.
      if (earlier->owner.place == task.owner.place && base::is_running(earlier->owner)) {
        task.due = std::min(task.due, earlier->due);
      }
    }
  } catch (const base::FormatError&) {
    // The new task replaces the damaged one.
  }
  carry_headers(capture);
  task.payload = encode_capture(capture);
  hand_over(task, helper, tiers);
}

}  // namespace clkiln::engine
