// A source made of named parts, and the way back from a line of the log to the part.
#pragma once

#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/shared_text.hpp"

namespace clkiln::api {

struct SourcePart {
  std::string name;
  base::SharedText text;

  bool operator==(const SourcePart& other) const {
    return name == other.name && std::string_view(text) == std::string_view(other.text);
  }
};

class Source {
 public:
  /// A source that the driver gets byte for byte, as long as no part is added.
  static Source verbatim(std::string_view text);

  /// Gives the part a name of its own that a #line directive can hold. Passes over an empty part.
  void add(std::string_view name, const base::SharedText& whole);
  /// This source with `front` before it.
  [[nodiscard]] Source after(const std::vector<SourcePart>& front) const;

  /// Whether it holds nothing but white space.
  [[nodiscard]] bool blank() const;
  [[nodiscard]] base::SharedText text() const;

  /// The lines that the errors in `log` point to, each as "part:number: text\n". `headers` are the
  /// file names of what the source includes.
  [[nodiscard]] std::string offending_lines(std::string_view log,
                                            const std::set<std::string>& headers) const;

  bool operator==(const Source&) const = default;

 private:
  /// A line of a part, counted from 1. The part is null for a line of no part.
  using Line = std::pair<const SourcePart*, std::size_t>;

  [[nodiscard]] Line line_in_whole(std::size_t number) const;
  [[nodiscard]] const SourcePart* part_named(std::string_view before,
                                             const std::set<std::string>& headers) const;

  std::vector<SourcePart> parts_;
  std::set<std::string> names_;
  bool verbatim_ = false;
};

}  // namespace clkiln::api
