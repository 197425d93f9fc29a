#include "opencl/build/recording.hpp"

#include <gmock/gmock.h>

#include <random>

#include "core/remote/index.hpp"
#include "opencl/scan/includes.hpp"
#include "opencl/scan/key.hpp"
#include "opencl/scan/note.hpp"
#include "opencl/scan/options.hpp"
#include "opencl/worker/header_copy.hpp"
#include "opencl/worker/sandbox.hpp"
#include "unit/scratch.hpp"

namespace clkiln::worker {
namespace {

TEST(Formats, ARecordingOfVersionOneOpens) {
  const auto id =
      base::digest_from_hex("4fdd7975c93c2c72d9b652953dd63cda85dccd274db4360f8ecf9fcd5692e9a8");
  const opencl::Recording recording =
      opencl::decode_recording(read_sample("v1.recording"), id.value());
  EXPECT_EQ(recording.application, "example");
  EXPECT_EQ(recording.name, "scale");
  EXPECT_EQ(recording.compile_time, std::chrono::seconds(2));
  EXPECT_EQ(recording.recipe.options, "-I /opt/example/current");
  EXPECT_EQ(recording.recipe.includes.lookups.at(1).content, "#define FACTOR 2\n");
  EXPECT_EQ(recording.symlinks.at("/opt/example/current"), "/opt/example/1.0");

  const os::ScratchFolder scratch(testing::TempDir());
  const std::string before = os::working_folder();
  const scan::Recipe recipe = as_scanned_today(recording.recipe, recording.symlinks,
                                               {.quirks = &cl::quirks_of("")}, scratch.path(), {});
  EXPECT_NO_THROW(Sandbox(recipe, opencl::Origin::kRecording, recording.symlinks, scratch.path()));
  os::set_working_folder(before);
}

TEST(Formats, RecordingsOfVersionsTwoAndThreeOpen) {
  const auto id =
      base::digest_from_hex("6b31f24a331c0323ba13beeb83547900079cce51d8475e41dacdcf84cfbc7260");
  scan::Recipe recipe = opencl::decode_recording(read_sample("v2.recording"), id.value()).recipe;
  EXPECT_TRUE(recipe.ignores_marker);
  recipe.float_modes.at_build.rounding = os::FloatMode::Rounding::kUpward;
  EXPECT_EQ(opencl::decode_recording(read_sample("v3.recording"), scan::fingerprint_of(recipe))
                .recipe.float_modes,
            recipe.float_modes);
}

using StoredRecording = InScratchFolder;

TEST_F(StoredRecording, OpensWithItsTokensAndMacrosAndSoDoesTheNoteOfAScan) {
  const auto id =
      base::digest_from_hex("c764878c938a90e761d5b5fdc75c16fa322d380ee35fbdc5a7b800da53e64340");
  const scan::Recipe stored =
      opencl::decode_recording(read_sample("v4.recording-with-tokens"), id.value()).recipe;
  scan::Recipe scanned{.text = stored.text};
  scan::scan_recipe(scanned, false);
  EXPECT_EQ(stored.tokens.value().source, scanned.tokens.value().source);
  EXPECT_THAT(stored.device_macros.at("__OPENCL_VERSION__"), testing::Contains("120"));

  const store::Disk disk({path("cache"), true}, 0);
  const std::string sample = read_sample("v1.scan");
  const base::Digest note_id = base::Reader(std::string_view(sample).substr(16)).digest();
  disk.write(store::Item::kScan, note_id, sample);
  const scan::Note note = scan::read_note(disk, note_id).value();
  EXPECT_THAT(note.names.value(), testing::ElementsAre(testing::ElementsAre("absent.h")));
  EXPECT_TRUE(note.tokens);
}

TEST_F(StoredRecording, OfVersionFourOpensWithItsUseAndItsIndex) {
  const base::Digest id =
      base::digest_from_hex("f8d1f1754fb74334e42d9cfacd9e832e577cdf3287dc0797fd976ee2d2ce9831")
          .value();
  const store::Recording stored = store::decode_recording(read_sample("v4.recording"));
  const opencl::Recording recording = opencl::decode_recording(stored, id);
  EXPECT_EQ(recording.variables.at("POCL_WORK_GROUP_METHOD").value, "loops");
  EXPECT_THAT(recording.launches, testing::ElementsAre(testing::StartsWith("k/4-1-1")));
  EXPECT_EQ(remote::decode_index(read_sample("v1.index")).at(id).revision, stored.revision());

  const store::Disk disk({path("cache"), true}, 0);
  disk.write(store::Item::kUse, id, read_sample("v1.use"));
  const store::RecordingUse use = store::read_use(disk, id).value();
  EXPECT_EQ(use.conditions, stored.conditions());
  EXPECT_THAT(use.destinations, testing::SizeIs(1));
}

/// A true recording, whose header has gone, for each test to falsify.
class FalseRecording : public InScratchFolder {
 protected:
  void SetUp() override {
    InScratchFolder::SetUp();
    write("include/h.h", "#define A 1\n");
    settings::Settings settings;
    settings.record = true;
    recipe.text = "#include \"h.h\"\n";
    recipe.options = "-DB=1 -I " + path("include");
    scan::resolve(recipe, settings);
    os::remove_tree(path("include"));
    ASSERT_NO_THROW(replay());
  }

  [[nodiscard]] std::string stored() const {
    return store::encode_recording({.recipe = opencl::encode_recipe(recipe, {})});
  }

  void replay() const {
    const opencl::Recording read = opencl::decode_recording(stored(), scan::fingerprint_of(recipe));
    const Sandbox sandbox(read.recipe, opencl::Origin::kRecording, read.symlinks, path("scratch"));
  }

  scan::Lookup& header() { return recipe.includes.lookups.back(); }

  scan::Recipe recipe;
};

TEST_F(FalseRecording, UnderAnotherIdIsRefused) {
  EXPECT_THROW(opencl::decode_recording(stored(), {}), base::FormatError);
}

TEST_F(FalseRecording, WithOtherContentThanItsDigestSaysIsRefused) {
  header().content = "#define A 2\n";
  EXPECT_THROW(replay(), base::FormatError);
  header().digest = base::digest_of(header().content);
  EXPECT_THROW(replay(), Unreproducible);
}

TEST_F(FalseRecording, WithOtherOptionsThanItsKeyHasIsKeyedByThoseThatAreCompiled) {
  const std::string own = recipe.options.value();
  const base::Digest id = scan::fingerprint_of(recipe);
  for (const std::string& options : {own + " -DC", "-DB=2" + own.substr(5), std::string()}) {
    recipe.options = options;
    const scan::Recipe read = opencl::decode_recording(stored(), id).recipe;
    EXPECT_EQ(read.keyed_options, scan::without_include_paths(options));
    EXPECT_NE(scan::fingerprint_of(read), id) << options;
  }
}

TEST_F(FalseRecording, ThatHidesItsIncludesIsRefused) {
  recipe.includes.lookups.clear();
  write("include/h.h", "#define A 1\n");  // In place, the stated digest is even right.
  EXPECT_THROW(replay(), Unreproducible);
}

TEST_F(FalseRecording, WithAnOptionThatWritesAFileIsRefused) {
  recipe.options = recipe.keyed_options = recipe.options.value() + " -MF" + path("written");
  EXPECT_THROW(replay(), Unreproducible);
}

TEST_F(FalseRecording, WritesNothingOutsideItsFolderWhateverItsPathsAndLinks) {
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): a failure must repeat.
  const std::vector<std::string> steps = {
      "..", "..", ".", "a", "b", "", path("outside"), std::string("..\0", 3)};
  const auto any_path = [&] {
    std::string made = random() % 2 == 0 ? "/" : "";
    for (auto left = random() % 4; left > 0; --left) made += steps[random() % steps.size()] + "/";
    return made + steps[random() % steps.size()];
  };
  const std::string parent = path("1/2/3/4/5/6/7/8");
  os::make_folders(parent);
  os::make_folders(path("outside"));

  int laid_out = 0;
  for (int round = 0; round < 600; ++round) {
    recipe.working_folder = any_path();
    recipe.includes.lookups.resize(3);
    for (scan::Lookup& lookup : recipe.includes.lookups) lookup = {any_path(), base::Digest{}, "x"};
    const opencl::Symlinks symlinks = {
        {"/a", any_path()}, {"/b/a", any_path()}, {any_path(), any_path()}};
    try {
      const HeaderCopy copy(parent, recipe, symlinks);
      ++laid_out;
    } catch (const base::Error&) {
      // Refusing is right too.
    }
    ASSERT_THAT(os::list_folder(parent), testing::IsEmpty()) << round;
  }
  EXPECT_GT(laid_out, 50);
  EXPECT_THAT(os::list_folder(path("outside")), testing::IsEmpty());
  for (std::string folder = base::parent_of(parent); folder.size() > path("").size();
       folder = base::parent_of(folder)) {
    EXPECT_THAT(os::list_folder(folder), testing::SizeIs(1)) << folder;
  }
}

}  // namespace
}  // namespace clkiln::worker
