// How far an application has come in an order.
#pragma once

#include <map>
#include <vector>

#include "core/store/order.hpp"

namespace clkiln::service {

class OrderCursor {
 public:
  struct Program {
    base::Digest key{};  ///< On the application's device, with the headers as they were.
    base::Digest recording{};
    bool has_includes = false;
    bool is_reached = false;
  };

  OrderCursor(const store::Order& order, const std::vector<key::Field>& device);

  /// The application needs the program of this name, under this key.
  void move_to(const base::Digest& name, const base::Digest& key);

  void mark_outdated() { is_outdated_ = true; }

  /// Null if the program is not in the order.
  [[nodiscard]] const Program* find(const base::Digest& name) const;
  /// Those after the application's latest program that it has not needed, the soonest first.
  [[nodiscard]] std::vector<const Program*> ahead() const;
  /// Null if the latest program is not in the order.
  [[nodiscard]] const Program* current() const { return current_; }
  /// A program's headers are not those of the order, so the keys of others may be wrong too.
  [[nodiscard]] bool is_outdated() const { return is_outdated_; }

 private:
  std::vector<Program> programs_;
  std::map<base::Digest, std::size_t> by_name_;
  std::size_t next_ = 0;
  const Program* current_ = nullptr;
  bool is_outdated_ = false;
};

}  // namespace clkiln::service
