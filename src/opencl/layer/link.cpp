// clLinkProgram.

#include <algorithm>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "core/key/bypass.hpp"
#include "opencl/build/driver.hpp"
#include "opencl/cl/salt.hpp"
#include "opencl/layer/attempt.hpp"
#include "opencl/layer/calls.hpp"
#include "opencl/layer/devices.hpp"
#include "opencl/layer/program_state.hpp"
#include "opencl/layer/state.hpp"

namespace clkiln::layer {
namespace {

/// The arguments as the application gave them, but for the inputs.
struct LinkCall {
  cl_context context;
  cl_uint device_count;
  const cl_device_id* devices;
  const char* options;
  Callback callback;
  std::vector<cl_program> inputs;  ///< The driver's programs that hold the code.
  std::vector<std::optional<Program>> known_inputs;
};

struct Linked {
  Attempt outcome;
  cl::Program program;
};

Linked link_in_driver(const LinkCall& call, const char* options) {
  std::vector<scan::RecipePtr> loaded_from;
  for (const std::optional<Program>& input : call.known_inputs) {
    const bool is_loaded = input && input->is_loaded() && input->context == call.context;
    loaded_from.push_back(is_loaded ? input->state->devices.front().recipe : nullptr);
  }
  const opencl::LinkInputs inputs(next, call.context, call.inputs, loaded_from);
  Linked linked;
  linked.outcome = attempt(call.callback, [&](const Callback& to) {
    cl_int status = CL_SUCCESS;
    linked.program = cl::Program(
        next, next.clLinkProgram(call.context, call.device_count, call.devices, options,
                                 inputs.size(), inputs.data(), to.notify, to.user_data, &status));
    return status;
  });
  return linked;
}

/// The one build that has made `input` an object or a library for all of `devices`; null if there
/// is none.
const DeviceState* linkable_state(const std::optional<Program>& input, cl_context context,
                                  const std::vector<cl_device_id>& devices) {
  if (!input || !input->state || input->context != context) return nullptr;
  const DeviceState* first = input->state->on_device(devices.front());
  if (first == nullptr || scan::makes_executable(*first->recipe)) return nullptr;
  const bool alike = std::ranges::all_of(devices, [&](cl_device_id device) {
    const DeviceState* part = input->state->on_device(device);
    return part != nullptr && part->recipe == first->recipe;
  });
  return alike ? first : nullptr;
}

/// Fills in the request, or gives the cause for a bypass.
std::optional<key::Bypass> describe_link(const LinkCall& call, opencl::BuildRequest& request) {
  const std::optional<Program>& first = call.known_inputs.front();
  if (!first) return key::Bypass(key::Reason::kUncachedInput, "input 1");
  std::optional<std::vector<cl_device_id>> devices;
  if (first->context == call.context && call.callback.is_valid()) {
    devices =
        chosen_devices(first->handle, devices_of(call.context), call.device_count, call.devices);
  }
  if (!devices) return key::Bypass(key::Reason::kUnsupportedCall, "an argument is unusual");
  request.devices = *std::move(devices);
  for (const std::optional<Program>& input : call.known_inputs) {
    const DeviceState* part = linkable_state(input, call.context, request.devices);
    if (part == nullptr || !part->has_key) {
      return key::Bypass(key::Reason::kUncachedInput,
                         "input " + std::to_string(request.recipe.inputs.size() + 1));
    }
    request.recipe.inputs.push_back(part->recipe);
    request.has_untrusted_input = request.has_untrusted_input || part->is_untrusted;
  }
  return std::nullopt;
}

Linked link_cached(const LinkCall& call, opencl::BuildRequest request) {
  const std::vector<cl_device_id> devices = request.devices;
  Attempt outcome;
  request.policy.compile = [&](const scan::Recipe& final, const std::string& salt) {
    Linked linked = link_in_driver(call, cl::options_pointer(cl::with_salt(final.options, salt)));
    outcome = std::move(linked.outcome);
    return cl::Built{outcome_of(outcome, linked.program.get(), devices, CL_LINK_PROGRAM_FAILURE),
                     std::move(linked.program)};
  };
  opencl::BuildResult result = the_builder().build(std::move(request));
  if (!result.entries.empty()) outcome = {};
  if (result.built.status == CL_SUCCESS) {
    registry().add({.handle = result.built.program.get(),
                    .context = call.context,
                    .state = std::make_shared<const ProgramState>(
                        ProgramState{device_states(result, devices)})});
  }
  return {std::move(outcome), std::move(result.built.program)};
}

Linked link(const LinkCall& call) {
  if (passing_through) return link_in_driver(call, call.options);
  opencl::BuildRequest request{call.context, {}, {.kind = key::Kind::kLink}, call.inputs};
  if (call.options != nullptr) request.recipe.options = call.options;
  const std::optional<key::Bypass> bypass = describe_link(call, request);
  if (!bypass) return link_cached(call, std::move(request));

  Linked linked = link_in_driver(call, call.options);
  request.recipe.inputs.assign(call.inputs.size(), nullptr);
  count_bypass(request.recipe, call.context, linked.program.get(),
               call.device_count > 0 ? call.devices : nullptr, *bypass, linked.outcome);
  return linked;
}

}  // namespace

cl_program link_program(cl_context context, cl_uint device_count, const cl_device_id* devices,
                        const char* options, cl_uint input_count, const cl_program* inputs,
                        Notify notify, void* user_data, cl_int* status) {
  if (input_count == 0 || inputs == nullptr) {
    return next.clLinkProgram(context, device_count, devices, options, input_count, inputs, notify,
                              user_data, status);
  }
  watch_drivers();
  LinkCall call{context, device_count, devices, options, {notify, user_data}};
  for (cl_program handle : std::span(inputs, input_count)) {
    const auto& input = call.known_inputs.emplace_back(registry().find(handle));
    call.inputs.push_back(input ? input->actual() : handle);
  }
  Linked linked = link(call);

  // The callback may count references, or release programs: the layer's own go first.
  call.known_inputs.clear();
  cl_program program = linked.program.release();
  if (program != nullptr) linked.outcome.shown = {};
  if (linked.outcome.notifies) {
    call.callback(program != nullptr ? program : linked.outcome.shown.get());
  }
  if (status != nullptr) *status = linked.outcome.status;
  return program;
}

}  // namespace clkiln::layer
