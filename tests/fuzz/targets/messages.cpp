// What an application and its helpers and workers say to each other.
#include "engine/capture.hpp"
#include "engine/machine_code.hpp"
#include "engine/orders.hpp"
#include "engine/remote_messages.hpp"
#include "fuzz/target.hpp"
#include "store/queue.hpp"

namespace clkiln::fuzz {
namespace {

void check_pending_capture(std::string_view input) {
  const auto decode = [](std::string_view bytes) { return engine::decode_capture(bytes, {}); };
  check_format(input, decode, engine::encode_capture);
  // The recipe lies behind an entry, with a checksum of its own.
  check_format(base::Writer().text("").text(store::encode_entry({})).raw(input).bytes(), decode,
               engine::encode_capture);
}

const bool kMessagesAdded = add_target("messages", [](std::string_view input) {
  check_sealed_format(input, store::decode_task, store::encode_task);
  check_pending_capture(input);
  check_format(input, engine::decode_machine_code_task, engine::encode_machine_code_task);
  check_sealed_format(input, engine::decode_order, engine::encode_order);
  check_sealed_format(input, engine::decode_report, engine::encode_report);
  check_format(input, engine::decode_fetch_request, engine::encode_fetch_request);
  check_format(input, engine::decode_fetch_reply, engine::encode_fetch_reply);
  if (const auto id = store::task_id_from(input)) {
    require(name_of(*id) == input, "a task has one name");
  }
});

}  // namespace
}  // namespace clkiln::fuzz
