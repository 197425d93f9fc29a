#include "layer/shim/stack.hpp"

#include <CL/cl_layer.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <exception>
#include <string>
#include <vector>

#include "base/environment.hpp"
#include "base/library.hpp"
#include "base/linker.hpp"
#include "base/path.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "cl/loader_search.hpp"

namespace clkiln::shim {
namespace {

constexpr cl_uint kEntries = sizeof(cl::Dispatch) / sizeof(void*);

/// The search paths of the program, and of each library that links against the loader.
base::Linkage linkage_of_users() {
  base::Linkage all = base::linkage_of(base::program_path());
  for (const std::string& file : base::LoadedLibraries().users_of(cl::kLoaderNames.front())) {
    const base::Linkage one = base::linkage_of(file);
    all.rpath.insert(all.rpath.end(), one.rpath.begin(), one.rpath.end());
    all.runpath.insert(all.runpath.end(), one.runpath.begin(), one.runpath.end());
  }
  return all;
}

std::string own_path() {
  return base::real_path(base::library_holding(&kEntries));
}

/// Empty if there is none.
std::string real_loader() {
  const base::Linkage linkage = linkage_of_users();
  for (const std::string_view name : cl::kLoaderNames) {
    std::string path = cl::find_loader(name, linkage);
    // An archiver may have turned the shim's links into copies.
    if (!path.empty() && base::real_path(path) != own_path()) return path;
  }
  return {};
}

void bind_loader(const std::string& path, Table& table) {
  const base::Library loader(path);
#define CLKILN_EXPORT(version, name, arity) loader.bind(table.name, #name);
#include "layer/shim/functions.inc"
#undef CLKILN_EXPORT
}

/// The table of the layer at `path` over `below`. Like a loader, it skips a layer that does not
/// work. Tables are never freed: each layer may keep a pointer to the one below it.
const Table* with_layer(const std::string& path, const Table* below) try {
  const base::Library library(path);
  pfn_clGetLayerInfo get_info = nullptr;
  pfn_clInitLayer initialize = nullptr;
  library.bind(get_info, "clGetLayerInfo");
  library.bind(initialize, "clInitLayer");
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
} catch (const std::exception&) {
  return below;
}

/// Nearest the driver first. A loader that takes layers loads the user's own.
std::vector<std::string> layers_over(const std::string& loader) {
  std::vector<std::string> layers;
  const auto add = [&](std::string_view path) {
    std::string real = base::real_path(std::string(path));
    if (std::ranges::count(layers, real) == 0) layers.push_back(std::move(real));
  };
  if (!cl::takes_layers(loader)) {
    const std::string listed = base::get_variable("OPENCL_LAYERS").value_or("");
    std::ranges::for_each(base::split(listed, ":"), add);
  }
  add(base::join_path(base::parent_of(base::parent_of(own_path())), "libclkiln-layer.so"));
  return layers;
}

Table loader_table{};

const Table* build_stack() noexcept {
  const base::ErrnoGuard errno_guard;
  const Table* table = &loader_table;
  try {
    const std::string loader = real_loader();
    if (loader.empty()) return table;
    bind_loader(loader, loader_table);
    for (const std::string& layer : layers_over(loader)) table = with_layer(layer, table);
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
