#include "engine/orders.hpp"

#include "base/bytes.hpp"

namespace clkiln::engine {
namespace {

constexpr base::Format kOrderFormat{"CLKILN-O", 1};
constexpr base::Format kReportFormat{"CLKILN-A", 1};

}  // namespace

std::string encode_order(const Order& order) {
  base::Writer writer;
  writer.number(static_cast<std::uint64_t>(order.origin));
  key::write_recipe(writer, order.recipe);
  write_links(writer, order.links);
  writer.digest(order.device);
  return base::seal(kOrderFormat, writer.bytes());
}

Order decode_order(std::string_view bytes) {
  base::Reader reader(base::unseal(kOrderFormat, bytes));
  Order order;
  order.origin = reader.choice(Origin::kRecording);
  order.recipe = key::read_recipe(reader);
  order.links = read_links(reader);
  order.device = reader.digest();
  return order;
}

std::string encode_report(const Report& report) {
  base::Writer writer;
  writer.number(static_cast<std::uint64_t>(report.verdict)).text(report.reason).text(report.log);
  writer.number(report.compile_time.count()).number(report.is_last ? 1 : 0);
  return base::seal(kReportFormat, writer.bytes());
}

Report decode_report(std::string_view bytes) {
  base::Reader reader(base::unseal(kReportFormat, bytes));
  Report report;
  report.verdict = reader.choice(Verdict::kTimedOut);
  report.reason = reader.text();
  report.log = reader.text();
  report.compile_time = reader.duration();
  report.is_last = reader.number() != 0;
  return report;
}

}  // namespace clkiln::engine
