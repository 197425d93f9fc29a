#include "opencl/build/stored_entry.hpp"

#include <algorithm>

#include "opencl/build/answers.hpp"
#include "opencl/build/pending_capture.hpp"

namespace clkiln::opencl {
namespace {

bool has_tokens(const key::Key& key) {
  return std::ranges::any_of(key.fields, key::is_tokens_field);
}

base::Digest written_digest(const key::Key& key) {
  return key::digest_of(key::as_written(key.fields));
}

}  // namespace

bool serves(const store::Entry& entry, const key::Key& key) try {
  return !has_tokens(key) || written_digest(entry.key) == written_digest(key) ||
         answers_hold_for(with_facts(entry), key);
} catch (const base::FormatError&) {
  return true;  // Its load fails, which has it replaced.
}

store::EntryPtr keyed_apart(const store::Entry& entry, const store::Entry& other) {
  if (entry.provenance != store::Provenance::kOwn || serves(other, entry.key)) return nullptr;
  const auto apart = std::make_shared<store::Entry>(entry);
  apart->key = {written_digest(entry.key), key::as_written(entry.key.fields)};
  apart->supplement = nullptr;
  if (entry.supplement && entry.supplement->provenance == store::Provenance::kOwn) {
    store::Supplement supplement = *entry.supplement;
    supplement.key = apart->key.digest;
    apart->supplement = std::make_shared<const store::Supplement>(std::move(supplement));
  }
  return apart;
}

bool needs_key_as_written(const store::Store& store, const key::Key& key) {
  const store::Disk& disk = store.cache.disk();
  if (!has_tokens(key) || disk.contains(store::Item::kEntry, key.digest)) return false;
  if (disk.contains(store::Item::kEntry, written_digest(key))) return true;
  const std::optional<Entry> pending = pending_entry(store, key.digest);
  return pending && !serves(to_store(*pending), key);
}

store::EntryPtr find_entry(store::Store& store, const key::Key& key) {
  store::EntryPtr entry = store.cache.find(key.digest).entry;
  if (!has_tokens(key) || (entry && serves(*entry, key))) return entry;
  return store.cache.find(written_digest(key)).entry;
}

}  // namespace clkiln::opencl
