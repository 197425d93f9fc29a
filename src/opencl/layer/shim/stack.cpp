#include "opencl/layer/shim/stack.hpp"

#include <CL/cl_layer.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <exception>
#include <string>
#include <vector>

#include "base/path.hpp"
#include "base/text.hpp"
#include "opencl/cl/loader_search.hpp"
#include "os/host.hpp"
#include "os/module.hpp"
#include "os/process.hpp"

namespace clkiln::shim {
namespace {

constexpr cl_uint kEntries = sizeof(cl::Dispatch) / sizeof(void*);

/// The search paths of the program, and of each library that links against the loader.
os::Linkage linkage_of_users() {
  os::Linkage all = os::linkage_of(os::program_path());
  for (const base::Path& file : os::LoadedLibraries().users_of(os::kLoaderNames.front())) {
    const os::Linkage one = os::linkage_of(file);
    all.rpath.insert(all.rpath.end(), one.rpath.begin(), one.rpath.end());
    all.runpath.insert(all.runpath.end(), one.runpath.begin(), one.runpath.end());
  }
  return all;
}

base::Path own_path() {
  return os::real_path(os::library_holding(&kEntries));
}

/// The loader that a wheel has brought under another name, and that Python's module has put the
/// shim in front of. Empty if there is none, or some library wants the usual one.
base::Path bundled_loader() {
  const os::LoadedLibraries loaded;
  const auto is_alias = [](const base::Path& user) {
    return base::file_name_of(user).starts_with("libclkiln-shim");
  };
  if (!std::ranges::all_of(loaded.users_of(os::kLoaderNames.front()), is_alias)) return {};
  return loaded.first_named("libOpenCL-");
}

/// Empty if there is none.
base::Path real_loader() {
  if (base::Path bundled = bundled_loader(); !bundled.empty()) return bundled;
  const os::Linkage linkage = linkage_of_users();
  for (const std::string_view name : os::kLoaderNames) {
    base::Path path = cl::find_loader(name, linkage);
    if (!path.empty()) return path;
  }
  return {};
}

void bind_loader(const base::Path& path, Table& table) {
  const os::Library loader(path);
#define CLKILN_EXPORT(version, name, arity) loader.bind(table.name, #name);
#include "opencl/layer/shim/functions.inc"
#undef CLKILN_EXPORT
}

/// The table of the layer at `path` over `below`. Like a loader, it skips a layer that does not
/// work. Tables are never freed: each layer may keep a pointer to the one below it.
const Table* with_layer(const base::Path& path, const Table* below) {
  const std::optional<os::Library> library = os::Library::try_load(path);
  if (!library) return below;
  pfn_clGetLayerInfo get_info = nullptr;
  pfn_clInitLayer initialize = nullptr;
  library->bind(get_info, "clGetLayerInfo");
  library->bind(initialize, "clInitLayer");
  cl_layer_api_version version = 0;
  cl_uint count = 0;
  const cl::Dispatch* offered = nullptr;
  if (get_info == nullptr || initialize == nullptr ||
      get_info(CL_LAYER_API_VERSION, sizeof version, &version, nullptr) != CL_SUCCESS ||
      version != CL_LAYER_API_VERSION_100 ||
      initialize(kEntries, below, &count, &offered) != CL_SUCCESS || offered == nullptr) {
    return below;
  }
  std::array<void*, kEntries> own{};
  std::array<void*, kEntries> merged{};
  std::memcpy(own.data(), offered, std::min(count, kEntries) * sizeof(void*));
  std::memcpy(merged.data(), static_cast<const cl::Dispatch*>(below), sizeof merged);
  std::ranges::transform(own, merged, merged.begin(),
                         [](void* upper, void* lower) { return upper != nullptr ? upper : lower; });
  static auto* const tables = new std::vector<const Table*>;
  auto* table = new Table(*below);
  std::memcpy(static_cast<cl::Dispatch*>(table), merged.data(), sizeof merged);
  return tables->emplace_back(table);
}

Table loader_table{};

/// Nearest the driver first. A loader that takes layers loads the user's own, at its first call.
std::vector<base::Path> layers_over(const base::Path& loader) {
  std::vector<base::Path> layers;
  const auto add = [&](const base::Path& path) {
    base::Path real = os::real_path(path);
    if (std::ranges::count(layers, real) == 0) layers.push_back(std::move(real));
  };
  const std::string listed = os::get_variable("OPENCL_LAYERS").value_or("");
  if (!cl::takes_layers(loader)) {
    std::ranges::for_each(base::split(listed, ":"), add);
  } else if (cl_uint count = 0; !listed.empty() && loader_table.clGetPlatformIDs != nullptr) {
    loader_table.clGetPlatformIDs(0, nullptr, &count);  // So that they are there for the key.
  }
  add(base::parent_of(base::parent_of(own_path())) / "libclkiln-layer.so");
  return layers;
}

const Table* build_stack() noexcept {
  const os::CallerGuard caller_guard;
  const Table* table = &loader_table;
  try {
    const base::Path loader = real_loader();
    if (loader.empty()) return table;
    bind_loader(loader, loader_table);
    for (const base::Path& layer : layers_over(loader)) table = with_layer(layer, table);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): what has loaded serves.
  }
  return table;
}

std::atomic<const Table*> finished_stack = nullptr;

[[gnu::noinline]] const Table& first_top() {
  // A layer or a driver may call OpenCL while it is being loaded.
  static thread_local bool building = false;
  if (building) return loader_table;
  building = true;
  static const Table* const stack = build_stack();
  finished_stack = stack;
  return *stack;
}

}  // namespace

const Table& top() noexcept {
  const Table* stack = finished_stack.load(std::memory_order_acquire);
  return stack != nullptr ? *stack : first_top();
}

}  // namespace clkiln::shim
