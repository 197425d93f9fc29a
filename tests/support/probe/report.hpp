#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace probe {

// One JSON object.
class Report {
 public:
  Report& text(std::string_view name, std::string_view value);
  Report& number(std::string_view name, long long value);
  Report& list(std::string_view name, const std::vector<Report>& items);

  // Writes one line to standard output, at once, so that neither a fork nor _exit disturbs it.
  void print() const;

 private:
  Report& field(std::string_view name, std::string_view json);

  std::string fields_;
};

}  // namespace probe
