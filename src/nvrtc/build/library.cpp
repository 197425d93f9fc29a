#include "nvrtc/build/library.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "core/key/bypass.hpp"

namespace clkiln::nvrtc {

Library::Library(os::PinnedLibrary library) : library_(std::move(library)) {
  for (const auto& [name, address] : library_.functions()) {
    if (name.starts_with("nvrtc") || name.starts_with("__nvrtc")) functions_[name] = address;
  }
}

template <class... Arguments>
Status Library::call(std::string_view name, Arguments... arguments) const {
  const auto function = functions_.find(name);
  if (function == functions_.end()) throw base::Error(base::concat("NVRTC lacks ", name));
  return reinterpret_cast<Status (*)(Arguments...)>(function->second)(arguments...);
}

template <class... Arguments>
void Library::expect(const std::string& name, Arguments... arguments) const {
  if (const Status status = call(name, arguments...); status != kSuccess)
    throw base::Error(base::concat(name, " gave ", std::to_string(status)));
}

Version Library::version() const {
  Version version;
  call("nvrtcVersion", &version.major, &version.minor);
  return version;
}

std::vector<key::Field> Library::fields() const {
  if (key::digest_of(loading_variable_fields()) != key::digest_of(first_variables_)) {
    throw key::Bypass(key::Reason::kDriverEnvironment,
                      "a variable of NVRTC's has changed since NVRTC was loaded");
  }
  std::vector<key::Field> fields = library_fields(library_.path(), version());
  fields.insert(fields.end(), first_variables_.begin(), first_variables_.end());
  return fields;
}

Status Library::compile(Handle program, const std::vector<std::string>& options) const {
  std::vector<const char*> words(options.size());
  std::ranges::transform(options, words.begin(), &std::string::c_str);
  return call("nvrtcCompileProgram", program, static_cast<int>(words.size()), words.data());
}

Library::Program Library::create(const Request& request) const {
  std::vector<const char*> names;
  std::vector<const char*> texts;
  for (const EmbeddedHeader& header : request.headers) {
    names.push_back(header.name.c_str());
    texts.push_back(header.text.c_str());
  }
  Handle handle = nullptr;
  expect("nvrtcCreateProgram", &handle, request.source.c_str(), request.name.c_str(),
         static_cast<int>(names.size()), texts.data(), names.data());
  Program program(handle, [this](Handle made) { call("nvrtcDestroyProgram", &made); });
  for (const std::string& expression : request.name_expressions)
    expect("nvrtcAddNameExpression", handle, expression.c_str());
  return program;
}

std::string Library::output_of(Handle program, std::string_view kind) const {
  const std::string getter = base::concat("nvrtcGet", kind);
  if (!functions_.contains(getter)) return "";
  std::size_t size = 0;
  expect(getter + "Size", program, &size);
  std::string bytes(size, '\0');
  expect(getter, program, bytes.data());
  return bytes;
}

std::string Library::log_of(Handle program) const {
  const std::string log = output_of(program, kLogOutput);
  return log.substr(0, log.find('\0'));
}

Result Library::result_of(Handle program, const Request& request) const {
  Result result;
  for (const std::string_view kind : kOutputKinds)
    result.outputs[std::string(kind)] = output_of(program, kind);
  for (const std::string& expression : request.name_expressions) {
    const char* name = nullptr;
    expect("nvrtcGetLoweredName", program, expression.c_str(), &name);
    result.lowered_names[expression] = name;
  }
  return result;
}

}  // namespace clkiln::nvrtc
