// The application's programs and kernels, and what stands behind them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "opencl/build/entry.hpp"
#include "opencl/cl/handle.hpp"
#include "opencl/scan/recipe.hpp"
#include "os/mutex.hpp"

namespace clkiln::layer {

/// What a program holds for one device.
struct DeviceState {
  cl_device_id device = nullptr;
  scan::RecipePtr recipe;
  bool has_key = false;
  bool is_hit = false;        ///< The application's own program has not been through this build.
  opencl::EntryPtr entry;     ///< What the binary forgets. Null where the driver has the answers.
  bool is_untrusted = false;  ///< As in opencl::BuildResult.
};

/// The outcome of a program's successful builds. All of its devices have an entry, or none has.
struct ProgramState {
  std::vector<DeviceState> devices;
  /// Keeps the application's program alive for the kernels of the hidden one.
  cl::Program visible;
  /// Made from the entries. A link returns the loaded program itself, and gets one only if the
  /// application builds it again; then there are no devices.
  cl::Program hidden;

  [[nodiscard]] bool is_loaded() const { return !devices.empty() && devices.front().entry; }
  [[nodiscard]] const DeviceState* on_device(cl_device_id device) const;
};

/// A program as it is at one moment.
struct Program {
  cl_program handle = nullptr;
  cl_context context = nullptr;
  std::shared_ptr<const std::string> text;  ///< Source or IL; null for the result of a link.
  bool is_il = false;
  std::map<std::uint32_t, std::string> constants;
  std::shared_ptr<const ProgramState> state;  ///< Null where the driver alone knows.
  std::size_t kernels = 0;
  /// A hit that a later call has replaced, for as long as its kernels live.
  std::weak_ptr<const ProgramState> outlived;

  [[nodiscard]] bool is_loaded() const { return state && state->is_loaded(); }
  [[nodiscard]] bool has_hidden() const { return state && state->hidden; }
  /// The build that has a hidden program, and so a reference to this one; null if there is none.
  [[nodiscard]] std::shared_ptr<const ProgramState> holder() const {
    return has_hidden() ? state : outlived.lock();
  }
  /// The driver's program that holds the code.
  [[nodiscard]] cl_program actual() const { return has_hidden() ? state->hidden.get() : handle; }
};

struct Kernel {
  cl_program program = nullptr;
  std::shared_ptr<const ProgramState> state;
  /// The kernels' facts, if they had to be found out after the build.
  std::shared_ptr<const std::vector<cl::KernelFacts>> recovered;
};

/// Counts the application's references, and forgets a program when neither they nor its kernels
/// are left. Handles that it does not know are ignored. Thread-safe.
class Registry {
 public:
  void add(Program program);
  std::optional<Program> find(cl_program handle);
  void set_state(cl_program handle, std::shared_ptr<const ProgramState> state);
  void set_constant(cl_program handle, std::uint32_t id, std::string value);
  void set_recovered(cl_program handle, std::shared_ptr<const std::vector<cl::KernelFacts>> facts);
  std::size_t hidden_programs_in(cl_context context);

  void add(cl_kernel handle, cl_program program, std::shared_ptr<const ProgramState> state);
  std::optional<Kernel> find(cl_kernel handle);

  void retain(cl_program handle);
  void retain(cl_kernel handle);
  /// Call these before the driver releases the object, or another thread's new object could have
  /// its address. Drop what they return after that: it may be the last hold on a hidden program.
  [[nodiscard]] std::shared_ptr<const ProgramState> release(cl_program handle);
  [[nodiscard]] std::pair<std::shared_ptr<const ProgramState>, std::shared_ptr<const ProgramState>>
  release(cl_kernel handle);

 private:
  struct CountedProgram {
    Program program;
    std::shared_ptr<const std::vector<cl::KernelFacts>> recovered;
    std::size_t references = 1;
  };
  struct CountedKernel {
    cl_program program = nullptr;
    std::shared_ptr<const ProgramState> state;
    std::size_t references = 1;
  };

  CountedProgram* locate(cl_program handle);
  std::shared_ptr<const ProgramState> forget_if_unused(CountedProgram& counted);

  // Destroying a ProgramState calls the driver, so none may be destroyed under this.
  os::Mutex mutex_;
  std::unordered_map<cl_program, CountedProgram> programs_;
  std::unordered_map<cl_kernel, CountedKernel> kernels_;
};

}  // namespace clkiln::layer
