#include "opencl/worker/compiler.hpp"

#include "opencl/build/recording.hpp"
#include "opencl/worker/requests.hpp"

namespace clkiln::worker {
namespace {

class OpenClCompiler final : public service::Compiler {
 public:
  OpenClCompiler(const settings::Settings& settings, const base::Path& scratch)
      : drivers_(settings, scratch) {}

  bool do_task(const store::Task& task) override {
    if (task.id.kind == store::TaskKind::kCapture) return capture(drivers_, task);
    if (task.id.kind == store::TaskKind::kMachineCode) return add_machine_code(drivers_, task);
    return add_launch_code(drivers_, pocl::decode_launch_code_task(task.payload));
  }

  service::Reply compile(const service::CompileJob& job) override {
    return worker::compile(drivers_, opencl::request_in(job));
  }

  service::Reply guess(const service::GuessJob& job) override {
    const auto bytes = drivers_.store().cache.disk().read(store::Item::kRecording, job.recording,
                                                          store::Disk::Use::kNo);
    if (!bytes) throw Unreproducible("its recording has gone");
    opencl::Recording recording = opencl::decode_recording(*bytes, job.recording);
    return worker::compile(drivers_, {opencl::Origin::kGuess, std::move(recording.recipe),
                                      std::move(recording.symlinks), job.device});
  }

 private:
  Drivers drivers_;
};

}  // namespace

std::unique_ptr<service::Compiler> make_opencl_compiler(const settings::Settings& settings,
                                                        const base::Path& scratch) {
  return std::make_unique<OpenClCompiler>(settings, scratch);
}

}  // namespace clkiln::worker
