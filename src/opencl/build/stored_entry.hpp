// Layouts of the same tokens share a key. But an entry whose log gives a position serves only the
// layout that made it, and each other one is then keyed as it is written.
#pragma once

#include "core/store/store.hpp"
#include "opencl/build/entry.hpp"

namespace clkiln::opencl {

/// For an entry that was found under `key`.
bool serves(const store::Entry& entry, const key::Key& key);

/// The entry keyed as it is written, for a remote that has `other` under its key. Null if that one
/// serves, or if the entry is not this host's to sign.
store::EntryPtr keyed_apart(const store::Entry& entry, const store::Entry& other);

/// Whether this host knows already that the build is keyed as it is written: it has that entry, or
/// a capture is pending for a layout that will not serve.
bool needs_key_as_written(const store::Store& store, const key::Key& key);

/// The entry on this host that serves the build, under either key. Null if there is none.
store::EntryPtr find_entry(store::Store& store, const key::Key& key);

}  // namespace clkiln::opencl
