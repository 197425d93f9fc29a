// The walk and the tokens of a large program take longer than a hit should, so they are noted on
// disk. A note counts only if a trace of its names comes to its digest: then every text is the
// same.
#pragma once

#include "core/store/disk.hpp"
#include "opencl/scan/trace.hpp"

namespace clkiln::scan {

struct Note {
  base::Digest includes{};
  std::optional<std::vector<Trace::Names>> names;  ///< Only after a walk.
  bool paths_matter = false;
  std::string time_macro;
  std::optional<TokenDigests> tokens;
};

/// Covers all that a scan depends on but the files. The recipe has its `text_digest`.
base::Digest note_id(const Recipe& recipe);

// A fault of the disk only costs time.
std::optional<Note> read_note(const store::Disk& disk, const base::Digest& id);
void write_note(const store::Disk& disk, const base::Digest& id, const Note& note);

}  // namespace clkiln::scan
