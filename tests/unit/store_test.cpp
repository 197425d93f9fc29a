#include <gmock/gmock.h>

#include "core/store/disk.hpp"
#include "core/store/journal.hpp"
#include "core/store/key_note.hpp"
#include "core/store/lru.hpp"
#include "core/store/queue.hpp"
#include "opencl/build/answers.hpp"
#include "opencl/build/pending_capture.hpp"
#include "opencl/drivers/nvidia/machine_code.hpp"
#include "opencl/drivers/pocl/launch_code.hpp"
#include "os/system.hpp"
#include "unit/scratch.hpp"

namespace clkiln::store {
namespace {

using namespace std::chrono_literals;

base::Digest numbered_key(int number) {
  return base::digest_of(std::to_string(number));
}

TEST(Formats, AnEntryOfVersionOneOpens) {
  const opencl::Entry entry =
      opencl::with_facts(decode_entry(read_sample("v1.entry"), numbered_key(1)));
  EXPECT_EQ(entry.key.fields.at(0).text, "-DA=1");
  EXPECT_EQ(entry.device_name, "Example device");
  EXPECT_EQ(entry.compile_time, 2s);
  EXPECT_EQ(entry.log.text(), "warning: example");
  EXPECT_EQ(entry.kernels.at(0).name, "scale");
  EXPECT_EQ(entry.kernels.at(0).arguments.at(0, CL_KERNEL_ARG_NAME).status,
            CL_KERNEL_ARG_INFO_NOT_AVAILABLE);
  EXPECT_EQ(entry.binary.unpack(), "binary");
  EXPECT_EQ(entry.machine_code.unpack(), "machine code");
}

TEST(Formats, AnEntryOfVersionTwoOpensWithItsProvenance) {
  const opencl::Entry entry =
      opencl::with_facts(decode_entry(read_sample("v2.entry"), numbered_key(1)));
  EXPECT_EQ(entry.provenance, Provenance::kTrusted);
  const scan::Recipe hit{.options = "-I /other -DA=1"};
  EXPECT_EQ(options_for(entry, hit).text(), "-I /other -DA=1");
  EXPECT_EQ(log_for(entry, hit).text(), "/other/a.h: warning");
  EXPECT_EQ(decode_supplement(read_sample("v2.supplement")).provenance, Provenance::kTrusted);
}

TEST(Formats, TasksOfEarlierVersionsOpenAndAreOutdated) {
  for (const char* name : {"v1.capture", "v1.capture-with-folder", "v1.machine-code", "v1.upload",
                           "v1.launch-code", "v1.launch-code-with-key", "v2.capture"}) {
    EXPECT_TRUE(decode_task(read_sample(name)).is_outdated) << name;
  }
  EXPECT_EQ(decode_task(read_sample("v1.upload")).setup.variables.at("CLKILN_REMOTE"),
            "redis://***@cache.example");
}

TEST(Formats, TasksOfVersionThreeOpen) {
  const Task task = decode_task(read_sample("v3.capture"));
  EXPECT_FALSE(task.is_outdated);
  EXPECT_EQ(task.entry, task.id.key);
  EXPECT_EQ(task.setup.front, "opencl");
  EXPECT_EQ(task.setup.variables.at("POCL_CACHE_DIR"), "/var/cache/pocl");
  const opencl::PendingCapture capture = opencl::decode_capture(task.payload, task.id.key);
  EXPECT_EQ(capture.recipe.text, "kernel void scale(global int* x) {}");
  EXPECT_EQ(capture.entry.kernels.at(0).name, "scale");
  EXPECT_EQ(capture.folder, "/var/cache/pocl/AB/CD");
  EXPECT_EQ(capture.salt, "-D__CLKILN_SALT_0123456789abcdef");

  const auto code =
      pocl::decode_launch_code_task(decode_task(read_sample("v3.launch-code")).payload);
  EXPECT_EQ(code.key, task.id.key);
  EXPECT_EQ(code.float_modes.at_build.rounding, os::FloatMode::Rounding::kUpward);
  EXPECT_EQ(
      nvidia::decode_machine_code_task(decode_task(read_sample("v3.machine-code")).payload).options,
      "-DA=1");
}

TEST(Answers, HoldNoWordOfTheOptionsAndAreGivenInThoseOfTheHit) {
  const auto answer_for = [](const std::string& drivers_answer) {
    opencl::Entry entry;
    entry.options = {CL_SUCCESS, drivers_answer + '\0'};
    generalize_answers(entry, "-I \"/one/a b\"  -DDATA=/one -g", "-DSECRET ", false);
    EXPECT_THAT(entry.options.bytes, testing::Not(testing::AnyOf(testing::HasSubstr("one"),
                                                                 testing::HasSubstr("SECRET"))));
    const scan::Recipe hit{.options = "-I \"/two/c d\"  -DDATA=/one -g",
                           .driver_options = "-DSECRET "};
    return options_for(entry, hit).text();
  };
  EXPECT_EQ(answer_for("-I \"/one/a b\" -DDATA=/one -debug -DSECRET"),
            "-I \"/two/c d\" -DDATA=/one -debug -DSECRET");
  EXPECT_EQ(answer_for("-I/one/a b"), "-I \"/two/c d\"  -DDATA=/one -g");
}

TEST(Formats, NoDamageToAnEntryGoesUnseen) {
  const std::string whole = read_sample("v1.entry");
  EXPECT_THROW(decode_entry(whole, numbered_key(2)), base::FormatError);
  EXPECT_THROW(decode_entry(whole + '\0', numbered_key(1)), base::FormatError);
  for (std::size_t at = 0; at < whole.size(); ++at) {
    std::string flipped = whole;
    flipped[at] = static_cast<char>(flipped[at] ^ (1 << (at % 8)));
    EXPECT_THROW(decode_entry(flipped, numbered_key(1)), base::FormatError) << at;
    EXPECT_THROW(decode_entry(whole.substr(0, at), numbered_key(1)), base::FormatError) << at;
  }
}

class CacheFolder : public InScratchFolder {
 protected:
  [[nodiscard]] Folder folder() const { return {path("cache"), true}; }
};

TEST_F(CacheFolder, NoFlippedBitInTheQueuesEstimateKeepsATaskOut) {
  const Queue queue(folder());
  const Task task{{TaskKind::kCapture, numbered_key(1)}};
  queue.add(task);
  queue.remove(task.id);
  const std::string whole = os::read_file(path("cache/v1/pending.usage"), 1000).value();
  for (std::size_t bit = 0; bit < 8 * whole.size(); bit += 3) {
    std::string flipped = whole;
    flipped[bit / 8] = static_cast<char>(flipped[bit / 8] ^ (1 << (bit % 8)));
    write("cache/v1/pending.usage", flipped);
    ASSERT_NO_THROW(queue.add(task)) << bit;
    queue.remove(task.id);
  }
}

TEST_F(CacheFolder, AJournalOfVersionOneOpens) {
  const Journal journal(folder());
  write("cache/v1/new.journal", read_sample("v1.journal"));
  write("cache/v1/journal.totals", read_sample("v1.totals"));
  ASSERT_EQ(journal.events().size(), 2);
  EXPECT_EQ(journal.events()[0].key.fields.at(0).name, "options");
  EXPECT_EQ(journal.totals().misses, 1);
  EXPECT_EQ(journal.totals().hits.at("disk"), 1);
  EXPECT_GT(journal.totals().bypassed.at("time-macro"), 0);
}

TEST_F(CacheFolder, AJournalWithRemarksAndTheLaterFieldsOpens) {
  const Journal journal(folder());
  write("cache/v1/new.journal", read_sample("v1-remarks.journal"));
  write("cache/v1/journal.totals", read_sample("v1-lost.totals"));
  const Records records = journal.records();
  EXPECT_EQ(records.events.at(0).program, "scale");
  EXPECT_EQ(records.remarks.at(0).kind, Remark::Kind::kOwnBinary);
  EXPECT_EQ(records.remarks.at(0).application, "app");
  EXPECT_EQ(journal.totals().saved, 3s);
  EXPECT_EQ(journal.totals().lost.at("time-macro"), 5s + 2s);
}

TEST(Formats, AJournalWithStepsAndAKeyNoteOpen) {
  const Records records = decode_records(read_sample("v1-steps.journal"));
  const Event& miss = records.events.at(0);
  EXPECT_EQ(miss.host, "node1");
  EXPECT_TRUE(miss.origin.waits);
  EXPECT_THAT(miss.steps, testing::Contains(testing::Field(&Span::name, "compile")));
  EXPECT_THAT(records.remarks, testing::Contains(testing::Field(&Remark::work, "upload")));
  EXPECT_EQ(decode_key_note(read_sample("v1.key-note")).key.digest, miss.key.digest);
}

TEST_F(CacheFolder, TheJournalStaysBoundedAndLosesNoCount) {
  const Journal journal(folder());
  constexpr std::size_t kEvents = 4000;
  const std::string detail(2000, 'x');
  for (std::size_t i = 0; i < kEvents; ++i) journal.append({.time = base::now(), .detail = detail});
  EXPECT_EQ(journal.totals().misses, kEvents);
  EXPECT_LE(journal.events().size() * detail.size(), 2 * Journal::kSegmentSize);
  journal.zero();
  EXPECT_EQ(journal.totals().misses, 0);
}

TEST(JournalRecords, ATornOneCostsOnlyItself) {
  const std::string record = encode_event({.run = "r"});
  for (std::size_t size = 0; size < record.size(); ++size) {
    std::string bytes = record;
    EXPECT_EQ(decode_events(bytes.append(record, 0, size).append(record)).size(), 2) << size;
  }
}

TEST_F(CacheFolder, TheLeastRecentlyUsedIsEvictedFirst) {
  const Disk disk(folder(), 300);
  const std::string bytes(100, 'x');
  for (int i = 0; i < 3; ++i) disk.write(Item::kEntry, numbered_key(i), bytes);
  ASSERT_TRUE(disk.read(Item::kEntry, numbered_key(0), Disk::Use::kYes));
  disk.write(Item::kEntry, numbered_key(3), bytes);
  EXPECT_EQ(disk.list().size(), 3);
  EXPECT_FALSE(disk.contains(Item::kEntry, numbered_key(1)));
}

TEST_F(CacheFolder, ASupplementIsAsRecentlyUsedAsItsEntry) {
  const Disk disk(folder(), 0);
  const base::Digest used = base::digest_of("used");
  const base::Digest idle = base::digest_of("idle");
  for (const base::Digest& key : {used, idle}) {
    for (const Item item : {Item::kEntry, Item::kSupplement}) {
      disk.write(item, key, "bytes");
      const base::Path file = disk.path_of(item, key);
      last_write_time(file, last_write_time(file) - std::chrono::hours(2));
    }
  }
  ASSERT_TRUE(disk.read(Item::kEntry, used, Disk::Use::kYes));
  disk.prune(1000, base::now() - std::chrono::hours(1));
  EXPECT_TRUE(disk.contains(Item::kSupplement, used));
  EXPECT_FALSE(disk.contains(Item::kSupplement, idle));
}

TEST_F(CacheFolder, ALargeCacheStaysWithinItsSizeAndKeepsWhatIsInUse) {
  constexpr std::size_t kCapacity = 600;
  const Disk disk(folder(), kCapacity * 10);
  // Each eviction examines hundreds of files, which under Wine takes most of a second.
  constexpr int kWrites = os::kSystemName == "Windows" ? 700 : 1500;
  for (int i = 0; i < kWrites; ++i) {
    disk.write(Item::kEntry, numbered_key(i), "0123456789");
    ASSERT_TRUE(disk.read(Item::kEntry, numbered_key(0), Disk::Use::kYes)) << i;
  }
  EXPECT_THAT(disk.list().size(), testing::AllOf(testing::Le(kCapacity), testing::Gt(550)));
}

TEST(MemoryTier, DropsTheLeastRecentlyUsedAndAlwaysKeepsTheNewest) {
  Lru<int, int> cache(2);
  cache.insert(1, 10);
  cache.insert(2, 20);
  EXPECT_EQ(cache.find(1), 10);
  cache.insert(3, 30);
  EXPECT_EQ(cache.find(2), std::nullopt);
  EXPECT_EQ(cache.find(1), 10);
  cache.insert(4, 40, 100);
  EXPECT_EQ(cache.size(), 1);
  EXPECT_EQ(cache.find(4), 40);
}

}  // namespace
}  // namespace clkiln::store
