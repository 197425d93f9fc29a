#include "opencl/cl/identity.hpp"

#include <CL/cl_ext.h>

#include <algorithm>
#include <array>

#include "base/path.hpp"
#include "base/text.hpp"
#include "opencl/cl/driver.hpp"
#include "opencl/cl/query.hpp"
#include "os/file.hpp"

namespace clkiln::cl {
namespace {

cl_device_id root_of(const Dispatch& cl, cl_device_id device) {
  while (cl_device_id parent = parent_device(cl, device)) device = parent;
  return device;
}

/// The device's answers to the row's queries, and its revision, which only the system may know.
std::string chip_of(const Dispatch& cl, cl_device_id device, const Quirks& quirks) {
  std::string chip;
  for (const unsigned query : quirks.chip_queries) {
    cl_uint number = 0;
    cl.clGetDeviceInfo(device, query, sizeof number, &number, nullptr);
    chip += std::to_string(number) + " ";
  }
  cl_device_pci_bus_info_khr at{};
  if (cl.clGetDeviceInfo(device, CL_DEVICE_PCI_BUS_INFO_KHR, sizeof at, &at, nullptr) != CL_SUCCESS)
    return chip;
  return chip + os::pci_revision(at.pci_domain, at.pci_bus, at.pci_device, at.pci_function);
}

}  // namespace

Identity identify(const Dispatch& cl, cl_device_id device) {
  device = root_of(cl, device);
  auto* platform = value<cl_platform_id>(cl.clGetDeviceInfo, device, CL_DEVICE_PLATFORM);
  const auto of_device = [&](cl_device_info name) {
    return text(cl.clGetDeviceInfo, device, name);
  };
  const auto type = value<cl_device_type>(cl.clGetDeviceInfo, device, CL_DEVICE_TYPE) &
                    ~cl_device_type{CL_DEVICE_TYPE_DEFAULT};
  const auto bits = value<cl_uint>(cl.clGetDeviceInfo, device, CL_DEVICE_ADDRESS_BITS);

  Identity identity;
  const std::string platform_name = text(cl.clGetPlatformInfo, platform, CL_PLATFORM_NAME);
  identity.driver_library = driver_library_of(cl, platform);
  identity.device_name = of_device(CL_DEVICE_NAME);
  identity.quirks = &quirks_of(platform_name, base::file_name_of(identity.driver_library));
  identity.kind = &kind_of(cl, device, *identity.quirks);
  identity.macros = macros_of(cl, device, *identity.quirks);
  identity.platform_name =
      &quirks_of(platform_name) == identity.quirks ? platform_name : identity.quirks->platform;
  identity.facts = {
      {"platform", "", platform_name},
      {"platform version", "", text(cl.clGetPlatformInfo, platform, CL_PLATFORM_VERSION)},
      {"device", "", identity.device_name},
      {"device vendor", "", of_device(CL_DEVICE_VENDOR)},
      {"device type", "", base::concat(std::to_string(type), ", ", std::to_string(bits), " bits")},
      {"device version", "", of_device(CL_DEVICE_VERSION)},
      {"driver version", "", of_device(CL_DRIVER_VERSION)},
      {"extensions", "", of_device(CL_DEVICE_EXTENSIONS)},
  };
  // One device name covers processors for which the driver writes different code.
  if ((type & CL_DEVICE_TYPE_CPU) != 0) {
    identity.facts.push_back({"instruction sets", "", os::processor_features()});
  }
  if (!identity.quirks->chip_queries.empty()) {
    identity.facts.push_back({"chip", "", chip_of(cl, device, *identity.quirks)});
  }
  const auto add_files = [&](const char* name, const std::vector<DriverFile>& files) {
    for (const DriverFile& file : files) {
      if (file.fingerprint.empty()) identity.missing_file = file.name;
      identity.facts.push_back({name, file.name, file.fingerprint});
      if (!file.path.empty()) identity.headers.emplace(file.path, file.changed);
    }
  };
  if (!identity.driver_library.empty()) {
    add_files("driver file", driver_files(identity.driver_library, *identity.quirks));
    add_files("driver file", device_files(identity.driver_library, *identity.kind));
  }
  add_files("layer", layer_files());

  watch_variables_since_load(*identity.quirks, identity.driver_library);
  const os::Environment variables = code_variables(*identity.quirks);
  return with_variables(std::move(identity), variables);
}

bool is_keyed(const Identity& device, std::string_view variable) {
  const auto version = std::ranges::find(device.facts, "platform version", &Identity::Fact::name);
  const auto is_release = [&](std::string_view mark) {
    return base::contains(version->value, mark);
  };
  return std::ranges::none_of(device.quirks->known_releases, is_release) ||
         is_listed(device.quirks->variables_of_known_releases, variable);
}

Identity with_variables(Identity device, const os::Environment& variables) {
  for (const auto& [name, setting] : variables) device.variables[name] = setting;
  std::erase_if(device.facts, [](const Identity::Fact& fact) { return fact.name == "variable"; });
  for (const auto& [name, setting] : device.variables) {
    if (is_keyed(device, name))
      device.facts.push_back({"variable", name, base::concat(name, "=", setting)});
  }
  return device;
}

bool has_same_headers(const Identity& device) {
  return std::ranges::all_of(device.headers, [](const auto& header) {
    return os::file_info(header.first).value_or(os::FileInfo{}).changed == header.second;
  });
}

std::string options_in_variables(const Identity& device) {
  std::string options;
  for (const auto& [name, value] : device.variables) {
    if (is_listed(device.quirks->option_variables, name)) options += value + " ";
  }
  return options;
}

cl_device_id parent_device(const Dispatch& cl, cl_device_id device) {
  std::array<cl_device_id, 1> parent{};
  const cl_int status =
      cl.clGetDeviceInfo(device, CL_DEVICE_PARENT_DEVICE, sizeof parent, parent.data(), nullptr);
  return status == CL_SUCCESS && parent[0] != device ? parent[0] : nullptr;
}

std::vector<cl_device_id> all_devices(const Dispatch& cl) {
  std::vector<cl_device_id> devices;
  for (cl_platform_id platform : all_platforms(cl)) {
    cl_uint count = 0;
    const cl_int status = cl.clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, nullptr, &count);
    if (status != CL_SUCCESS || count == 0) continue;
    devices.resize(devices.size() + count);
    check("clGetDeviceIDs", cl.clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, count,
                                              &devices[devices.size() - count], nullptr));
  }
  return devices;
}

std::shared_ptr<const Identity> Identities::of(cl_device_id device) {
  device = root_of(cl_, device);
  {
    const std::lock_guard lock(mutex_);
    if (const auto found = known_.find(device); found != known_.end()) return found->second;
  }
  auto identity = std::make_shared<const Identity>(identify(cl_, device));
  const std::lock_guard lock(mutex_);
  return known_.try_emplace(device, std::move(identity)).first->second;
}

std::shared_ptr<const Identity> Identities::of(cl_device_id device, cl_context context) {
  std::shared_ptr<const Identity> plain = of(device);
  const std::vector<unsigned>& wanted = plain->quirks->context_properties;
  if (wanted.empty()) return plain;
  const auto properties =
      list<cl_context_properties>(cl_.clGetContextInfo, context, CL_CONTEXT_PROPERTIES);
  auto identity = std::make_shared<Identity>(*plain);
  for (std::size_t i = 0; i + 1 < properties.size(); i += 2) {
    if (std::ranges::count(wanted, properties[i]) == 0) continue;
    const std::string name = std::to_string(properties[i]);
    identity->facts.push_back(
        {"context property", name, base::concat(name, "=", std::to_string(properties[i + 1]))});
  }
  return identity;
}

}  // namespace clkiln::cl
