#include "core/store/journal.hpp"

#include "fuzz/target.hpp"

namespace clkiln::fuzz {
namespace {

void check_segment(const std::string& segment) {
  for (const store::Event& event : store::decode_events(segment)) {
    const std::string record = store::encode_event(event);
    const std::vector<store::Event> again = store::decode_events(record);
    require(again.size() == 1 && store::encode_event(again[0]) == record,
            "an event reads back the same");
  }
  const std::string last = store::encode_event({.detail = "the last"});
  const std::vector<store::Event> events = store::decode_events(segment + last);
  require(!events.empty() && store::encode_event(events.back()) == last,
          "damage does not hide the events after it");
}

const bool kJournalAdded = add_target("journal", [](std::string_view input) {
  check_segment(std::string(input));
  check_segment(base::seal({"CLKILN-J", 1}, base::Writer().text(input).bytes()));
});

}  // namespace
}  // namespace clkiln::fuzz
