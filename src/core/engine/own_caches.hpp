// Whether a hit has saved a compile. It has not where the compiler's own cache would have served.
#pragma once

#include "core/store/store.hpp"
#include "os/process.hpp"

namespace clkiln::engine {

/// The folders in which a compiler may keep its cache: none if it has no cache, and nothing if that
/// is not known.
using OwnCaches = std::optional<std::vector<base::Path>>;

/// Whether the compiler would surely have compiled this key now, had there been no clkiln: it has
/// no cache, or that was empty when the run began and the run has not built the key yet. Call it
/// for every build, before the compiler gets it.
bool would_be_compiled(const store::Store& store, const OwnCaches& caches, const base::Digest& key);

/// Times a compile without its waits for a core, which the host of a hit need not have had.
class CompileClock {
 public:
  CompileClock();

  /// When the compile has ended.
  [[nodiscard]] base::Duration stop() const;
  /// Whether none had ended in this process when it began, so that it starts the compiler.
  [[nodiscard]] bool is_first() const { return is_first_; }

 private:
  bool is_first_;
  base::Duration waited_before_ = os::time_waited_for_a_core();
  base::Stopwatch watch_;
};

/// By a hit that took `elapsed`. A process starts its compiler once, so of the entries whose time
/// includes a start, only the first gets credit for that.
base::Duration time_saved(const store::Entry& entry, base::Duration elapsed);
/// For a compile. Gives the credit that the start has had.
base::Duration note_compiler_start();

}  // namespace clkiln::engine
