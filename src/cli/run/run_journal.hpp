#pragma once

#include "core/store/journal.hpp"
#include "os/file.hpp"
#include "settings/settings.hpp"

namespace clkiln::cli {

/// Makes the processes that start from now on write their records to a file of this run's too. The
/// cache's journal would not do: it forgets, and a read-only cache has none.
class RunJournal {
 public:
  /// Throws if no folder can be written, in a message that names `option`.
  RunJournal(std::string_view option, const settings::Settings& settings);

  /// Also hands them to the run that this one is a part of. Throws base::Error.
  [[nodiscard]] store::Records finish() const;

 private:
  std::string option_;
  std::optional<std::string> outer_;
  std::optional<os::ScratchFolder> folder_;
  base::Path path_;
};

}  // namespace clkiln::cli
