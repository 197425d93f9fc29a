#include "opencl/layer/registry.hpp"

#include <algorithm>
#include <mutex>
#include <utility>

namespace clkiln::layer {

const DeviceState* ProgramState::on_device(cl_device_id device) const {
  const auto found = std::ranges::find(devices, device, &DeviceState::device);
  return found == devices.end() ? nullptr : &*found;
}

Registry::CountedProgram* Registry::locate(cl_program handle) {
  const auto found = programs_.find(handle);
  return found == programs_.end() ? nullptr : &found->second;
}

std::shared_ptr<const ProgramState> Registry::forget_if_unused(CountedProgram& counted) {
  if (counted.references > 0 || counted.program.kernels > 0) return nullptr;
  auto state = std::move(counted.program.state);
  cl_program handle = counted.program.handle;
  programs_.erase(handle);
  return state;
}

void Registry::add(Program program) {
  CountedProgram counted{std::move(program)};
  const std::lock_guard lock(mutex_);
  std::swap(programs_[counted.program.handle], counted);
}

std::optional<Program> Registry::find(cl_program handle) {
  const std::lock_guard lock(mutex_);
  if (const CountedProgram* counted = locate(handle)) return counted->program;
  return std::nullopt;
}

void Registry::set_state(cl_program handle, std::shared_ptr<const ProgramState> state) {
  const std::lock_guard lock(mutex_);
  CountedProgram* counted = locate(handle);
  if (counted == nullptr) return;
  Program& program = counted->program;
  if (program.kernels > 0 && program.has_hidden()) program.outlived = program.state;
  program.state.swap(state);
}

void Registry::set_constant(cl_program handle, std::uint32_t id, std::string value) {
  const std::lock_guard lock(mutex_);
  if (CountedProgram* counted = locate(handle)) counted->program.constants[id] = std::move(value);
}

void Registry::set_recovered(cl_program handle,
                             std::shared_ptr<const std::vector<cl::KernelFacts>> facts) {
  const std::lock_guard lock(mutex_);
  if (CountedProgram* counted = locate(handle)) counted->recovered = std::move(facts);
}

std::size_t Registry::hidden_programs_in(cl_context context) {
  const std::lock_guard lock(mutex_);
  return static_cast<std::size_t>(std::ranges::count_if(programs_, [&](const auto& item) {
    return item.second.program.context == context && item.second.program.has_hidden();
  }));
}

void Registry::add(cl_kernel handle, cl_program program,
                   std::shared_ptr<const ProgramState> state) {
  CountedKernel kernel{program, std::move(state)};
  const std::lock_guard lock(mutex_);
  if (CountedProgram* counted = locate(program)) {
    std::swap(kernels_[handle], kernel);
    ++counted->program.kernels;
  }
}

std::optional<Kernel> Registry::find(cl_kernel handle) {
  const std::lock_guard lock(mutex_);
  const auto found = kernels_.find(handle);
  if (found == kernels_.end()) return std::nullopt;
  const CountedKernel& kernel = found->second;
  const CountedProgram* counted = locate(kernel.program);
  return Kernel{kernel.program, kernel.state, counted != nullptr ? counted->recovered : nullptr};
}

void Registry::retain(cl_program handle) {
  const std::lock_guard lock(mutex_);
  if (CountedProgram* counted = locate(handle)) ++counted->references;
}

void Registry::retain(cl_kernel handle) {
  const std::lock_guard lock(mutex_);
  if (const auto found = kernels_.find(handle); found != kernels_.end()) ++found->second.references;
}

std::shared_ptr<const ProgramState> Registry::release(cl_program handle) {
  const std::lock_guard lock(mutex_);
  CountedProgram* counted = locate(handle);
  if (counted == nullptr || counted->references == 0) return nullptr;
  --counted->references;
  return forget_if_unused(*counted);
}

std::pair<std::shared_ptr<const ProgramState>, std::shared_ptr<const ProgramState>>
Registry::release(cl_kernel handle) {
  const std::lock_guard lock(mutex_);
  const auto found = kernels_.find(handle);
  if (found == kernels_.end() || --found->second.references > 0) return {};
  CountedKernel kernel = std::move(found->second);
  kernels_.erase(found);
  CountedProgram* counted = locate(kernel.program);
  if (counted == nullptr) return {std::move(kernel.state), nullptr};
  --counted->program.kernels;
  return {std::move(kernel.state), forget_if_unused(*counted)};
}

}  // namespace clkiln::layer
