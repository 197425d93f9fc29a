// What an application and its helpers and workers say to each other.
#include "core/service/client/protocol.hpp"
#include "core/store/queue.hpp"
#include "fuzz/target.hpp"
#include "opencl/build/compile_request.hpp"
#include "opencl/build/pending_capture.hpp"
#include "opencl/drivers/nvidia/machine_code.hpp"
#include "opencl/drivers/pocl/launch_code.hpp"

namespace clkiln::fuzz {
namespace {

void check_pending_capture(std::string_view input) {
  const auto decode = [](std::string_view bytes) { return opencl::decode_capture(bytes, {}); };
  check_format(input, decode, opencl::encode_capture);
  // The recipe lies behind an entry, with a checksum of its own.
  check_format(
      base::Writer().text("").text(store::encode_entry(opencl::to_store({}))).raw(input).bytes(),
      decode, opencl::encode_capture);
}

template <class... Value>
void check_messages(std::string_view input) {
  const std::string message = base::Writer().number(service::kProtocol).raw(input).take();
  (check_format(message, service::decode<Value>, service::encode<Value>), ...);
}

const bool kMessagesAdded = add_target("messages", [](std::string_view input) {
  check_sealed_format(input, store::decode_task, store::encode_task);
  check_pending_capture(input);
  check_format(input, nvidia::decode_machine_code_task, nvidia::encode_machine_code_task);
  check_format(input, pocl::decode_launch_code_task, pocl::encode_launch_code_task);
  check_messages<service::Message, service::Unfinished, service::FetchReply, service::WorkerRequest,
                 service::Reply>(input);
  check_format(
      input, [](std::string_view bytes) { return opencl::request_in({std::string(bytes)}); },
      [](const opencl::CompileRequest& request) { return to_job(request).bytes; });
  if (const auto id = store::task_id_from(input)) {
    require(name_of(*id) == input, "a task has one name");
  }
});

}  // namespace
}  // namespace clkiln::fuzz
