#include "nvrtc/recording.hpp"

#include "base/text.hpp"
#include "core/service/client/launch.hpp"

namespace clkiln::nvrtc {
namespace {

void write_list(base::Writer& writer, const std::vector<std::string>& texts) {
  writer.number(texts.size());
  for (const std::string& text : texts) writer.text(text);
}

std::vector<std::string> read_list(base::Reader& reader) {
  std::vector<std::string> texts(reader.count());
  for (std::string& text : texts) text = reader.text();
  return texts;
}

void write_headers(base::Writer& writer, const auto& headers) {
  writer.number(headers.size());
  for (const auto& [name, text] : headers) writer.text(name).text(text);
}

void read_headers(base::Reader& reader, auto& headers) {
  for (std::size_t left = reader.count(); left > 0; --left)
    headers.push_back({std::string(reader.text()), std::string(reader.text())});
}

}  // namespace

std::string encode_recipe(const Recipe& recipe) {
  const Request& request = recipe.request;
  base::Writer writer;
  write_headers(writer.text(request.source).text(request.name), request.headers);
  write_list(writer, request.name_expressions);
  write_list(writer, request.options);
  write_list(writer.text(recipe.name_space), recipe.working_folders);
  recipe.float_mode.write(writer);
  write_headers(writer, recipe.headers);
  return writer.take();
}

Recipe decode_recipe(std::string_view bytes) {
  base::Reader reader(bytes);
  Recipe recipe{{std::string(reader.text()), std::string(reader.text())}};
  read_headers(reader, recipe.request.headers);
  recipe.request.name_expressions = read_list(reader);
  recipe.request.options = read_list(reader);
  recipe.name_space = reader.text();
  recipe.working_folders = read_list(reader);
  recipe.float_mode = os::FloatMode::read(reader);
  read_headers(reader, recipe.headers);
  if (!reader.at_end()) throw base::FormatError("it has bytes to spare");

  // NVRTC would read only up to a zero, and the key would stand for more.
  const auto check = [](const std::string& text) {
    if (text.find('\0') != std::string::npos) throw base::FormatError("a text holds a zero");
  };
  const Request& request = recipe.request;
  check(request.source + request.name);
  for (const auto& [name, text] : request.headers) check(name + text);
  check(base::join(request.options, "") + base::join(request.name_expressions, ""));
  check(base::join(recipe.working_folders, ""));
  for (const RecordedHeader& header : recipe.headers) check(header.path);
  return recipe;
}

store::Setup setup_for(const settings::Settings& settings, const base::Path& library,
                       const std::vector<std::string>& package_folders) {
  return service::make_setup(settings, std::string(kFront),
                             {{kLibraryVariable, library.string()},
                              {kPackagesVariable, base::join(package_folders, "\n")}});
}

std::string package_folder_of(std::string_view path) {
  for (const std::string_view name : {"/site-packages/", "/dist-packages/"}) {
    if (const std::size_t at = path.rfind(name); at != std::string_view::npos)
      return std::string(path.substr(0, at + name.size()));
  }
  return "";
}

service::CompileJob to_job(const WarmRequest& request) {
  return {base::Writer().digest(request.recording).text(request.architecture).take()};
}

WarmRequest request_in(const service::CompileJob& job) {
  base::Reader reader(job.bytes);
  return {reader.digest(), std::string(reader.text())};
}

}  // namespace clkiln::nvrtc
