#include "nvrtc/guest/programs.hpp"

#include <algorithm>
#include <mutex>

#include "base/text.hpp"
#include "os/host.hpp"

namespace clkiln::nvrtc {
namespace {

/// They change no compile that is cached, and answer the same for a program that is not compiled.
constexpr auto kIndifferent = std::to_array<std::string_view>(
    {"nvrtcVersion", "nvrtcGetErrorString", "nvrtcGetNumSupportedArchs", "nvrtcGetSupportedArchs",
     "nvrtcGetPCHHeapSize", "nvrtcSetPCHHeapSize", "nvrtcGetPCHCreateStatus",
     "nvrtcGetPCHHeapSizeRequired", "nvrtcInstallBundledHeaders", "nvrtcRemoveBundledHeaders",
     "__nvrtcCPEx"});

bool has_succeeded(Word status) {
  return static_cast<int>(status) == kSuccess;
}

/// No exception and no change of errno reaches the application. Returns whether it went well.
bool guarded(base::Action action) noexcept {
  const os::CallerGuard guard;
  try {
    action();
    return true;
  } catch (const std::exception&) {
    return false;
  }
}

/// Throws for a null among them.
std::vector<std::string> texts_in(const char* const* texts, int count) {
  if (count < 0 ||
      (count > 0 && (texts == nullptr || std::count(texts, texts + count, nullptr) > 0)))
    throw base::Error("an argument is null");
  return {texts, texts + count};
}

std::optional<Status> give_size(const std::string& bytes, std::size_t* size) {
  if (size == nullptr) return std::nullopt;
  *size = bytes.size();
  return kSuccess;
}

std::optional<Status> give_bytes(const std::string& bytes, char* into) {
  if (into == nullptr) return std::nullopt;
  std::ranges::copy(bytes, into);
  return kSuccess;
}

std::optional<Status> give_lowered_name(const Result& result, const Call& call) {
  const auto* expression = call.argument<const char*>(1);
  auto* name = call.argument<const char**>(2);
  if (expression == nullptr || name == nullptr) return std::nullopt;
  const auto found = result.lowered_names.find(expression);
  *name = found != result.lowered_names.end() ? found->second.c_str() : nullptr;
  return *name != nullptr ? kSuccess : kExpressionNotValid;
}

}  // namespace

Handler Programs::handler_for(const std::string& function) {
  const auto asking = [this](const Answer& answer) {
    return [this, answer](const Call& call) { return ask(call, answer); };
  };
  if (std::ranges::count(kIndifferent, function) > 0) return {};
  if (function == "nvrtcCreateProgram") return std::bind_front(&Programs::create, this);
  if (function == "nvrtcDestroyProgram") return std::bind_front(&Programs::destroy, this);
  if (function == "nvrtcCompileProgram") return std::bind_front(&Programs::compile, this);
  if (function == "nvrtcAddNameExpression")
    return std::bind_front(&Programs::add_name_expression, this);
  if (function == "nvrtcGetLoweredName") return asking(give_lowered_name);
  for (const std::string_view kind : kOutputKinds) {
    if (function == base::concat("nvrtcGet", kind, "Size")) {
      return asking([kind](const Result& result, const Call& call) {
        return give_size(result.outputs.at(std::string(kind)), call.argument<std::size_t*>(1));
      });
    }
    if (function == base::concat("nvrtcGet", kind)) {
      return asking([kind](const Result& result, const Call& call) {
        return give_bytes(result.outputs.at(std::string(kind)), call.argument<char*>(1));
      });
    }
  }
  return [this, function](const Call& call) { return call_unknown(call, function); };
}

Programs::ProgramPtr Programs::find(Handle handle) {
  const std::lock_guard lock(mutex_);
  const auto found = programs_.find(handle);
  return found == programs_.end() ? nullptr : found->second;
}

Programs::ProgramPtr Programs::take(Handle handle) {
  const std::lock_guard lock(mutex_);
  const auto found = programs_.extract(handle);
  return found ? found.mapped() : nullptr;
}

Word Programs::create(const Call& call) {
  const Word status = call.pass_on();
  if (!has_succeeded(status)) return status;
  Handle handle = *call.argument<Handle*>(0);
  take(handle);
  guarded([&] {
    const settings::Settings& settings = the_engine().settings();
    if (!settings.nvrtc || settings.mode == settings::Mode::kOff) return;
    const auto program = std::make_shared<Program>();
    Request& request = program->request;
    const auto* source = call.argument<const char*>(1);
    const auto* name = call.argument<const char*>(2);
    request.source = texts_in(&source, 1).front();
    request.name = name != nullptr && *name != '\0' ? name : "default_program";
    auto texts = texts_in(call.argument<const char* const*>(4), call.argument<int>(3));
    auto names = texts_in(call.argument<const char* const*>(5), call.argument<int>(3));
    for (std::size_t i = 0; i < texts.size(); ++i)
      request.headers.push_back({std::move(names[i]), std::move(texts[i])});
    const std::lock_guard lock(mutex_);
    programs_[handle] = program;
  });
  return status;
}

Word Programs::destroy(const Call& call) {
  if (const Handle* handle = call.argument<Handle*>(0)) take(*handle);
  return call.pass_on();
}

Word Programs::add_name_expression(const Call& call) {
  const ProgramPtr program = find(call.argument<Handle>(0));
  const auto* expression = call.argument<const char*>(1);
  if (!program || expression == nullptr) return call.pass_on();
  if (program->is_answered_here) return kNoExpressionAfterCompile;
  const Word status = call.pass_on();
  if (has_succeeded(status) &&
      !guarded([&] { program->request.name_expressions.emplace_back(expression); }))
    take(call.argument<Handle>(0));
  return status;
}

Word Programs::compile(const Call& call) {
  auto* handle = call.argument<Handle>(0);
  // A library in NVRTC's name has called the real one, and cannot tell what that depends on.
  if (os::Observer* outer = os::ObserverScope::current()) outer->used("calling", "another NVRTC");
  const ProgramPtr program = find(handle);
  if (!program) return call.pass_on();

  std::optional<Status> status;
  guarded([&] {
    const auto bypass = [&](const std::string& why) {
      program->bypass.emplace(key::Reason::kUnsupportedCall, why);
    };
    const bool is_second = std::exchange(program->has_been_compiled, true);
    if (is_second) {
      compile_after_all(handle, *program, "");
      bypass("a second compile of one program");
    }
    if (const std::string* setter = unknown_setter_) bypass(*setter);
    if (program->bypass) return;
    program->request.options =
        texts_in(call.argument<const char* const*>(2), call.argument<int>(1));
    Compiled compiled = compile_cached(library_, handle, program->request);
    status = compiled.status;
    program->stored = std::move(compiled.stored);
    program->is_answered_here = program->stored.has_value();
  });
  if (status) return *status;

  const base::Stopwatch watch;
  const Word passed = call.pass_on();
  if (program->bypass)
    guarded([&] { record_bypass(library_, program->request, *program->bypass, watch.elapsed()); });
  return passed;
}

Word Programs::ask(const Call& call, const Answer& answer) {
  const ProgramPtr program = find(call.argument<Handle>(0));
  std::optional<Status> status;
  if (program && program->is_answered_here)
    guarded([&] { status = answer(*program->stored, call); });
  return status ? static_cast<Word>(*status) : call.pass_on();
}

Word Programs::call_unknown(const Call& call, const std::string& function) {
  auto* handle = call.argument<Handle>(0);
  if (const ProgramPtr program = find(handle)) {
    if (!guarded([&] {
          compile_after_all(handle, *program, function);
          program->bypass.emplace(key::Reason::kUnsupportedCall, function);
        }))
      take(handle);
  } else if (function.starts_with("nvrtc") && !function.starts_with("nvrtcGet") &&
             function != "nvrtcSetFlowCallback") {
    unknown_setter_ = &function;  // It lies in the handler, which lasts.
  }
  return call.pass_on();
}

// With no reason, it is not recorded.
void Programs::compile_after_all(Handle handle, Program& program, const std::string& why) {
  if (!std::exchange(program.is_answered_here, false)) return;
  const base::Stopwatch watch;
  static_cast<void>(library_.compile(handle, program.request.options));
  if (!why.empty())
    record_bypass(library_, program.request, {key::Reason::kUnsupportedCall, why}, watch.elapsed());
}

}  // namespace clkiln::nvrtc
