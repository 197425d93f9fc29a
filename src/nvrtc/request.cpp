#include "nvrtc/request.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "core/key/bypass.hpp"
#include "os/file.hpp"
#include "os/float_mode.hpp"
#include "os/host.hpp"

namespace clkiln::nvrtc {
namespace {

/// Whether NVRTC takes the path as it is, and spells it that way in a log and in code. Any other
/// goes into the key.
bool is_plain_path(std::string_view path) {
  constexpr std::size_t kLongest = 2048;
  return !path.empty() && path.size() <= kLongest && path == base::trim(path) &&
         !path.starts_with('-') && !path.starts_with('=') &&
         (path.starts_with('/') || !base::contains(path, "//")) &&
         std::ranges::none_of(
             path, [](unsigned char c) { return c < ' ' || c == 0x7f || c == '"' || c == '\\'; });
}

/// Of "-I/x", "-I /x", "-I=/x", "--include-path=/x" and their like; empty for the option alone.
std::optional<std::string_view> include_folder_in(std::string_view option) {
  for (const std::string_view start : {"-I=", "-I", "--include-path=", "--include-path "}) {
    if (option.starts_with(start)) return base::trim(option.substr(start.size()));
  }
  return option == "--include-path" ? std::optional<std::string_view>("") : std::nullopt;
}

/// Notes what one word of the options says, such as "--gpu-architecture=sm_90".
void read_option(std::string_view word, Reading& reading) {
  if (!word.starts_with('-')) return;
  const std::size_t equals = std::min(word.find('='), word.size());
  std::string_view name = word.substr(0, equals);
  name.remove_prefix(name.starts_with("--") ? 2 : 1);
  const auto is_one_of = [&](std::initializer_list<std::string_view> names) {
    return std::ranges::count(names, name) > 0;
  };
  // With precompiled headers a compile does not read all that it depends on.
  if (is_one_of({"pch", "create-pch", "use-pch", "time", "fdevice-time-trace"}))
    throw key::Bypass(key::Reason::kFileOption, std::string(word));
  if (is_one_of({"G", "device-debug", "lineinfo", "generate-line-info"}))
    reading.has_debug_info = reading.name_is_in_key = true;
  if (is_one_of({"dlto", "dlink-time-opt", "gen-opt-lto", "optix-ir"}))
    reading.name_is_in_key = true;
  if (is_one_of({"arch", "gpu-architecture"}) && equals < word.size())
    reading.architecture = word.substr(equals + 1);
}

key::Field list_field(std::string name, const std::vector<std::string>& items) {
  base::Writer all;
  for (const std::string& item : items) all.text(item);
  return {std::move(name), "", base::digest_of(all.bytes()), key::shown(base::join(items, " "))};
}

/// The architecture has a field of its own, so that a program has one key note for all GPUs.
key::Field options_field(const Reading& reading) {
  std::vector<std::string> options = reading.options;
  for (const std::string_view name : {"-arch=", "--gpu-architecture="}) {
    std::ranges::replace(options, base::concat(name, reading.architecture),
                         std::string(name) + '\0');
  }
  key::Field field = list_field("options", reading.options);
  field.digest = list_field("options", options).digest;
  return field;
}

std::vector<std::string> spellings_of_working_folder() {
  const base::Path real = os::working_folder();
  const base::Path given = os::get_variable("PWD").value_or("");
  std::vector<std::string> folders;
  if (!real.empty()) folders.push_back((real / "").string());
  if (given.is_absolute() && given != real && os::real_path(given) == real)
    folders.push_back((given / "").string());
  return folders;
}

}  // namespace

base::Digest Reading::digest_of_folders() const {
  return key::digest_of(
      {list_field("roots", roots), list_field("working folder", working_folders)});
}

Reading read_request(const Request& request) {
  Reading reading{.roots = {request.name.substr(0, request.name.rfind('/') + 1)},
                  .working_folders = spellings_of_working_folder(),
                  .name_is_in_key = !is_plain_path(request.name)};
  for (auto option = request.options.begin(); option != request.options.end(); ++option) {
    std::optional<std::string_view> folder = include_folder_in(*option);
    const bool is_apart =
        (*option == "-I" || *option == "--include-path") && option + 1 != request.options.end();
    if (is_apart) folder = option[1];
    if (!folder || !is_plain_path(*folder)) {
      reading.options.push_back(*option);
      continue;
    }
    reading.roots.push_back(base::concat(*folder, folder->ends_with('/') ? "" : "/"));
    reading.options.emplace_back("-I*");
    if (is_apart) ++option;
    reading.folder_options.push_back(option - request.options.begin());
  }
  const std::string added = os::get_variable("NVRTC_APPEND_FLAGS").value_or("");
  for (const std::string_view word : base::split(added, " \t\r\n"))
    reading.options.emplace_back(word);
  for (const std::string& option : reading.options) {
    for (const std::string_view word : base::split(option, " \t\r\n")) read_option(word, reading);
  }
  return reading;
}

Request with_roots(Request request, const std::vector<std::string>& roots) {
  const Reading reading = read_request(request);
  request.name.replace(0, reading.roots.front().size(), roots.front());
  for (std::size_t i = 1; i < roots.size(); ++i) {
    if (roots[i] == reading.roots.at(i)) continue;
    std::string& option = request.options[reading.folder_options[i - 1]];
    option = (option.starts_with('-') ? "-I" : "") + roots[i].substr(0, roots[i].size() - 1);
  }
  return request;
}

bool is_architecture(std::string_view name) {
  if (!name.starts_with("sm_") && !name.starts_with("compute_")) return false;
  name.remove_prefix(name.find('_') + 1);
  if (name.ends_with('a') || name.ends_with('f')) name.remove_suffix(1);
  return base::as_number<unsigned>(name).has_value();
}

Request with_architecture(Request request, std::string_view architecture) {
  for (auto option = request.options.begin(); option != request.options.end(); ++option) {
    const std::vector<std::string_view> words = base::split(*option, "= ");
    if (words.empty() || (words[0] != "-arch" && words[0] != "--gpu-architecture")) continue;
    if (words.size() == 1 && option + 1 != request.options.end()) ++option;
    const std::size_t mark = option->find('_');
    const std::string wanted(architecture.substr(architecture.find('_')));
    // An application that asks for sm_90a does so on every sm_90.
    if (mark != std::string::npos && !option->ends_with(wanted + "a") &&
        !option->ends_with(wanted + "f"))
      option->replace(mark, std::string::npos, wanted);
  }
  return request;
}

key::Key make_key(std::vector<key::Field> compiler, const Request& request, const Reading& reading,
                  const std::string& name_space) {
  std::vector<key::Field> fields = std::move(compiler);
  fields.push_back(key::text_field("kind", name_of(key::Kind::kBuild)));
  fields.push_back(key::text_field("namespace", name_space));
  fields.push_back(key::content_field("source", request.source));
  fields.push_back(options_field(reading));
  fields.push_back(key::text_field("architecture", reading.architecture));
  if (!request.name_expressions.empty()) {
    fields.push_back(list_field("name expressions", request.name_expressions));
  }
  if (reading.name_is_in_key) {
    fields.push_back({.name = "program name", .digest = base::digest_of(request.name)});
    fields.push_back(list_field("working folder", reading.working_folders));
  }
  if (const os::FloatMode mode = os::FloatMode::current(); mode != os::FloatMode())
    fields.push_back(key::text_field("floating-point mode", mode.in_words()));

  base::Writer headers;
  for (const auto& [name, text] : request.headers) {
    fields.push_back(key::content_field("header", text));
    fields.back().label = key::shown(name);
    headers.text(name).digest(fields.back().digest);
  }
  if (!request.headers.empty())
    fields.push_back({.name = "includes", .digest = base::digest_of(headers.bytes())});
  return {key::digest_of(fields), std::move(fields)};
}

}  // namespace clkiln::nvrtc
