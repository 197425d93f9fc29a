// NVRTC's interface, as the application sees it.
//
// The application's handles are NVRTC's own, and NVRTC gets every call before the compile. After a
// hit its program stays uncompiled, and the entry answers. A call that the entry cannot answer has
// the program compiled after all. A program that was not made here passes untouched.
#pragma once

#include <atomic>
#include <map>
#include <memory>

#include "nvrtc/guest/compile.hpp"
#include "nvrtc/guest/stubs.hpp"
#include "os/mutex.hpp"

namespace clkiln::nvrtc {

/// Those of one NVRTC. Thread-safe, but for calls that change one program at once, as in NVRTC.
class Programs {
 public:
  explicit Programs(const Library& library) : library_(library) {}

  /// Empty for a function that needs no stand-in.
  Handler handler_for(const std::string& function);

 private:
  struct Program {
    Request request;
    bool has_been_compiled = false;
    std::optional<Result> stored;  ///< It lasts, since the application may point into it.
    bool is_answered_here = false;
    std::optional<key::Bypass> bypass;
  };
  using ProgramPtr = std::shared_ptr<Program>;
  /// Gives nothing if NVRTC must answer.
  using Answer = std::function<std::optional<Status>(const Result&, const Call&)>;

  ProgramPtr find(Handle handle);
  ProgramPtr take(Handle handle);

  Word create(const Call& call);
  Word destroy(const Call& call);
  Word add_name_expression(const Call& call);
  Word compile(const Call& call);
  Word ask(const Call& call, const Answer& answer);
  Word call_unknown(const Call& call, const std::string& function);

  void compile_after_all(Handle handle, Program& program, const std::string& why);

  const Library& library_;
  os::Mutex mutex_;
  std::map<Handle, ProgramPtr> programs_;
  /// An unknown function that the process has called, and that may change any later compile.
  std::atomic<const std::string*> unknown_setter_ = nullptr;
};

}  // namespace clkiln::nvrtc
