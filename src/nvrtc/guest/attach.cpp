// The functions that the preloaded library and Python's module call.
#include <algorithm>
#include <list>
#include <mutex>

#include "base/once.hpp"
#include "core/engine/order_keeper.hpp"
#include "core/service/client/launch.hpp"
#include "nvrtc/build/variables.hpp"
#include "nvrtc/guest/programs.hpp"
#include "os/host.hpp"
#include "os/system.hpp"

namespace clkiln::nvrtc {
namespace {

/// One NVRTC with the stand-ins for its functions.
struct Attached {
  explicit Attached(os::PinnedLibrary pinned) : library(std::move(pinned)) {}

  void make_stubs() {
    for (const auto& [name, address] : library.functions()) {
      Handler handler = programs.handler_for(name);
      if (!handler) continue;
      // Until programs are made here, all the other stand-ins pass their calls on. So it is last.
      redirects.insert(name == "nvrtcCreateProgram" ? redirects.end() : redirects.begin(),
                       {address, make_stub(address, std::move(handler))});
    }
  }

  const Library library;
  Programs programs{library};
  std::vector<os::PinnedLibrary::Redirect> redirects;
  std::atomic<bool> is_redirected = false;
};

// No thread waits for another's redirecting, since it may hold the dynamic linker's lock, which the
// other needs. Each does it all itself, with the stand-ins of the first.
Attached& attached_to(const os::PinnedLibrary& pinned) {
  struct All {
    os::Mutex mutex;
    std::list<std::unique_ptr<Attached>> list;
  };
  All& all = base::made_once([] { return All(); });
  auto fresh = std::make_unique<Attached>(pinned);
  const std::lock_guard lock(all.mutex);
  for (const auto& known : all.list) {
    if (known->library.pinned() == pinned) return *known;
  }
  if (fresh->library.functions().contains("nvrtcCompileProgram")) fresh->make_stubs();
  return *all.list.emplace_back(std::move(fresh));
}

void attach() {
  if (os::get_variable(service::kHelperVariable)) return;  // A worker observes NVRTC by itself.
  for (const os::PinnedLibrary& pinned : os::PinnedLibrary::named("libnvrtc")) {
    Attached& attached = attached_to(pinned);
    if (attached.is_redirected || attached.redirects.empty()) continue;
    os::observe(pinned, note_variable);
    pinned.redirect(attached.redirects);
    attached.is_redirected = true;
  }
}

void take_over_dlsym(void* stand_in) {
  for (const char* name : {"libdl.so.", "libc.so."}) {
    for (const os::PinnedLibrary& library : os::PinnedLibrary::named(name)) {
      std::vector<os::PinnedLibrary::Redirect> redirects;
      for (const auto& [function, address] : library.functions()) {
        if (function == "dlsym") redirects.push_back({address, stand_in});
      }
      library.redirect(redirects);
    }
  }
}

/// Returns whether it went well.
bool for_application(base::Action action) noexcept {
  const os::CallerGuard guard;
  try {
    action();
    return true;
  } catch (const std::exception& error) {
    the_engine().store().log.record_error(std::string("NVRTC is not cached: ") + error.what());
    return false;
  }
}

}  // namespace
}  // namespace clkiln::nvrtc

/// Gets in front of each NVRTC that is loaded.
extern "C" CLKILN_VISIBLE void clkiln_nvrtc_attach() {
  clkiln::nvrtc::for_application([] { clkiln::nvrtc::attach(); });
}

/// For a process that has loaded the preloaded library late: `stand_in` is that library's dlsym.
extern "C" CLKILN_VISIBLE bool clkiln_nvrtc_start(void* stand_in) {
  return clkiln::nvrtc::for_application([&] {
    clkiln::nvrtc::take_over_dlsym(stand_in);
    clkiln::nvrtc::attach();
  });
}

/// Queues now what the process's exit would, since Python's module waits before that exit.
extern "C" CLKILN_VISIBLE void clkiln_nvrtc_queue_exit_work() {
  clkiln::engine::keep_orders();
}
