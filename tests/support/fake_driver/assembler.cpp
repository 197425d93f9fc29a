#include "support/fake_driver/assembler.hpp"

#include <sys/stat.h>

#include <cstdio>
#include <cstdlib>

#include "support/fake_driver/steering.hpp"

namespace fake {
namespace {

constexpr std::string_view kMachineCodeMagic = "\177ELF";

std::string little_endian(uint64_t number) {
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

void keep_in_driver_cache(const std::string& input, const std::string& output) {
  const char* cache = std::getenv("CUDA_CACHE_PATH");
  const char* disabled = std::getenv("CUDA_CACHE_DISABLE");
  if (cache == nullptr || (disabled != nullptr && *disabled == '1')) return;
  const uint64_t hash = std::hash<std::string>{}(input);
  const std::string folder = cache + ('/' + std::to_string(hash % 10));
  ::mkdir(cache, 0700);
  ::mkdir(folder.c_str(), 0700);
  const std::string bytes = setting("CACHE_TAG", "TAG1") + little_endian(input.size()) +
                            little_endian(output.size()) + little_endian(hash) + input + output;
  if (std::FILE* file = std::fopen((folder + '/' + std::to_string(hash)).c_str(), "wb")) {
    static_cast<void>(std::fwrite(bytes.data(), 1, bytes.size(), file));
    static_cast<void>(std::fclose(file));
  }
}

/// A salt of clkiln's comes first. No source uses it, so it does not reach the back end.
std::string without_salt(const std::string& options) {
  if (!options.starts_with("-D__CLKILN_SALT_")) return options;
  const std::size_t end = options.find(' ');
  return end == std::string::npos ? "" : options.substr(end + 1);
}

}  // namespace

bool assemble(const Code& code, const std::string& all_options, const std::string& device) {
  const std::string options = without_salt(all_options);
  const bool is_executable = code.type == CL_PROGRAM_BINARY_TYPE_EXECUTABLE;
  if (setting("ASSEMBLES") != "1" || !is_executable || code.assembled_with) return true;
  if (!pass_stage("ASSEMBLE", code.text)) return false;
  Code assembled = code;
  assembled.assembled_with = options;
  keep_in_driver_cache("the driver's own kernels", std::string(kMachineCodeMagic));
  keep_in_driver_cache(device + to_binary(code, device) + options, export_code(assembled, device));
  return true;
}

std::string export_code(const Code& code, const std::string& device) {
  if (!code.assembled_with) return to_binary(code, device);
  return std::string(kMachineCodeMagic) + *code.assembled_with + '\0' + to_binary(code, device);
}

std::optional<Code> import_code(std::string_view bytes, const std::string& device) {
  if (!bytes.starts_with(kMachineCodeMagic)) return from_binary(bytes, device);
  bytes.remove_prefix(kMachineCodeMagic.size());
  const size_t end = bytes.find('\0');
  auto code = from_binary(bytes.substr(end + 1), device);
  if (!code || !pass_stage("LOAD_MACHINE_CODE", code->text)) return std::nullopt;
  code->assembled_with = bytes.substr(0, end);
  code->text += setting("MACHINE_CODE_ADDS");
  return code;
}

}  // namespace fake
