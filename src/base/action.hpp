#pragma once

#include <concepts>

namespace clkiln::base {

/// A reference to a function, for a parameter. Unlike std::function it takes no memory, so passing
/// one cannot fail.
class Action {
 public:
  template <std::invocable Function>
  Action(
      const Function& function)  // NOLINT(google-explicit-constructor): it stands in for a lambda.
      : function_(&function),
        call_([](const void* held) { (*static_cast<const Function*>(held))(); }) {}

  void operator()() const { call_(function_); }

 private:
  const void* function_;
  void (*call_)(const void*);
};

}  // namespace clkiln::base
