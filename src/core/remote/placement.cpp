#include "core/remote/placement.hpp"

namespace clkiln::remote {

store::CandidatePlace place_on(Remote& remote, const Trust& trust, const store::Entry& entry) {
  return store::place_for(entry, [&](const base::Digest& name) {
    const std::optional<std::string> bytes = get_if_allowed(remote, name);
    return base::default_on<Rejection>([&]() -> store::EntryPtr {
      return bytes ? std::make_shared<store::Entry>(unpack_entry(trust.open(*bytes, name)))
                   : nullptr;
    });
  });
}

std::optional<std::string> get_if_allowed(Remote& remote, const base::Digest& name) try {
  return remote.get(name);
} catch (const Failure& failure) {
  if (failure.kind() != Failure::Kind::kDenied && failure.kind() != Failure::Kind::kRefused) throw;
  return std::nullopt;
}

}  // namespace clkiln::remote
