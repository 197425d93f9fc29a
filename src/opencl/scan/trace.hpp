// Writes down which file each name of each text finds in each place, and each file's content.
#pragma once

#include <deque>
#include <map>
#include <set>
#include <unordered_map>

#include "opencl/scan/layout.hpp"
#include "opencl/scan/walk.hpp"

namespace clkiln::scan {

/// Its methods throw Bypass and os::Error.
class Trace {
 public:
  using Names = std::vector<std::string>;

  /// With neither `reached` nor `noted`, it takes every name that a text holds.
  struct Way {
    const Reached* reached = nullptr;
    const std::vector<Names>* noted = nullptr;  ///< From `names_used` of an earlier trace.
    /// These stand for the files, and the digest is then the same whether or not a walk was needed.
    const DigestsOfTexts* tokens = nullptr;
    bool keeps_content = false;
  };

  Trace(const OwnTexts& texts, Headers& headers, Way way);

  /// Follows the names while every text is plain, and gives whether they all were. If so a walk
  /// would reach just the names that are written, whatever the macros are.
  bool follow_while_plain();
  Includes finish();

  /// Of all the texts that it came to, read literally.
  [[nodiscard]] const Findings& findings() const { return findings_; }
  [[nodiscard]] bool found_files() const { return !files_.empty(); }
  /// For each text, in the order in which it came to them.
  [[nodiscard]] std::vector<Names> names_used() const;

 private:
  struct Includer {
    const Names* names;
    std::optional<base::Path> folder;  ///< Nothing for text that is not a file.
    std::size_t depth;
  };

  struct File {
    std::size_t number = 0;
    const Names* names = nullptr;
    std::set<os::FileInfo::Id> followed_in;
  };

  [[nodiscard]] bool is_literal() const { return way_.reached == nullptr && way_.noted == nullptr; }
  /// Once for each text.
  const Names& take_names(const SourceText& text);
  void add(const SourceText& text, const Names& names, std::optional<base::Path> folder,
           std::size_t depth);
  void follow(const Includer& includer);
  /// The number of the file at `path`; 0 if there is none.
  std::size_t look_up(const base::Path& path, std::size_t depth);

  Headers& headers_;
  Way way_;
  bool is_plain_ = true;
  const Names no_names_;
  std::vector<const Names*> used_;
  std::deque<Includer> waiting_;
  std::unordered_map<std::string, std::size_t> numbers_;
  std::map<const Header*, File> files_;
  std::size_t lookups_ = 0;
  std::size_t size_ = 0;
  Findings findings_;
  base::Writer trace_;
  Includes includes_;
};

}  // namespace clkiln::scan
