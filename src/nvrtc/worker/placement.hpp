// Finding a recording's headers where they are now. A wrong find cannot make a wrong entry, since
// the entry's conditions are what the compile has read: it makes one that no application hits.
#pragma once

#include "nvrtc/entry.hpp"
#include "nvrtc/recording.hpp"
#include "os/file.hpp"

namespace clkiln::nvrtc {

enum class Purpose {
  kWarming,
  kGuess,  ///< The worker starts in the application's working folder, which is the one that counts.
};

enum class Headers { kPresent, kRecorded };

/// Enters a working folder, and gives each root a folder: that of the same package or toolkit in
/// this environment; or else the recorded one; or else its like below the folder in which the
/// worker began; or else a copy of the recorded headers.
class Placement {
 public:
  /// `library` is the NVRTC in use. Throws service::Unreproducible and key::Bypass.
  Placement(const Recipe& recipe, Purpose purpose, Headers headers, const base::Path& library,
            const base::Path& scratch);

  /// With those folders.
  [[nodiscard]] const Request& request() const { return request_; }
  [[nodiscard]] bool has_copies() const { return has_copies_; }
  /// Whether some header that the recorded compile read is not in its folder.
  [[nodiscard]] bool lacks_some() const { return lacks_some_; }
  /// Throws service::Unreproducible if an entry with these facts would serve only the copies.
  void check(const Facts& facts) const;

 private:
  void enter_working_folder(Purpose purpose, const Reading& reading);
  std::string place(const std::string& root);
  /// Lays out all the recorded headers at the first call.
  std::string copy_of(const std::string& folder);
  [[nodiscard]] std::string in_copy(const std::string& path) const;

  const Recipe& recipe_;
  base::Path library_;
  base::Path first_folder_ = os::working_folder();
  os::ScratchFolder copy_;
  bool has_copies_ = false;
  bool lacks_some_ = false;
  Request request_;
};

}  // namespace clkiln::nvrtc
