#include "opencl/build/recover.hpp"

#include <algorithm>
#include <utility>

#include "opencl/build/driver.hpp"
#include "opencl/build/stored_entry.hpp"
#include "opencl/scan/key.hpp"

namespace clkiln::opencl {
namespace {

// NOLINTBEGIN(misc-no-recursion): as deep as the application nests its libraries.
bool has_source(const scan::Recipe& recipe) {
  if (recipe.kind != key::Kind::kLink) return !recipe.is_il;
  return std::ranges::any_of(recipe.inputs, [](const auto& input) { return has_source(*input); });
}
// NOLINTEND(misc-no-recursion)

void correct_entry(store::Store& store, const key::Key& key,
                   const std::vector<cl::KernelFacts>& kernels) {
  const store::EntryPtr entry = find_entry(store, key);
  if (!entry || kernels_of(with_facts(*entry)) == kernels) return;
  engine::add_to_entry(store, *entry, [&](store::Supplement& supplement) {
    supplement.facts = encode_kernels(kernels);
    return true;
  });
}

}  // namespace

// NOLINTNEXTLINE(misc-no-recursion): as deep as the application nests its libraries.
cl::Program compile_afresh(const cl::Dispatch& cl, cl_context context,
                           std::span<const cl_device_id> devices, const scan::Recipe& recipe) {
  std::vector<cl::Program> owners;
  std::vector<cl_program> inputs;
  for (const scan::RecipePtr& input : recipe.inputs) {
    inputs.push_back(owners.emplace_back(compile_afresh(cl, context, devices, *input)).get());
  }
  scan::IncludeWatch headers(recipe);
  cl::Built built = compile(cl, context, devices, recipe, inputs);
  cl::check("a compile", built.status);
  if (!headers.all_is_as_keyed()) throw base::Error("changed header");
  return std::move(built.program);
}

bool may_have_lost_arguments(const scan::Recipe& recipe, const cl::Quirks& quirks) {
  return quirks.objects_forget_arguments && recipe.kind == key::Kind::kLink && has_source(recipe);
}

std::vector<cl::KernelFacts> recover_arguments(Builder& builder, cl_context context,
                                               cl_device_id device, const scan::Recipe& recipe) {
  const cl::Dispatch& cl = builder.dispatch();
  const PassThrough pass_through(cl, device);
  std::vector<cl::KernelFacts> kernels;
  builder.store().log.record_failure("cannot recover argument info: ", {}, [&] {
    const std::shared_ptr<const cl::Identity> identity = builder.identities().of(device);
    const cl::Program fresh = compile_afresh(cl, context, {&device, 1}, recipe);
    kernels = cl::describe_kernels(cl, fresh.get(), *identity->quirks);
    correct_entry(builder.store(), scan::key_of(recipe, *identity), kernels);
  });
  return kernels;
}

}  // namespace clkiln::opencl
