#include "core/store/explain/build_json.hpp"

#include "base/json.hpp"
#include "base/text.hpp"

namespace clkiln::explain {

std::vector<std::string> kernels_of(const store::Event& event) {
  const std::vector<std::string_view> names = base::split(event.kernels, ";");
  return {names.begin(), names.end()};
}

std::string program_of(const store::Event& event) {
  return event.kernels.empty() ? event.program : base::join(kernels_of(event), ", ");
}

std::string build_json(const store::Event& event, const Explanation& explanation,
                       std::string_view ahead) {
  namespace json = base::json;
  const auto key_of = [](const key::Key& key) {
    return key.digest == base::Digest{} ? json::kNull : json::text(base::to_hex(key.digest));
  };
  const auto value_of = [](const key::Field* field) {
    return field != nullptr ? json::text(field->text) : json::kNull;
  };
  std::vector<std::string> differences;
  differences.reserve(explanation.differences.size());
  for (const Difference& each : explanation.differences) {
    differences.push_back(json::object({{"field", json::text(each.field().name)},
                                        {"label", json::text(each.field().label)},
                                        {"before", value_of(each.before)},
                                        {"after", value_of(each.after)}}));
  }
  const bool is_hit = event.outcome == store::Outcome::kHit;
  return json::object(
      {{"run", json::text(event.run)},
       {"time", json::text(base::timestamp(event.time))},
       {"host", json::text(event.host)},
       {"application", json::text(event.application)},
       {"outcome", json::text(name_of(event.outcome))},
       {"tier", json::text_or_null(is_hit ? name_of(event.tier) : "")},
       {"ahead", json::text_or_null(ahead)},
       {"kind", json::text(name_of(event.kind))},
       {"compiler", json::text(event.compiler)},
       {"device", json::text(event.device_name)},
       {"kernels", json::texts(kernels_of(event))},
       {"program", json::text(program_of(event))},
       {"key", key_of(event.key)},
       {"seconds", json::seconds(event.elapsed)},
       {"compile_seconds", json::seconds(event.compile_time)},
       {"seconds_saved", json::seconds(is_hit ? event.saved : -event.saved)},
       {"cause", json::text_or_null(explanation.cause)},
       {"findings", json::texts(explanation.findings)},
       {"advice", json::text_or_null(explanation.advice)},
       {"nearest", explanation.nearest != nullptr ? key_of(explanation.nearest->key) : json::kNull},
       {"differences", json::array(differences)}});
}

}  // namespace clkiln::explain
