#include "support/fake_driver/compiler.hpp"

#include <algorithm>
#include <filesystem>
#include <set>
#include <utility>

#include "support/fake_driver/steering.hpp"
#include "support/text.hpp"

namespace fake {
namespace {

constexpr size_t kNowhere = std::string::npos;

// FNV-1a, with a terminator so that moving text between two calls changes the digest.
uint32_t mix(uint32_t digest, std::string_view text) {
  for (const char c : text) digest = (digest ^ static_cast<unsigned char>(c)) * 16777619U;
  return (digest ^ 0x100U) * 16777619U;
}

struct Options {
  std::vector<std::string> include_folders{"."};
  std::string others;  // Where headers were found does not change the code.
};

std::vector<std::string> words_of(const std::string& text) {
  const std::string quotes = setting("QUOTES");
  if (quotes.empty()) return support::split(text, " \t\n");
  std::string marked;
  bool is_quoted = false;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\\' && quotes == "escaped") {
      marked += text[++i];
    } else if (text[i] == '"') {
      is_quoted = !is_quoted;
    } else {
      marked += text[i] == ' ' && !is_quoted ? '\n' : text[i];
    }
  }
  return support::split(marked, "\n");
}

bool is_absolute(const std::string& name) {
#ifdef _WIN32
  return name.starts_with(R"(\\)") || name.find(':') == 1;
#else
  return name.starts_with('/');
#endif
}

std::optional<std::string> read_header(const std::string& path) {
  return setting("PATHS") == "utf-8"
             ? support::read_text(std::filesystem::path(std::u8string(path.begin(), path.end())))
             : support::read_text(path);
}

Options parse_options(const std::string& text) {
  Options options;
  const auto words = words_of(text);
  for (size_t i = 0; i < words.size(); ++i) {
    if (words[i] == "-I" && i + 1 < words.size()) {
      options.include_folders.push_back(words[++i]);
    } else if (words[i].starts_with("-I")) {
      options.include_folders.push_back(words[i].substr(2));
    } else if (words[i].starts_with("-D__CLKILN_SALT_")) {
      i += words[i].ends_with('_') ? 1 : 0;  // A salt of clkiln's, which no source uses.
    } else {
      options.others += words[i] + ' ';
    }
  }
  return options;
}

// Each header is read once, as if it had a guard. Conditionals are not evaluated.
class Preprocessor {
 public:
  Preprocessor(const Options& options, const Headers& headers, Code& code)
      : options_(options), headers_(headers), code_(code) {}

  bool expand(const std::string& source) {
    const std::size_t start = source.starts_with("\xef\xbb\xbf") ? 3 : 0;  // Clang skips a BOM.
    const auto lines = support::split(source.substr(start), "\n");
    return std::all_of(lines.begin(), lines.end(), [&](auto& line) { return expand_line(line); });
  }

 private:
  bool expand_line(const std::string& line) {
    if (line.starts_with("#error")) return fail(line.substr(1));
    if (line.starts_with("#warning")) code_.log += "warning:" + line.substr(8) + '\n';
    const auto pieces = support::split(line, "\"<>");
    if (!line.starts_with("#include") || pieces.size() < 2) {
      code_.text += line + '\n';
      return true;
    }
    const std::string& name = pieces[1];
    if (!seen_.insert(includer_folder_ + name).second) return true;
    std::string path;
    const auto header = find(name, path);
    if (!header) return fail("'" + name + "' file not found");
    const bool looks_beside = setting("LOOKS_BESIDE") == "1";
    const std::string outer = std::exchange(
        includer_folder_, looks_beside ? path.substr(0, path.find_last_of("/\\") + 1) : "");
    const bool is_whole = expand(*header);
    includer_folder_ = outer;
    return is_whole;
  }

  std::optional<std::string> find(const std::string& name, std::string& path) const {
    if (const auto it = headers_.find(name); it != headers_.end()) return it->second;
    if (is_absolute(name)) return read_header(path = name);
    if (!includer_folder_.empty()) {
      if (auto text = read_header(path = includer_folder_ + name)) return text;
    }
    for (const auto& folder : options_.include_folders) {
      if (auto text = read_header(path = (folder + '/').append(name))) return text;
    }
    return std::nullopt;
  }

  bool fail(const std::string& why) {
    code_.log += "error: " + why + '\n';
    return false;
  }

  const Options& options_;
  const Headers& headers_;
  Code& code_;
  std::set<std::string> seen_;
  std::string includer_folder_;  // With its final separator.
};

Code finish(Code code, cl_program_binary_type type) {
  code.log += setting("LOG");
  if (pass_stage("COMPILE", code.text)) {
    code.type = type;
  } else {
    code.log += "error: failing as told\n";
  }
  return code;
}

std::string binary_magic(const std::string& device) {
  return "fakecl " + setting("GENERATION", "1") + ' ' + device;
}

// Bytes that do not compress, for tests of size limits.
std::string padding(uint32_t state) {
  std::string bytes(std::stoul(setting("PADDING", "0")), '\0');
  for (char& byte : bytes) {
    state = state * 1664525U + 1013904223U;
    byte = static_cast<char>(state >> 24U);
  }
  return bytes;
}

}  // namespace

Code compile(const std::string& source, const std::string& options, const Headers& headers,
             const std::string& device, cl_program_binary_type type) {
  Code code;
  const Options parsed = parse_options(options);
  if (!Preprocessor(parsed, headers, code).expand(source)) return code;
  for (const auto& input : {code.text, parsed.others, device, setting("DRIVER_VERSION")}) {
    code.digest = mix(code.digest, input);
  }
  return finish(code, type);
}

Code link(const std::vector<Code>& inputs, const std::string& options) {
  Code code{.digest = mix(0, parse_options(options).others), .linked = true};
  for (const Code& input : inputs) {
    code.text += input.text;
    code.digest = mix(code.digest, std::to_string(input.digest));
  }
  const bool library = options.find("-create-library") != kNowhere;
  return finish(code, library ? CL_PROGRAM_BINARY_TYPE_LIBRARY : CL_PROGRAM_BINARY_TYPE_EXECUTABLE);
}

// Fields that each end in a zero byte, then the padding, then a checksum of it all.
std::string to_binary(const Code& code, const std::string& device) {
  std::string binary;
  for (const auto& field : {binary_magic(device), std::to_string(code.type), code.text, code.log,
                            std::to_string(code.digest), std::string(code.linked ? "1" : "0")}) {
    binary += field + '\0';
  }
  binary += padding(code.digest);
  return binary + ' ' + std::to_string(mix(0, binary));
}

std::optional<Code> from_binary(std::string_view binary, const std::string& device) {
  const size_t end = binary.rfind(' ');
  if (end == kNowhere || binary.substr(end + 1) != std::to_string(mix(0, binary.substr(0, end)))) {
    return std::nullopt;
  }
  const auto field = [&] {
    std::string text(binary.substr(0, binary.find('\0')));
    binary.remove_prefix(text.size() + 1);
    return text;
  };
  if (field() != binary_magic(device)) return std::nullopt;
  Code code{.type = static_cast<cl_program_binary_type>(std::stoul(field())),
            .text = field(),
            .log = field(),
            .digest = static_cast<uint32_t>(std::stoul(field())),
            .linked = field() == "1"};
  if (!pass_stage("LOAD", code.text)) return std::nullopt;
  return code;
}

// Knows one form, within one line: kernel [__attribute__((...))] void name(arguments)
std::vector<KernelDeclaration> kernels_of(const Code& code) {
  constexpr std::string_view kAttribute = "__attribute__((";
  std::vector<KernelDeclaration> kernels;
  for (const auto& line : support::split(code.text, "\n")) {
    const size_t keyword = line.find("kernel ");
    const size_t type = line.find(" void ", keyword);
    const size_t open = line.find('(', type);
    if (open == kNowhere) continue;
    KernelDeclaration kernel{.name = support::split(line.substr(type), " (").at(1)};
    if (const size_t at = line.find(kAttribute); at < type) {
      const size_t begin = at + kAttribute.size();
      kernel.attributes = line.substr(begin, line.rfind("))", type) - begin);
    }
    const std::string list = line.substr(open + 1, line.find(')', open) - open - 1);
    for (const auto& argument : support::split(list, ",")) {
      kernel.arguments.push_back(argument.substr(argument.find_last_of(" *") + 1));
    }
    kernels.push_back(kernel);
  }
  return kernels;
}

uint32_t result_of(const Code& code, const std::string& options, const std::string& kernel) {
  const Options parsed = parse_options(code.assembled_with.value_or(options));
  return mix(mix(code.digest, code.linked ? "" : parsed.others), kernel);
}

}  // namespace fake
