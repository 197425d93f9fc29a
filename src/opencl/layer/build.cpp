// clBuildProgram and clCompileProgram.

#include <algorithm>
#include <atomic>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/key/bypass.hpp"
#include "opencl/build/recover.hpp"
#include "opencl/cl/salt.hpp"
#include "opencl/layer/attempt.hpp"
#include "opencl/layer/calls.hpp"
#include "opencl/layer/devices.hpp"
#include "opencl/layer/program_state.hpp"
#include "opencl/layer/state.hpp"

namespace clkiln::layer {
namespace {

/// The arguments of either call, as the application gave them.
struct BuildCall {
  key::Kind kind;
  cl_program program;
  cl_uint device_count;
  const cl_device_id* devices;
  const char* options;
  Callback callback;
  cl_uint header_count = 0;
  const cl_program* headers = nullptr;
  const char** header_names = nullptr;

  [[nodiscard]] cl_int send(const char* with_options, const Callback& to) const {
    if (kind == key::Kind::kBuild) {
      return next.clBuildProgram(program, device_count, devices, with_options, to.notify,
                                 to.user_data);
    }
    return next.clCompileProgram(program, device_count, devices, with_options, header_count,
                                 headers, header_names, to.notify, to.user_data);
  }

  [[nodiscard]] Attempt run(const char* with_options) const {
    return attempt(callback, [&](const Callback& to) { return send(with_options, to); });
  }

  [[nodiscard]] cl_int failure_status() const {
    return kind == key::Kind::kBuild ? CL_BUILD_PROGRAM_FAILURE : CL_COMPILE_PROGRAM_FAILURE;
  }
};

/// Nothing if the headers are not plainly valid.
std::optional<scan::Recipe> recipe_of(const BuildCall& call, const Program& program) {
  scan::Recipe recipe{.kind = call.kind, .is_il = program.is_il, .text = program.text};
  if (call.options != nullptr) recipe.options = call.options;
  recipe.constants = program.constants;
  const bool none = call.header_count == 0;
  if (none != (call.headers == nullptr) || none != (call.header_names == nullptr)) {
    return std::nullopt;
  }
  for (cl_uint i = 0; i < call.header_count; ++i) {
    const auto header = registry().find(call.headers[i]);
    if (!header || !header->text || header->is_il || call.header_names[i] == nullptr) {
      return std::nullopt;
    }
    recipe.headers.push_back({call.header_names[i], *header->text});
  }
  return recipe;
}

/// Whether a call that ended so has undone the program's last build for these devices.
bool has_replaced_build(cl_int status, const Program& program,
                        const std::vector<cl_device_id>& devices) {
  if (status == CL_SUCCESS) return true;
  if (status == CL_INVALID_VALUE || status == CL_INVALID_DEVICE || status == CL_INVALID_OPERATION) {
    return false;
  }
  // It has emptied the program before it looks at the options.
  if (quirks_of(program.context).builds_start_afresh) return true;
  return std::ranges::any_of(devices, [&](cl_device_id device) {
    return build_status(program.handle, device) == CL_BUILD_ERROR;
  });
}

void count_unsupported(const BuildCall& call, const Program& program, const char* why,
                       const Attempt& outcome) {
  const scan::Recipe recipe{.kind = call.kind, .is_il = program.is_il, .text = program.text};
  // The program's state is unusual, so the driver is not asked for its kernels.
  count_bypass(recipe, program.context, nullptr, call.device_count > 0 ? call.devices : nullptr,
               key::Bypass(key::Reason::kUnsupportedCall, why), outcome);
}

/// The driver finds the right error, or builds.
Attempt leave_to_driver(const BuildCall& call, Program& program, const char* why) {
  Attempt outcome = call.run(call.options);
  count_unsupported(call, program, why, outcome);
  if (has_replaced_build(outcome.status, program, devices_of(call.program))) {
    const bool is_emptied = quirks_of(program.context).builds_start_afresh;
    drop_state(program, is_emptied ? Replay::kNone : Replay::kWhereUnbuilt);
  }
  return outcome;
}

/// Drivers refuse to build a program that has kernels, and those of a hit belong to the hidden one.
/// Nothing if this driver does not mind.
std::optional<Attempt> refusal_for_kernels(const BuildCall& call, const ProgramState& state) {
  const DeviceState& part = state.devices.front();
  if (call.kind == key::Kind::kCompile && quirks_of(part.device).compiles_despite_kernels) {
    return std::nullopt;
  }
  Attempt outcome = attempt(call.callback, [&](const Callback& to) {
    const char* options = cl::options_pointer(part.recipe->options);
    return next.clBuildProgram(state.hidden.get(), 0, nullptr, options, to.notify, to.user_data);
  });
  if (outcome.status == CL_SUCCESS) return std::nullopt;
  return outcome;
}

Attempt build_cached(const BuildCall& call, const Program& program,
                     const std::vector<cl_device_id>& devices, scan::Recipe recipe) {
  Attempt outcome;
  opencl::BuildRequest request{program.context, devices, std::move(recipe)};
  request.policy.compile = [&](const scan::Recipe& final, const std::string& salt) {
    outcome = call.run(cl::options_pointer(cl::with_salt(final.options, salt)));
    const cl_int status = outcome_of(outcome, call.program, devices, call.failure_status());
    // After a failure there may be a second call, which a driver may refuse for a reference.
    return cl::Built{
        status, status == CL_SUCCESS ? cl::Program::retain(next, call.program) : cl::Program()};
  };
  opencl::BuildResult result = the_builder().build(std::move(request));
  if (!result.entries.empty()) outcome = {};
  if (has_replaced_build(outcome.status, program, devices)) {
    registry().set_state(call.program, state_after(program, devices, std::move(result)));
  }
  return outcome;
}

Attempt build_known(const BuildCall& call, Program& program) {
  const cl::Quirks& quirks = quirks_of(program.context);
  if (call.kind == key::Kind::kCompile && quirks.compile_needs_sole_reference) {
    if (reference_count(program) > 1) {
      return leave_to_driver(call, program, "the program has further references");
    }
    if (program.has_hidden()) drop_state(program, Replay::kAll);
  }
  const auto buildable =
      quirks.builds_start_afresh ? devices_of(program.context) : devices_of(call.program);
  const auto devices = chosen_devices(call.program, buildable, call.device_count, call.devices);
  auto recipe = recipe_of(call, program);
  if (!devices || !recipe || !call.callback.is_valid()) {
    return leave_to_driver(call, program, "an argument is unusual");
  }
  if (program.kernels > 0) {
    const auto holder = program.holder();
    if (!holder || quirks.builds_start_afresh) {
      return leave_to_driver(call, program, "the program has kernels");
    }
    if (auto refusal = refusal_for_kernels(call, *holder)) return std::move(*refusal);
  }
  if (passing_through || depends_on_history(program, *devices, call.kind)) {
    drop_state(program, Replay::kAll);
    return leave_to_driver(call, program, "the outcome may depend on the program's earlier builds");
  }
  return build_cached(call, program, *devices, std::move(*recipe));
}

/// Puts a link that the driver has really done behind the result of one, and returns it.
cl_program link_afresh(const Program& program) {
  const std::vector<DeviceState>& parts = program.state->devices;
  std::vector<cl_device_id> devices(parts.size());
  std::ranges::transform(parts, devices.begin(), &DeviceState::device);
  auto state = std::make_shared<ProgramState>();
  state->hidden = opencl::compile_afresh(next, program.context, devices, *parts.front().recipe);
  state->visible = cl::Program::retain(next, program.handle);
  registry().set_state(program.handle, state);
  return state->hidden.get();
}

/// The specification forbids building the result of a link, but drivers do it. PoCL then aborts if
/// that program was loaded from a binary, or has been asked for one.
Attempt build_linked(BuildCall call, const Program& program) {
  call.program = program.actual();
  if (!program.has_hidden() && program.kernels == 0 && program.state->devices.front().has_key) {
    const auto link = [&] { call.program = link_afresh(program); };
    if (!the_builder().store().log.record_failure("cannot link again: ", {}, link)) {
      const bool is_built = call.kind == key::Kind::kBuild &&
                            scan::makes_executable(*program.state->devices.front().recipe);
      return {is_built ? CL_SUCCESS : CL_INVALID_OPERATION, is_built};
    }
  }
  Attempt outcome = call.run(call.options);
  count_unsupported(call, program, "the program is the result of a link", outcome);
  return outcome;
}

/// Once for a process, so that `explain` can say why it has no builds.
void remark_on_own_binary() {
  static std::atomic<bool> done = false;
  if (!done.exchange(true)) the_builder().store().log.remark(store::Remark::Kind::kOwnBinary);
}

cl_int build_or_compile(const BuildCall& call) {
  watch_drivers();
  auto program = registry().find(call.program);
  // One made from binaries is unknown, and has nothing to compile.
  const bool is_ours = program && (program->state || (program->text && !passing_through));
  if (!is_ours) {
    const cl_int status = call.send(call.options, call.callback);
    if (!program && status == CL_SUCCESS && !passing_through) remark_on_own_binary();
    return status;
  }

  Attempt outcome = program->text ? build_known(call, *program) : build_linked(call, *program);
  // The callback may count references, or release the program: the layer's own go first.
  program.reset();
  outcome.shown = {};
  if (outcome.notifies) call.callback(call.program);
  return outcome.status;
}

}  // namespace

cl_int build_program(cl_program program, cl_uint device_count, const cl_device_id* devices,
                     const char* options, Notify notify, void* user_data) {
  return build_or_compile(
      {key::Kind::kBuild, program, device_count, devices, options, {notify, user_data}});
}

cl_int compile_program(cl_program program, cl_uint device_count, const cl_device_id* devices,
                       const char* options, cl_uint header_count, const cl_program* headers,
                       const char** header_names, Notify notify, void* user_data) {
  const Callback callback{notify, user_data};
  return build_or_compile({key::Kind::kCompile, program, device_count, devices, options, callback,
                           header_count, headers, header_names});
}

}  // namespace clkiln::layer
