// A key note: the key of the latest entry that was uploaded for some source and options, on any
// device and with any headers. It tells a host that has never built the program why it missed.
// docs/dev/formats.md gives the layout.
#pragma once

#include "core/store/disk.hpp"

namespace clkiln::store {

struct KeyNote {
  key::Key key;
  base::Time created;  ///< The entry's time.
};

/// Nothing for a link.
std::optional<base::Digest> key_note_id(const key::Key& key);

/// With no private text.
std::string encode_key_note(const Entry& entry);
/// Throws base::FormatError.
KeyNote decode_key_note(std::string_view bytes);

/// The one that was fetched when this key missed. Nothing if there is none that can be read.
std::optional<KeyNote> read_key_note(const Disk& disk, const key::Key& key);

}  // namespace clkiln::store
