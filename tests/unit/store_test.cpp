#include <gmock/gmock.h>

#include "os/system.hpp"
#include "store/disk.hpp"
#include "store/journal.hpp"
#include "store/lru.hpp"
#include "store/payloads.hpp"
#include "store/queue.hpp"
#include "unit/scratch.hpp"

namespace clkiln::store {
namespace {

using namespace std::chrono_literals;

base::Digest numbered_key(int number) {
  return base::digest_of(std::to_string(number));
}

TEST(Formats, AnEntryOfVersionOneOpens) {
  const Entry entry = decode_entry(read_sample("v1.entry"), numbered_key(1));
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

TEST(Formats, APendingCaptureOfVersionOneOpens) {
  const Task task = decode_task(read_sample("v1.capture"));
  EXPECT_EQ(task.environment.at("POCL_CACHE_DIR"), "/var/cache/pocl");
  const store::PendingCapture capture = store::decode_capture(task.payload, task.id.key);
  EXPECT_EQ(capture.recipe.text, "kernel void scale(global int* x) {}");
  EXPECT_EQ(capture.recipe.options, "-DA=1");
  EXPECT_EQ(capture.entry.kernels.at(0).name, "scale");
}

TEST(Formats, APendingCaptureOfVersionTwoOpens) {
  const Task task = decode_task(read_sample("v2.capture"));
  EXPECT_TRUE(store::decode_capture(task.payload, task.id.key).recipe.ignores_marker);
  EXPECT_EQ(encode_task(task), read_sample("v2.capture"));
}

TEST(Formats, AnUploadAndAMachineCodeTaskOfVersionOneOpen) {
  const Task upload = decode_task(read_sample("v1.upload"));
  EXPECT_EQ(upload.id.kind, TaskKind::kUpload);
  EXPECT_EQ(upload.environment.at("CLKILN_REMOTE"), "redis://***@cache.example");
  const Task task = decode_task(read_sample("v1.machine-code"));
  const store::PendingMachineCode pending = store::decode_machine_code_task(task.payload);
  EXPECT_EQ(task.id.kind, TaskKind::kMachineCode);
  EXPECT_EQ(pending.platform_name, "NVIDIA CUDA");
  EXPECT_EQ(pending.options, "-DA=1");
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
