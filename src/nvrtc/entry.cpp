#include "nvrtc/entry.hpp"

#include "base/path.hpp"

namespace clkiln::nvrtc {
namespace {

constexpr std::uint64_t kFactsVersion = 1;

void write_optional(base::Writer& writer, const std::optional<base::Digest>& digest) {
  writer.number(digest ? 1 : 0);
  if (digest) writer.digest(*digest);
}

std::optional<base::Digest> read_optional(base::Reader& reader) {
  return reader.number() != 0 ? std::optional(reader.digest()) : std::nullopt;
}

void write_texts(base::Writer& writer, const auto& texts_by_name) {
  writer.number(texts_by_name.size());
  for (const auto& [name, text] : texts_by_name) writer.text(name).text(text);
}

void read_texts(base::Reader& reader, auto& texts_by_name) {
  for (std::size_t left = reader.count(); left > 0; --left) {
    std::string name(reader.text());
    texts_by_name.emplace(std::move(name), reader.text());
  }
}

PathCondition read_path_condition(base::Reader& reader) {
  PathCondition path;
  for (std::size_t left = reader.count(); left > 0; --left)
    path.locations.push_back({reader.number(), std::string(reader.text())});
  if (path.locations.empty()) throw base::FormatError("a header has no location");
  path.content = read_optional(reader);
  path.file_number = reader.number();
  path.spelling = read_optional(reader);
  return path;
}

}  // namespace

std::string Location::path_among(const std::vector<std::string>& roots) const {
  if (root == kNoRoot) return rest;
  if (root >= roots.size()) throw base::FormatError("a header lies in an unknown folder");
  return roots[root] + rest;
}

std::set<std::string> PathCondition::paths_among(const std::vector<std::string>& roots) const {
  std::set<std::string> paths;
  for (const Location& location : locations) paths.insert(location.path_among(roots));
  return paths;
}

base::Digest PathCondition::digest_of_paths(const std::vector<std::string>& roots) const {
  base::Writer all;
  for (const Location& location : locations) all.text(location.path_among(roots));
  return base::digest_of(all.bytes());
}

bool is_nvrtc_entry(const store::Entry& entry) {
  return !entry.key.fields.empty() && entry.key.fields.front().name == kCompilerField;
}

std::string encode_facts(const Facts& facts) {
  base::Writer writer;
  writer.number(kFactsVersion).number(facts.kernels.size());
  for (const std::string& kernel : facts.kernels) writer.text(kernel);
  write_texts(writer, facts.lowered_names);
  writer.number(facts.paths.size());
  for (const PathCondition& path : facts.paths) {
    writer.number(path.locations.size());
    for (const auto& [root, rest] : path.locations) writer.number(root).text(rest);
    write_optional(writer, path.content);
    write_optional(writer.number(path.file_number), path.spelling);
  }
  writer.number(facts.log.size());
  for (const auto& [text, then] : facts.log) writer.text(text).number(then);
  writer.number(facts.variables.size());
  for (const auto& [name, value] : facts.variables) write_optional(writer.text(name), value);
  write_optional(writer, facts.name);
  write_optional(writer, facts.file_name);
  write_optional(writer, facts.folders);
  write_texts(writer, facts.file_dates);
  return writer.number(facts.has_time_macro ? 1 : 0).take();
}

base::Digest digest_of_conditions(Facts facts) {
  facts.kernels.clear();
  facts.log.clear();
  facts.lowered_names.clear();
  return base::digest_of(encode_facts(facts));
}

Facts decode_facts(std::string_view bytes) {
  base::Reader reader(bytes);
  if (reader.number() != kFactsVersion) throw base::FormatError("it is from a later release");
  Facts facts;
  for (std::size_t left = reader.count(); left > 0; --left)
    facts.kernels.emplace_back(reader.text());
  read_texts(reader, facts.lowered_names);
  for (std::size_t left = reader.count(); left > 0; --left)
    facts.paths.push_back(read_path_condition(reader));
  for (std::size_t left = reader.count(); left > 0; --left) {
    facts.log.push_back({std::string(reader.text()), reader.number()});
    if (facts.log.back().then >= LogPiece::kFirstPath + facts.paths.size())
      throw base::FormatError("its log names an unknown header");
  }
  for (std::size_t left = reader.count(); left > 0; --left) {
    std::string name(reader.text());
    facts.variables.emplace(std::move(name), read_optional(reader));
  }
  facts.name = read_optional(reader);
  facts.file_name = read_optional(reader);
  facts.folders = read_optional(reader);
  read_texts(reader, facts.file_dates);
  facts.has_time_macro = reader.number() != 0;
  return facts;
}

std::string encode_outputs(const Outputs& outputs) {
  base::Writer writer;
  write_texts(writer, outputs);
  return writer.take();
}

Outputs decode_outputs(std::string_view bytes) {
  base::Reader reader(bytes);
  Outputs outputs;
  read_texts(reader, outputs);
  return outputs;
}

std::string log_in_words(const Facts& facts) {
  std::string log;
  for (const auto& [text, then] : facts.log) {
    log += text;
    if (then == LogPiece::kProgramName) log += "<source>";
    if (then >= LogPiece::kFirstPath)
      log += base::file_name_of(facts.paths[then - LogPiece::kFirstPath].locations.front().rest);
  }
  return log.substr(0, log.find('\0'));
}

}  // namespace clkiln::nvrtc
