// The name and the -I folders are not in the key. This works out where they have mattered.
#include <algorithm>
#include <cctype>

#include "base/text.hpp"
#include "core/key/bypass.hpp"
#include "nvrtc/build/conditions.hpp"
#include "nvrtc/build/file_numbers.hpp"
#include "nvrtc/build/locations.hpp"
#include "nvrtc/build/mentions.hpp"
#include "nvrtc/build/variables.hpp"

namespace clkiln::nvrtc {
namespace {

/// The places in a log at which a diagnostic names a file: "PATH(3): " and "line 3 of PATH".
std::vector<std::size_t> places_of_paths(std::string_view log) {
  constexpr std::string_view kOf = " of ";
  std::vector<std::size_t> places = {0};
  for (std::size_t at = 1; at < log.size(); ++at) {
    if (log[at - 1] == '\n') places.push_back(at);
    if (std::isdigit(static_cast<unsigned char>(log[at - 1])) != 0 &&
        log.substr(at).starts_with(kOf))
      places.push_back(at + kOf.size());
  }
  return places;
}

/// A path that the inputs hold themselves may be a mere quotation, so it stays in the text.
std::vector<LogPiece> cut_log(std::string_view log, const Request& request, const Reading& reading,
                              const std::vector<PathCondition>& conditions, Texts& inputs) {
  std::map<std::string, std::uint64_t, std::less<>> paths;
  for (std::size_t i = 0; i < conditions.size(); ++i) {
    const std::set<std::string> spellings = conditions[i].paths_among(reading.roots);
    if (conditions[i].content && spellings.size() == 1)
      paths.emplace(*spellings.begin(), LogPiece::kFirstPath + i);
  }
  // A log that names both does not say which it means.
  if (!paths.emplace(request.name, LogPiece::kProgramName).second) paths.erase(request.name);

  std::vector<LogPiece> pieces;
  std::size_t done = 0;
  for (const std::size_t place : places_of_paths(log)) {
    const bool starts_line = place == 0 || log[place - 1] == '\n';
    const std::string_view rest = log.substr(place);
    const std::size_t end = rest.find_first_of(starts_line ? "(\n" : ")\n");
    const auto path = paths.find(rest.substr(0, end));
    if (place < done || path == paths.end() || inputs.have(path->first)) continue;
    pieces.push_back({std::string(log.substr(done, place - done)), path->second});
    done = place + path->first.size();
  }
  pieces.push_back({std::string(log.substr(done))});
  return pieces;
}

/// That is packed, and holds the working folder and the paths of its sources.
bool has_intermediate_code(const Result& result) {
  return std::ranges::any_of(result.outputs, [](const auto& output) {
    const auto& [kind, bytes] = output;
    return kind != "PTX" && kind != "CUBIN" && kind != kLogOutput && !bytes.empty();
  });
}

/// What a compile has given, but for the paths that a hit fills in.
class Code {
 public:
  /// If it `is_opaque`, it may hold any path in a form that no search finds.
  Code(const Result& result, const Facts& facts, bool is_opaque) : is_opaque_(is_opaque) {
    for (const auto& [kind, bytes] : result.outputs) {
      if (kind != kLogOutput) texts_.add(bytes);
    }
    for (const LogPiece& piece : facts.log) texts_.add(piece.text);
    for (const auto& [expression, name] : result.lowered_names) texts_.add(name);
  }

  /// PTX spells a string as its bytes in decimal.
  bool may_hold(std::string_view text) {
    std::vector<std::string> bytes;
    for (const unsigned char c : text) bytes.push_back(std::to_string(c));
    return is_opaque_ || texts_.have(text) || texts_.have(base::join(bytes, ", "));
  }

  /// Names that are private to a program are made from the last part of its own.
  bool may_hold_file_name(std::string name) {
    std::ranges::replace_if(
        name, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
    return may_hold("_INTERNAL_") || may_hold("_GLOBAL__N_") || may_hold("_" + name);
  }

 private:
  Texts texts_;
  bool is_opaque_;
};

/// What follows each `directive` in PTX, up to any of `ends`.
std::vector<std::string> operands_of(std::string_view directive, const char* ends,
                                     const Result& result) {
  std::vector<std::string> operands;
  const std::string& ptx = result.outputs.at("PTX");
  for (std::size_t at = ptx.find(directive); at != std::string::npos;
       at = ptx.find(directive, at)) {
    at += directive.size();
    operands.push_back(ptx.substr(at, ptx.find_first_of(ends, at) - at));
  }
  return operands;
}

/// The assembler looks up each file of the debug information by itself.
std::map<std::string, std::string> dates_of_files(const Reading& reading, const Result& result,
                                                  base::Time start) {
  std::map<std::string, std::string> dates;
  for (const std::string& operand : operands_of("\t.file\t", "\n", result)) {
    const std::vector<std::string_view> parts = base::split(operand, "\"");
    if (!reading.has_debug_info || parts.size() != 2)
      throw key::Bypass(key::Reason::kUnsupportedCall,
                        "the PTX has the directive .file " + operand);
    if (result.outputs.at("CUBIN").empty()) continue;
    const std::string path(parts[1]);
    const std::optional<os::FileInfo> file = os::file_info(path);
    if (file && file->changed > start && file->changed <= base::now()) throw TouchedInput(path);
    dates[path] = date_of(file);
  }
  return dates;
}

void note_names_in_code(Facts& facts, Code code, const Request& request, const Reading& reading) {
  if (code.may_hold(request.name)) facts.name = base::digest_of(request.name);
  if (const std::string last = base::file_name_of(request.name); code.may_hold_file_name(last))
    facts.file_name = base::digest_of(last);
  // The root is looked for first, since hundreds of headers share it. What lies between it and the
  // file's name may be spelt otherwise than it was opened.
  const auto is_in_code = [&](const Location& location) {
    return code.may_hold(Location{location.root}.path_among(reading.roots)) &&
           code.may_hold(base::file_name_of(location.rest));
  };
  for (PathCondition& condition : facts.paths) {
    if (condition.content && std::ranges::any_of(condition.locations, is_in_code))
      condition.spelling = condition.digest_of_paths(reading.roots);
  }
}

}  // namespace

Facts note_facts(const Request& request, const Reading& reading,
                 const std::vector<TriedPath>& tried, const Result& result, base::Time start,
                 const settings::Settings& settings) {
  Texts inputs;
  inputs.add(request.source);
  for (const std::string& option : reading.options) {
    inputs.add(option);
    // Its value may follow a short option with no space.
    if (option.size() > 2) inputs.add(std::string_view(option).substr(2));
  }
  for (const std::string& expression : request.name_expressions) inputs.add(expression);
  for (const EmbeddedHeader& header : request.headers) {
    inputs.add(header.name);
    inputs.add(header.text);
  }
  for (const TriedPath& each : tried) {
    if (each.header) inputs.add(each.header->text);
  }
  const Mentions mentions = mentions_in(inputs.all());
  if (!mentions.time_macro.empty() && !settings.ignore_time_macros)
    throw key::Bypass(key::Reason::kTimeMacro, std::string(mentions.time_macro));

  Facts facts{.kernels = operands_of(".entry ", "(\n", result),
              .lowered_names = result.lowered_names,
              .variables = variables_read(),
              .file_dates = dates_of_files(reading, result, start),
              .has_time_macro = !mentions.time_macro.empty()};
  FileNumbers numbers(request);
  for (const auto& [path, header] : tried) {
    PathCondition& condition = facts.paths.emplace_back();
    condition.locations = locations_of(path, reading, inputs, mentions.has_computed_include);
    if (!is_accounted_for(condition.locations, inputs)) facts.folders = reading.digest_of_folders();
    if (!header) continue;
    condition.content = header->digest;
    condition.file_number = numbers.of(header->info);
  }
  facts.log =
      cut_log(result.outputs.at(std::string(kLogOutput)), request, reading, facts.paths, inputs);
  if (has_intermediate_code(result) && !reading.name_is_in_key)
    facts.folders = reading.digest_of_folders();
  const bool is_opaque =
      mentions.computes_with_path || reading.has_debug_info || has_intermediate_code(result);
  note_names_in_code(facts, Code(result, facts, is_opaque), request, reading);
  if (inputs.have(base::file_name_of(request.name)) || may_include_itself(facts, request))
    facts.name = base::digest_of(request.name);
  return facts;
}

}  // namespace clkiln::nvrtc
