#include "base/pid_file.hpp"

#include "base/bytes.hpp"
#include "base/file.hpp"
#include "base/process.hpp"

namespace clkiln::base {

PidFile::PidFile(std::string path) : path_(std::move(path)) {
  const ProcessId self = this_process();
  const std::string own = Writer().number(self.pid).number(self.started).take();
  const std::string found = read_file(path_, own.size()).value_or("");
  if (found.size() == own.size()) {
    Reader holder(found);
    if (is_running({self.place, holder.number(), holder.number()})) return;
  }
  write_file(path_, own);
  held_ = read_file(path_, own.size()) == own;
}

PidFile::~PidFile() {
  if (held_) remove_file(path_);
}

}  // namespace clkiln::base
