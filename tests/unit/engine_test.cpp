// The engine under a front that knows no OpenCL.
#include "core/engine/engine.hpp"

#include <gmock/gmock.h>

#include "core/key/bypass.hpp"
#include "unit/scratch.hpp"

namespace clkiln::engine {
namespace {

/// Its compiler appends a header to the source, and only the compile shows which header.
class ToyBuild final : public Build {
 public:
  ToyBuild(store::Store& store, std::string source, std::string header)
      : store_(store), source_(std::move(source)), header_(std::move(header)) {
    target.key = key::candidate_key(
        {key::text_field("kind", "build"), key::content_field("source", source_)}, 0);
    target.candidates = store::kMostCandidates;
  }

  [[nodiscard]] Steps steps() const override { return {}; }
  std::vector<Target*> targets() override { return {&target}; }
  bool accepts(const Target& /*target*/, const store::Entry& candidate) override {
    return candidate.facts == header_;
  }

  std::optional<std::string> load() override {
    if (refuses) return "no";
    result = target.found.entry->binary.unpack();
    return std::nullopt;
  }
  bool compile() override {
    had_lease = os::FileLock(store_.folder.lock_path(base::to_hex(target.key.digest))).state() ==
                os::FileLock::State::kBusy;
    result = source_ + header_;
    return target.compiled = true;
  }
  void capture() override {
    if (!store_.cache.gave_up(target.key.digest))
      store_entry(store_, target,
                  {.created = base::now(),
                   .conditions = base::digest_of(header_),
                   .facts = header_,
                   .binary = base::Packed(result)});
  }

  Target target;
  std::string result;
  bool refuses = false;
  bool had_lease = false;

 private:
  store::Store& store_;
  std::string source_;
  std::string header_;
};

class OnePath : public InScratchFolder {
 protected:
  void SetUp() override {
    InScratchFolder::SetUp();
    engine.emplace(settings::LoadedSettings{{.dir = path("cache")}}, 1 << 20);
  }

  ToyBuild run(const std::string& header, bool refuses = false) {
    ToyBuild build(engine->store(), "source ", header);
    build.refuses = refuses;
    engine->run(build);
    EXPECT_EQ(build.result, "source " + header);
    return build;
  }

  std::optional<Engine> engine;
};

TEST_F(OnePath, WhatIsCompiledUnderALeaseIsFoundInMemoryAndThenOnDisk) {
  EXPECT_TRUE(run("a").had_lease);
  EXPECT_EQ(run("a").target.found.tier, store::Tier::kMemory);
  engine->store().cache.clear_memory();
  EXPECT_EQ(run("a").target.found.tier, store::Tier::kDisk);
}

TEST_F(OnePath, CandidatesLieSideBySide) {
  EXPECT_FALSE(run("a").target.has_rejected);
  for (const char* header : {"b", "c"}) EXPECT_TRUE(run(header).target.has_rejected);
  for (const char* header : {"a", "b", "c"}) EXPECT_FALSE(run(header).target.compiled);
}

TEST_F(OnePath, TheOldestCandidateMakesRoom) {
  for (unsigned i = 0; i <= store::kMostCandidates; ++i) run(std::to_string(i));
  for (unsigned i = 1; i <= store::kMostCandidates; ++i)
    EXPECT_FALSE(run(std::to_string(i)).target.compiled);
  EXPECT_TRUE(run("0").target.compiled);
}

TEST_F(OnePath, AKeyWhoseEntryIsRefusedTwiceIsGivenUp) {
  run("a");
  EXPECT_EQ(run("a", true).target.found.miss.reason, store::MissReason::kRefused);
  run("a", true);
  EXPECT_THROW(run("a"), key::Bypass);
}

}  // namespace
}  // namespace clkiln::engine
