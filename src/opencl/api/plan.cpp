#include "opencl/api/plan.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "opencl/api/refusal.hpp"
#include "opencl/api/request.hpp"
#include "opencl/scan/directives.hpp"
#include "opencl/scan/includes.hpp"

namespace clkiln::api {
namespace {

bool supports(const cl::Dispatch& cl, cl_device_id device, const Precision* precision) {
  if (precision == nullptr || precision->extension.empty()) return true;
  const std::string extensions = cl::text(cl.clGetDeviceInfo, device, CL_DEVICE_EXTENSIONS);
  return std::ranges::count(base::split(extensions, " "), precision->extension) > 0;
}

std::string_view device_type_of(const cl::Dispatch& cl, cl_device_id device) {
  const auto type = cl::value<cl_device_type>(cl.clGetDeviceInfo, device, CL_DEVICE_TYPE);
  if ((type & CL_DEVICE_TYPE_CPU) != 0) return "CPU";
  if ((type & CL_DEVICE_TYPE_GPU) != 0) return "GPU";
  return (type & CL_DEVICE_TYPE_ACCELERATOR) != 0 ? "ACCELERATOR" : "UNKNOWN";
}

std::string defines_for(const cl::Dispatch& cl, cl_device_id device,
                        const clkiln_request& request) {
  const auto vendor = cl::value<cl_uint>(cl.clGetDeviceInfo, device, CL_DEVICE_VENDOR_ID);
  std::string lines;
  const auto add = [&](std::string_view name, std::string_view value) {
    lines += base::concat("#define ", name, " ", value, "\n");
  };
  for (const clkiln_define& define : defines_of(request)) {
    if (define.vendor != 0 && define.vendor != vendor) continue;
    const std::string number = std::to_string(define.number);
    add(view(define.name), present(define.text) ? view(define.text) : number);
  }
  if (const Precision* precision = find_precision(request.precision)) {
    add("PRECISION", std::to_string(precision->value));
    if (!precision->extension.empty()) {
      lines += base::concat("#pragma OPENCL EXTENSION ", precision->extension, " : enable\n");
    }
  }
  if (!view(request.routine).empty()) add(base::concat("ROUTINE_", view(request.routine)), "1");
  return lines;
}

/// The request's own come last, so that they win. With nothing to add they stay as they are, absent
/// or empty, and so make the same key as under the layer.
std::optional<std::string> options_for(const cl::Dispatch& cl, cl_device_id device,
                                       const clkiln_request& request, const Preamble& preamble) {
  std::vector<std::string> pieces;
  if (!preamble.options.empty() && request.input_count == 0) pieces.push_back(preamble.options);
  if (present(request.device_type_prefix)) {
    pieces.push_back(base::concat("-D", view(request.device_type_prefix), "DEVICE_TYPE_",
                                  device_type_of(cl, device)));
  }
  if (present(request.options)) pieces.emplace_back(view(request.options));
  return pieces.empty() ? std::nullopt : std::optional(base::join(pieces, " "));
}

/// A loader would call a function that an older driver lacks.
bool takes_il(const cl::Dispatch& cl, cl_device_id device, const clkiln_request& request) {
  const std::string least = request.constant_count > 0 ? "OpenCL 2.2" : "OpenCL 2.1";
  return cl::text(cl.clGetDeviceInfo, device, CL_DEVICE_VERSION) >= least;
}

/// The outcome for a device that lacks what the request needs.
std::optional<DeviceResult> unsupported(const cl::Dispatch& cl, cl_context context,
                                        cl_device_id device, const clkiln_request& request) {
  const auto failure = [&](cl_int status, std::string_view why) {
    return DeviceResult{.context = context,
                        .device = device,
                        .status = status,
                        .problem = problem_text(cl, view(request.name), device, why)};
  };
  if (const Precision* precision = find_precision(request.precision);
      !supports(cl, device, precision)) {
    return failure(precision->unsupported,
                   base::concat(precision->name, " precision needs ", precision->extension,
                                ", which it lacks; use another precision or device"));
  }
  if (present(request.il) && !takes_il(cl, device, request))
    return failure(CL_INVALID_OPERATION, "it takes no IL, or no constants; give it a source");
  return std::nullopt;
}

/// What the request gives to every device alike.
scan::Recipe common_part(const clkiln_request& request) {
  scan::Recipe recipe{.is_il = present(request.il), .text = view(request.il)};
  if (request.compile_only != CL_FALSE) recipe.kind = key::Kind::kCompile;
  if (request.input_count > 0) recipe.kind = key::Kind::kLink;
  for (const clkiln_constant& constant : constants_of(request))
    recipe.constants[constant.id] = view(constant);
  for (const clkiln_header& header : headers_of(request))
    recipe.headers.push_back({std::string(view(header.name)), std::string(view(header.text))});
  return recipe;
}

std::vector<std::shared_ptr<const HeldProgram>> linked_for(cl_context context, cl_device_id device,
                                                           const clkiln_request& request) {
  std::vector<std::shared_ptr<const HeldProgram>> programs;
  for (const clkiln_result* input : std::span(request.inputs, request.input_count)) {
    const auto refusal = [&](std::string_view why) {
      return Refusal(CL_INVALID_PROGRAM, base::concat("input ", std::to_string(programs.size() + 1),
                                                      " of the link ", why));
    };
    if (input == nullptr) throw refusal("is null");
    const auto found = std::ranges::find_if(input->outcomes, [&](const DeviceResult& outcome) {
      return outcome.context == context && outcome.device == device && outcome.program;
    });
    if (found == input->outcomes.end())
      throw refusal("has no program for a device of the target; compile it for the same target");
    if (found->program->is_executable) throw refusal("is an executable; make it with compile_only");
    programs.push_back(found->program);
  }
  return programs;
}

/// Some drivers take further options from the environment. Throws key::Bypass.
bool variables_stand_alone(const cl::Identity& device) {
  return std::ranges::all_of(device.variables, [&](const auto& variable) {
    return !cl::is_listed(device.quirks->option_variables, variable.first) ||
           !scan::options_look_for_files(variable.second);
  });
}

}  // namespace

const Source& Body::source() {
  if (source_) return *source_;
  if (request_.write_source == nullptr)
    return source_.emplace(Source::verbatim(view(request_.source)));

  const std::string callback =
      base::concat("the source callback of \"", base::printable(view(request_.name)), "\" ");
  clkiln_source written;
  const cl_int status = request_.write_source(&written, request_.write_source_data);
  if (status != CL_SUCCESS) {
    throw Refusal(status, base::concat(callback, "returned ", cl::status_name(status)));
  }
  if (written.source.blank()) {
    throw Refusal(CL_INVALID_VALUE, callback + "left the source empty; add a part");
  }
  return source_.emplace(std::move(written.source));
}

std::vector<DeviceResult> Plan::outcomes(Devices devices, const BuilderPtr& builder) const {
  std::vector<DeviceResult> all = refused;
  for (const auto& compilation : compilations) {
    const std::vector<DeviceResult>& own = compilation->run(builder);
    all.insert(all.end(), own.begin(), own.end());
  }
  std::ranges::sort(
      all, {}, [&](const DeviceResult& one) { return std::ranges::find(devices, one.device); });
  return all;
}

Plan make_plan(const cl::Dispatch& cl, const ResolvedTarget& resolved, Body& body,
               const std::vector<Preamble>& preambles) {
  const clkiln_request& request = body.request();
  const scan::Recipe common = common_part(request);
  Plan plan;
  std::vector<Input> inputs;
  auto next_preamble = preambles.begin();
  for (cl_device_id device : resolved.devices()) {
    const Preamble& preamble = *next_preamble++;
    if (auto failure = unsupported(cl, resolved.context(), device, request)) {
      plan.refused.push_back(*std::move(failure));
      continue;
    }
    Input input{.name = std::string(view(request.name)),
                .context = resolved.context(),
                .devices = {device},
                .options = options_for(cl, device, request, preamble),
                .rest = common,
                .linked = linked_for(resolved.context(), device, request)};
    if (!common.is_il && input.linked.empty()) {
      input.source = body.source().after(
          {{"<defines>", defines_for(cl, device, request)}, {"<header>", preamble.header}});
    }
    const auto same = std::ranges::find_if(inputs, [&](const Input& other) {
      return other.options == input.options && other.source == input.source &&
             other.linked == input.linked;
    });
    if (same != inputs.end()) {
      same->devices.push_back(device);
    } else {
      inputs.push_back(std::move(input));
    }
  }
  for (Input& input : inputs)
    plan.compilations.push_back(std::make_unique<Compilation>(std::move(input)));
  return plan;
}

// A bypass says no, and so does a device that cannot be identified.
bool is_self_contained(const Plan& plan, opencl::Builder& builder) {
  return base::default_on<base::Error>([&] {
    return std::ranges::all_of(plan.compilations, [&](const auto& compilation) {
      const Input& input = compilation->input();
      return input.linked.empty() && scan::stands_alone(input.source.text()) &&
             !scan::options_look_for_files(input.options.value_or("") + " " +
                                           builder.settings().build_options) &&
             std::ranges::all_of(input.devices, [&](cl_device_id device) {
               return variables_stand_alone(*builder.identities().of(device));
             });
    });
  });
}

}  // namespace clkiln::api
