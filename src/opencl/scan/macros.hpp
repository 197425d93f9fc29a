// What each name may stand for, when it is not known which branches the preprocessor has taken.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/error.hpp"

namespace clkiln::scan {

enum class Truth { kFalse, kTrue, kUnknown };

/// The scan cannot follow the preprocessor in this way, and must take a coarser one.
struct TooTangled : base::Error {
  TooTangled() : Error("the directives are too tangled to follow") {}
};

/// Keeps work and memory in proportion to the text. A step is about the work of one byte.
class Budget {
 public:
  void earn(std::size_t bytes) { allowed_ += 8 * bytes; }
  /// Throws TooTangled.
  void spend(std::size_t steps);

 private:
  std::size_t allowed_ = std::size_t{2} << 20;
  std::size_t spent_ = 0;
};

/// The defaults are those of a name that the program has not touched.
struct Meanings {
  std::vector<std::string_view> definitions;  ///< What follows the name in each #define.
  bool may_be_undefined = true;
  bool may_be_drivers = true;  ///< The driver defines it, as who knows what.
  bool has_more = false;       ///< There were too many definitions to keep.

  [[nodiscard]] Truth is_defined() const;
  /// Returns whether that added anything.
  bool add(const Meanings& other);
};

class Macros {
 public:
  /// A place where the preprocessor takes one of several ways. Follow each and call `end_way`; then
  /// `join` leaves every meaning that any of them left.
  class Fork {
    friend class Macros;
    struct Outcome {
      Meanings meanings{.may_be_undefined = false, .may_be_drivers = false};
      std::size_t ways = 0;
      std::size_t last_way = 0;
    };
    std::size_t start_ = 0;
    std::size_t ways_ = 0;
    std::map<Meanings*, Outcome> outcomes_;
  };

  explicit Macros(Budget& budget) : budget_(budget) {}

  [[nodiscard]] const Meanings& find(std::string_view name) const;
  void set(std::string_view name, Meanings meanings);
  /// For a branch that is taken only if the name is defined, or only if it is not.
  void assume(std::string_view name, bool is_defined);
  /// For a header of the driver's own, which may define any name that is not defined.
  void allow_drivers_definitions();

  Fork fork();
  void end_way(Fork& fork);
  void join(Fork& fork);
  [[nodiscard]] bool in_fork() const { return open_forks_ > 0; }

  /// From now on a name keeps every meaning that it has had, so order and forks no longer matter.
  void forget_nothing() { forgets_ = false; }
  [[nodiscard]] bool forgets() const { return forgets_; }
  /// How often a name has gained a meaning since then.
  [[nodiscard]] std::size_t gains() const { return gains_; }

 private:
  struct NameHash : std::hash<std::string_view> {
    using is_transparent = void;  // NOLINT(readability-identifier-naming): the library's name.
  };

  void replace(Meanings& slot, Meanings meanings);
  bool merge(Meanings& into, const Meanings& more);

  Budget& budget_;
  std::unordered_map<std::string, Meanings, NameHash, std::equal_to<>> names_;
  Meanings untouched_;
  std::vector<std::pair<Meanings*, Meanings>> undo_;
  std::size_t open_forks_ = 0;
  bool forgets_ = true;
  std::size_t gains_ = 0;
};

/// Whether a driver may define this name, or replace a -D option's definition of it. In a condition
/// the scan allows that a driver defines any name at all, as some do to announce themselves. Only
/// where a name becomes part of a file's name does it rely on this.
bool may_be_driver_macro(std::string_view name);

}  // namespace clkiln::scan
