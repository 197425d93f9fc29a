#include "opencl/cl/salt.hpp"

#include "base/text.hpp"
#include "os/host.hpp"

namespace clkiln::cl {
namespace {

constexpr std::string_view kSalt = "-D__CLKILN_SALT_";
/// Ends a salt that stands in for null options.
constexpr std::string_view kKeepArguments = "_ -cl-kernel-arg-info";

}  // namespace

std::string new_salt(const Identity& device, const std::optional<std::string>& options,
                     bool is_link) {
  const Quirks& quirks = *device.quirks;
  if (quirks.has_no_cache || quirks.caches_back_end_only) return {};
  // A link has no -D by the specification, and no cache overlooks any of its inputs. But a folder
  // that it shares with an earlier link may hold damaged launch code.
  if (is_link && !quirks.keeps_program_folders) return {};
  const bool had_arguments =
      quirks.null_options_keep_arguments && !options && options_in_variables(device).empty();
  return base::concat(kSalt, os::unique_id(), had_arguments ? kKeepArguments : "");
}

// It comes first: the last option may lack its operand.
std::optional<std::string> with_salt(const std::optional<std::string>& options,
                                     const std::string& salt) {
  if (salt.empty()) return options;
  return options && !options->empty() ? base::concat(salt, " ", *options) : salt;
}

Answer without_salt(Answer answer) {
  std::string& text = answer.bytes;
  for (std::size_t at = 0; (at = text.find(kSalt, at)) != std::string::npos;) {
    std::size_t end =
        std::min(text.find_first_not_of("0123456789abcdef", at + kSalt.size()), text.size());
    if (std::string_view(text).substr(end).starts_with(kKeepArguments))
      end += kKeepArguments.size();
    text.erase(at, end - at + (text[end] == ' ' ? 1 : 0));
  }
  return answer;
}

}  // namespace clkiln::cl
