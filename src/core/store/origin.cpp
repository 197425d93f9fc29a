#include "core/store/origin.hpp"

#include <algorithm>

#include "base/bytes.hpp"
#include "base/once.hpp"
#include "base/text.hpp"
#include "os/file.hpp"
#include "os/process.hpp"

namespace clkiln::store {
namespace {

constexpr std::string_view kWaits = "waits ";

std::uint64_t mark_of_job() {
  base::Writer ids;
  ids.text(os::host_name());
  for (const char* name : {"GITHUB_RUN_ID", "GITHUB_JOB", "RUNNER_NAME", "CI_JOB_ID", "BUILD_TAG",
                           "BUILDKITE_JOB_ID", "SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID"})
    ids.optional_text(os::get_variable(name));
  return base::checksum(ids.bytes());
}

bool is_python(std::string_view program) {
  return (program.starts_with("python") || program.starts_with("pypy")) &&
         program.find_first_not_of("python0123456789.d") == std::string_view::npos;
}

/// A worker of `multiprocessing` belongs to the script that has started it.
std::vector<std::string> arguments_of_script() {
  const auto starts_worker = [](const std::string& word) {
    return word.starts_with("from multiprocessing.");
  };
  std::vector<std::string> words = os::arguments(os::this_pid());
  if (std::ranges::none_of(words, starts_worker)) return words;
  for (const int pid : os::ancestors(4)) {
    words = os::arguments(pid);
    if (std::ranges::none_of(words, starts_worker)) break;
  }
  return words;
}

}  // namespace

std::string origin_of_run(bool waits) {
  constexpr std::size_t kMostAncestors = 12;
  std::string text(waits ? kWaits : "");
  for (const int pid : os::ancestors(kMostAncestors)) text += std::to_string(pid) + " ";
  return text;
}

const Origin& this_origin() {
  return base::made_once([] {
    Origin origin{mark_of_job(), base::checksum(os::working_folder().string()),
                  os::get_variable(kOriginVariable).value_or("")};
    origin.waits = origin.ancestors.starts_with(kWaits);
    origin.ancestors.erase(0, origin.waits ? kWaits.size() : 0);
    if (const std::vector<int> parent = os::ancestors(1);
        origin.ancestors.empty() && !parent.empty())
      origin.ancestors = std::to_string(parent.front());
    return origin;
  });
}

std::string application_in(const std::string& program, const std::vector<std::string>& words) {
  for (std::size_t i = 0; is_python(program) && i < words.size(); ++i) {
    const std::string& word = words[i];
    if (!word.starts_with('-')) {
      const base::Path script(word);
      const bool is_folder = !script.has_filename() ||
                             (script.filename() == "__main__.py" && script.has_parent_path());
      return base::file_name_of(is_folder ? script.parent_path() : script);
    }
    if (word == "--check-hash-based-pycs") ++i;
    const std::size_t takes_value =
        word.starts_with("--") ? std::string::npos : word.find_first_of("cmWX");
    if (word == "-" || (takes_value != std::string::npos && word[takes_value] == 'c')) break;
    if (takes_value == std::string::npos) continue;
    std::string value = word.substr(takes_value + 1);
    if (value.empty() && ++i < words.size()) value = words[i];
    if (word[takes_value] == 'm' && !value.empty()) return value;
  }
  return program;
}

const std::string& application_name() {
  return base::made_once([] {
    const std::string program = os::program_name();
    return is_python(program) ? application_in(program, arguments_of_script()) : program;
  });
}

}  // namespace clkiln::store
