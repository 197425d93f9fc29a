#include "engine/recover.hpp"

#include <algorithm>
#include <exception>
#include <utility>

#include "engine/driver.hpp"
#include "engine/pass_through.hpp"
#include "key/key.hpp"

namespace clkiln::engine {
namespace {

// NOLINTBEGIN(misc-no-recursion): as deep as the application nests its libraries.
bool has_source(const key::Recipe& recipe) {
  if (recipe.kind != key::Kind::kLink) return !recipe.is_il;
  return std::ranges::any_of(recipe.inputs, [](const auto& input) { return has_source(*input); });
}
// NOLINTEND(misc-no-recursion)

void correct_entry(store::Store& store, const base::Digest& key,
                   const std::vector<cl::KernelFacts>& kernels) {
  const store::EntryPtr entry = store.cache.find(key).entry;
  if (!entry || kernels_of(*entry) == kernels) return;
  add_to_entry(store, *entry, [&](store::Supplement& supplement) {
    supplement.kernels = kernels;
    return true;
  });
}

}  // namespace

// NOLINTNEXTLINE(misc-no-recursion): as deep as the application nests its libraries.
cl::Program compile_afresh(const cl::Dispatch& cl, cl_context context,
                           std::span<const cl_device_id> devices, const key::Recipe& recipe) {
  std::vector<cl::Program> owners;
  std::vector<cl_program> inputs;
  for (const key::RecipePtr& input : recipe.inputs) {
    inputs.push_back(owners.emplace_back(compile_afresh(cl, context, devices, *input)).get());
  }
  key::IncludeWatch headers(recipe);
  cl::Built built = compile(cl, context, devices, recipe, inputs);
  cl::check("a compile", built.status);
  if (!headers.all_is_as_keyed()) throw base::Error("changed header");
  return std::move(built.program);
}

bool may_have_lost_arguments(const key::Recipe& recipe, const cl::Quirks& quirks) {
  return quirks.objects_forget_arguments && recipe.kind == key::Kind::kLink && has_source(recipe);
}

std::vector<cl::KernelFacts> recover_arguments(Engine& engine, cl_context context,
                                               cl_device_id device, const key::Recipe& recipe) {
  const cl::Dispatch& cl = engine.dispatch();
  const PassThrough pass_through(cl, device);
  std::vector<cl::KernelFacts> kernels;
  try {
    const std::shared_ptr<const cl::Identity> identity = engine.identities().of(device);
    const cl::Program fresh = compile_afresh(cl, context, {&device, 1}, recipe);
    kernels = cl::describe_kernels(cl, fresh.get(), *identity->quirks);
    correct_entry(engine.store(), key::key_of(recipe, *identity).digest, kernels);
  } catch (const std::exception& error) {
    engine.store().log.record_error(std::string("cannot recover argument info: ") + error.what());
  }
  return kernels;
}

}  // namespace clkiln::engine
