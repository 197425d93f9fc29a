// One NVRTC of the process, with its own functions. Building clkiln needs no header of CUDA's.
#pragma once

#include <array>
#include <functional>
#include <map>
#include <memory>
#include <string>

#include "nvrtc/build/conditions.hpp"
#include "nvrtc/identity.hpp"
#include "os/hooks.hpp"

namespace clkiln::nvrtc {

/// nvrtcResult.
enum Status : int { kSuccess = 0, kNoExpressionAfterCompile = 8, kExpressionNotValid = 10 };

/// nvrtcProgram.
using Handle = void*;

/// A function "nvrtcGet<kind>" gives each of these, and "nvrtcGet<kind>Size" its size.
inline constexpr std::array<std::string_view, 7> kOutputKinds = {
    "PTX", "CUBIN", "LTOIR", "NVVM", "OptiXIR", "TileIR", kLogOutput};

/// Thread-safe.
class Library {
 public:
  /// Before its functions are redirected. It calls none of them, since it may still be loading.
  explicit Library(os::PinnedLibrary library);

  [[nodiscard]] const os::PinnedLibrary& pinned() const { return library_; }
  [[nodiscard]] const std::map<std::string, void*, std::less<>>& functions() const {
    return functions_;
  }

  [[nodiscard]] Version version() const;
  /// The first fields of a key. Throws key::Bypass.
  [[nodiscard]] std::vector<key::Field> fields() const;

  using Program = std::unique_ptr<void, std::function<void(Handle)>>;
  /// For a worker. Throws base::Error, as does `log_of`.
  [[nodiscard]] Program create(const Request& request) const;
  [[nodiscard]] std::string log_of(Handle program) const;

  [[nodiscard]] Status compile(Handle program, const std::vector<std::string>& options) const;
  /// Of a program that has been compiled. Throws base::Error.
  [[nodiscard]] Result result_of(Handle program, const Request& request) const;

 private:
  template <class... Arguments>
  Status call(std::string_view name, Arguments... arguments) const;
  /// Throws base::Error unless it succeeds.
  template <class... Arguments>
  void expect(const std::string& name, Arguments... arguments) const;
  [[nodiscard]] std::string output_of(Handle program, std::string_view kind) const;

  os::PinnedLibrary library_;
  std::map<std::string, void*, std::less<>> functions_;
  std::vector<key::Field> first_variables_ = loading_variable_fields();
};

}  // namespace clkiln::nvrtc
