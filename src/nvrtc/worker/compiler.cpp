#include "nvrtc/worker/compiler.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "core/store/recording.hpp"
#include "nvrtc/build/program_build.hpp"
#include "nvrtc/build/variables.hpp"
#include "nvrtc/worker/placement.hpp"
#include "os/module.hpp"

namespace clkiln::nvrtc {
namespace {

using service::Reply;
using service::Unreproducible;

os::PinnedLibrary load_library(const base::Path& path) {
  const os::Library loaded(path);
  for (os::PinnedLibrary& pinned : os::PinnedLibrary::named("libnvrtc")) {
    if (os::real_path(pinned.path()) != os::real_path(path)) continue;
    os::observe(pinned, note_variable);
    return std::move(pinned);
  }
  throw base::Error(base::concat(path, " is no NVRTC"));
}

class NvrtcCompiler final : public service::Compiler {
 public:
  NvrtcCompiler(const settings::Settings& settings, base::Path scratch)
      : engine_({settings}, 0), scratch_(std::move(scratch)) {
    // The clients of a wheel do this, since its NVRTC may not look in its own folder.
    const std::string builtins = builtins_name(path_, library_.version());
    if (os::LoadedLibraries().find(builtins, {path_}).empty())
      os::Library::try_load(path_.parent_path() / builtins);
  }

  bool do_task(const store::Task& /*task*/) override { throw base::Error("NVRTC has no tasks"); }

  Reply compile(const service::CompileJob& job) override {
    const WarmRequest request = request_in(job);
    Recipe recipe = read_recipe(request.recording);
    if (!request.architecture.empty())
      recipe.request = with_architecture(std::move(recipe.request), request.architecture);
    return compile(recipe, Purpose::kWarming);
  }

  Reply guess(const service::GuessJob& job) override {
    if (key::digest_of(library_.fields()) != job.device)
      throw base::Error("a new process does not get the application's NVRTC");
    return compile(read_recipe(job.recording), Purpose::kGuess);
  }

 private:
  Recipe read_recipe(const base::Digest& id) {
    const auto recording =
        store::read_recording(engine_.store().cache.disk(), id, store::Disk::Use::kYes);
    if (!recording || recording->front != kFront)
      throw base::Error("the recording has left the cache", "is max_size too small?");
    return decode_recipe(recording->recipe);
  }

  Reply compile(const Recipe& recipe, Purpose purpose) {
    std::optional<Placement> placement(std::in_place, recipe, purpose, Headers::kPresent, path_,
                                       scratch_);
    Reply reply = compile(recipe, purpose, *placement);
    if (reply.status < Reply::Status::kSkipped || purpose == Purpose::kGuess ||
        !placement->lacks_some())
      return reply;
    return compile(recipe, purpose,
                   placement.emplace(recipe, purpose, Headers::kRecorded, path_, scratch_));
  }

  Reply compile(const Recipe& recipe, Purpose purpose, const Placement& placement) {
    store::Store& store = engine_.store();
    const os::FloatModeScope float_mode(recipe.float_mode);
    const Library::Program program = library_.create(placement.request());
    ProgramBuild build(store, library_, program.get(), placement.request(),
                       {.steps = {.loads = false},
                        .name_space = recipe.name_space,
                        .check_facts = [&](const Facts& facts) { placement.check(facts); }});
    const engine::Target& target = build.target();
    // To wait for that compile would leave this worker's core idle.
    if (purpose == Purpose::kGuess &&
        !os::FileLock(store.folder.lock_path(base::to_hex(target.key.digest))).may_proceed())
      throw Unreproducible("another process is compiling it");
    engine_.run(build);

    if (!target.compiled) return {Reply::Status::kCached};
    if (build.compiled().value().status != kSuccess) {
      const std::string log = library_.log_of(program.get());
      if (placement.has_copies())
        return {Reply::Status::kSkipped,
                "its headers are not here, and the recorded ones do not suffice", log};
      return {Reply::Status::kFailed, "NVRTC does not compile it", log};
    }
    if (!target.found.entry)
      throw Unreproducible(target.found.miss.detail + " was touched during the compile");
    const base::Digest& key = target.found.entry->key.digest;
    if (!store.cache.disk().contains(store::Item::kEntry, key))
      throw base::Error("the entry was not stored", "clkiln explain says why");
    if (purpose == Purpose::kGuess) store.log.remark(store::Remark::Kind::kCompiledAhead, {}, key);
    return {.status = Reply::Status::kCompiled, .compile_time = target.compile_time};
  }

  engine::Engine engine_;
  base::Path scratch_;
  base::Path path_ = os::get_variable(kLibraryVariable).value_or("");
  Library library_{load_library(path_)};
};

}  // namespace

std::unique_ptr<service::Compiler> make_compiler(const settings::Settings& settings,
                                                 const base::Path& scratch) {
  return std::make_unique<NvrtcCompiler>(settings, scratch);
}

}  // namespace clkiln::nvrtc
