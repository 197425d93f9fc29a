// What an application and its helpers and workers say to each other.
#include "client/protocol.hpp"
#include "fuzz/target.hpp"
#include "store/payloads.hpp"
#include "store/queue.hpp"

namespace clkiln::fuzz {
namespace {

void check_pending_capture(std::string_view input) {
  const auto decode = [](std::string_view bytes) { return store::decode_capture(bytes, {}); };
  check_format(input, decode, store::encode_capture);
  // The recipe lies behind an entry, with a checksum of its own.
  check_format(base::Writer().text("").text(store::encode_entry({})).raw(input).bytes(), decode,
               store::encode_capture);
}

const bool kMessagesAdded = add_target("messages", [](std::string_view input) {
  check_sealed_format(input, store::decode_task, store::encode_task);
  check_pending_capture(input);
  check_format(input, store::decode_machine_code_task, store::encode_machine_code_task);
  check_format(input, store::decode_launch_code_task, store::encode_launch_code_task);
  check_format(input, client::decode_worker_request, client::encode_worker_request);
  check_format(input, client::decode_compile_reply, client::encode_compile_reply);
  check_format(input, client::decode_fetch_request, client::encode_fetch_request);
  check_format(input, client::decode_fetch_reply, client::encode_fetch_reply);
  check_format(input, client::decode_scout_request, client::encode_scout_request);
  check_format(input, client::decode_progress, client::encode_progress);
  if (const auto id = store::task_id_from(input)) {
    require(name_of(*id) == input, "a task has one name");
  }
});

}  // namespace
}  // namespace clkiln::fuzz
