// An order: the programs that one process built, in turn. It holds only digests, and is the same
// for every device. docs/dev/formats.md gives the layout.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/key/key.hpp"
#include "core/store/disk.hpp"

namespace clkiln::store {

/// With fewer there is too little to gain.
inline constexpr std::size_t kFewestProgramsInOrder = 4;
inline constexpr std::size_t kMostProgramsInOrder = 512;
/// A process has left an order when this many programs in a row are not in it.
inline constexpr int kMostUnexpected = 3;

struct Order {
  struct Program {
    /// Those fields of its key that are not the device's, with no label and no text.
    std::vector<key::Field> fields;
    base::Digest recording{};  ///< The id of the one to compile it from, if there is any.

    /// It stays the same when a header is edited.
    [[nodiscard]] base::Digest name() const;
    [[nodiscard]] base::Digest key_on(std::vector<key::Field> device, unsigned candidate = 0) const;
    [[nodiscard]] bool has_includes() const;
  };

  std::vector<Program> programs;
  bool compiled_here = true;  ///< False once it has come from a remote or a bundle.
  std::string signature;      ///< As in Entry.

  /// It follows from the first program, so it can be looked up together with that one's entry.
  [[nodiscard]] base::Digest id() const;
  /// None if no program has that name.
  [[nodiscard]] std::span<const Program> after(const base::Digest& name) const;
};

/// The fields of a key that stand for its device, with no label and no text.
std::vector<key::Field> device_part(const key::Key& key);
/// Nothing for a link, whose key differs from device to device in more than that part, and for a
/// program with very many embedded headers.
std::optional<Order::Program> program_part(const key::Key& key);

/// Its first programs, so that it takes no room worth counting in a cache of this size. None if too
/// few fit.
Order cut_to_fit(Order order, std::uint64_t max_size);

std::string encode_order(const Order& order);
/// Throws base::FormatError, also for the order of another id.
Order decode_order(std::string_view bytes, const base::Digest& id);

/// Nothing if there is none, or it is damaged: the next run replaces it. Throws os::Error.
std::optional<Order> read_order(const Disk& disk, const base::Digest& id, Disk::Use use);
void write_order(const Disk& disk, const Order& order);
/// Writes another host's, if it fits whole and this host has none of its own.
void adopt_order(const Disk& disk, const Order& order, std::uint64_t max_size);

}  // namespace clkiln::store
