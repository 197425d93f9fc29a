#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "nvrtc/build/conditions.hpp"
#include "nvrtc/build/file_numbers.hpp"
#include "nvrtc/build/variables.hpp"

namespace clkiln::nvrtc {
namespace {

std::optional<std::string> change_at(const std::string& path, const PathCondition& condition,
                                     FileNumbers& numbers) {
  const std::optional<Header> header = digest_header(path);
  const auto said = [&](std::string_view what) { return base::concat("header ", path, what); };
  if (!condition.content) return header ? std::optional(said(" is new")) : std::nullopt;
  if (!header) return said(" is gone");
  if (header->digest != *condition.content) return said(" changed");
  if (numbers.of(header->info) != condition.file_number)
    return said(" is now reached by other paths, which #pragma once can tell");
  return std::nullopt;
}

std::optional<std::string> change_of_paths(const Facts& facts, const Request& request,
                                           const Reading& reading) {
  std::set<std::uint64_t> in_log;
  for (const LogPiece& piece : facts.log) in_log.insert(piece.then);
  FileNumbers numbers(request);
  for (const PathCondition& condition : facts.paths) {
    const std::set<std::string> paths = condition.paths_among(reading.roots);
    for (const std::string& path : paths) {
      if (auto change = change_at(path, condition, numbers)) return change;
    }
    if (condition.spelling && *condition.spelling != condition.digest_of_paths(reading.roots))
      return base::concat("header ", *paths.begin(), " had another path, which is in the code");
    if (paths.size() > 1 &&
        in_log.contains(LogPiece::kFirstPath + (&condition - facts.paths.data())))
      return base::concat("the log names header ", *paths.begin(), ", which now has two paths");
  }
  return std::nullopt;
}

}  // namespace

bool may_include_itself(const Facts& facts, const Request& request) {
  const std::string name = base::file_name_of(request.name);
  const auto is_in_embedded = [&](const EmbeddedHeader& header) {
    return header.name.ends_with(name) || base::contains(header.text, name);
  };
  const auto was_tried = [&](const PathCondition& path) {
    return path.locations.front().rest.ends_with(name);
  };
  return base::contains(request.source, name) ||
         std::ranges::any_of(request.headers, is_in_embedded) ||
         std::ranges::any_of(facts.paths, was_tried);
}

std::optional<std::string> failed_condition(const Facts& facts, const Request& request,
                                            const Reading& reading,
                                            const settings::Settings& settings) {
  if (facts.has_time_macro && !settings.ignore_time_macros) return "ignore_time_macros is off";
  for (const auto& [name, value] : facts.variables) {
    if (digest_of_variable(name) != value) return base::concat("variable ", name, " changed");
  }
  if ((facts.name && *facts.name != base::digest_of(request.name)) ||
      (facts.file_name && *facts.file_name != base::digest_of(base::file_name_of(request.name))))
    return "the program had another name, which is in the code";
  if (!facts.name && may_include_itself(facts, request))
    return "the program is now named like one of its headers";
  if (facts.folders && *facts.folders != reading.digest_of_folders())
    return "the working folder or an -I folder was another";
  if (auto change = change_of_paths(facts, request, reading)) return change;
  for (const auto& [path, date] : facts.file_dates) {
    if (date_of(os::file_info(path)) != date)
      return base::concat(path, " had another time, which is in the debug information");
  }
  return std::nullopt;
}

std::string log_for(const Facts& facts, const Request& request, const Reading& reading) {
  std::string log;
  for (const auto& [text, then] : facts.log) {
    log += text;
    if (then == LogPiece::kProgramName) log += request.name;
    if (then >= LogPiece::kFirstPath)
      log += facts.paths[then - LogPiece::kFirstPath].locations.front().path_among(reading.roots);
  }
  return log;
}

}  // namespace clkiln::nvrtc
