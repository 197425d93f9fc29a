#include "core/remote/placement.hpp"

namespace clkiln::remote {
namespace {

bool forbids_reading(const Failure& failure) {
  return failure.kind() == Failure::Kind::kDenied || failure.kind() == Failure::Kind::kRefused;
}

}  // namespace

store::CandidatePlace place_on(Remote& remote, const Trust& trust, const store::Entry& entry,
                               const Placed& placed) try {
  return store::place_for(entry, [&](const base::Digest& name) {
    if (const auto own = placed.find(name); own != placed.end()) return own->second;
    const std::optional<std::string> bytes = remote.get(name);
    return base::default_on<Rejection>([&]() -> store::EntryPtr {
      return bytes ? std::make_shared<store::Entry>(unpack_entry(trust.open(*bytes, name)))
                   : nullptr;
    });
  });
} catch (const Failure& failure) {
  if (!forbids_reading(failure)) throw;
  return {entry.key};
}

std::optional<std::string> get_if_allowed(Remote& remote, const base::Digest& name) try {
  return remote.get(name);
} catch (const Failure& failure) {
  if (!forbids_reading(failure)) throw;
  return std::nullopt;
}

}  // namespace clkiln::remote
