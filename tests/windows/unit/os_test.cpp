// The seam, where Windows differs from Linux.
#include <gmock/gmock.h>

#include "os/drivers.hpp"
#include "os/host.hpp"
#include "os/lock.hpp"
#include "os/paths.hpp"
#include "os/text.hpp"
#include "os/windows/calls.hpp"
#include "unit/scratch.hpp"

#include <sddl.h>

namespace clkiln::os {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

std::vector<std::string> texts_of(const std::vector<Path>& paths) {
  std::vector<std::string> texts(paths.size());
  std::ranges::transform(paths, texts.begin(), [](const Path& path) { return path.string(); });
  return texts;
}

TEST(Paths, AreUtf8HoweverTheyAreMade) {
  const std::string name = "é🔥";
  for (const Path& path : {Path("a/" + name), Path("a") / name, Path("a/b").parent_path() / name,
                           Path("a/") += name, (name / Path("a")).parent_path()}) {
    EXPECT_EQ(path.filename().native(), L"\u00e9\U0001F525");
    EXPECT_EQ(base::file_name_of(path), name);
  }
}

TEST(Paths, OnAShareAreAbsolute) {
  EXPECT_EQ(joined(R"(C:\work)", R"(\\host\share\a)").string(), R"(\\host\share\a)");
  EXPECT_EQ(joined(R"(C:\work)", "//host/share/a").string(), "//host/share/a");
  EXPECT_EQ(joined(R"(\\host\share\work)", R"(\a)").string(), R"(\\host\share\a)");
  EXPECT_EQ(joined(R"(\\host\share\work)", "a").string(), R"(\\host\share\work\a)");
  EXPECT_FALSE(is_absolute(R"(\a)"));
  EXPECT_FALSE(is_absolute("C:a"));
}

TEST(Paths, ThatCanBeJoinedInTwoWaysGiveBoth) {
  EXPECT_THAT(texts_of(paths_in(R"(D:\inc\)", "a.h")), ElementsAre(R"(D:\inc\a.h)"));
  EXPECT_THAT(texts_of(paths_in("inc", R"(C:\a.h)")), ElementsAre(R"(C:\a.h)"));
  EXPECT_THAT(texts_of(paths_in(R"(D:\inc)", R"(\a.h)")),
              ElementsAre(R"(D:\a.h)", R"(D:\inc\a.h)"));
  EXPECT_THAT(texts_of(paths_in("D:", "a.h")), ElementsAre("D:a.h", R"(D:\a.h)"));
}

TEST(Paths, ThatAreLiteralAreAlsoLookedForTidied) {
  EXPECT_THAT(texts_of(paths_in(R"(\\?\D:\inc)", "a.h")), ElementsAre(R"(\\?\D:\inc\a.h)"));
  EXPECT_THAT(texts_of(paths_in(R"(\\?\D:\inc)", "sub/a.h")),
              ElementsAre(R"(\\?\D:\inc\sub/a.h)", R"(\\?\D:\inc\sub\a.h)"));
  EXPECT_THAT(texts_of(paths_in("inc", R"(\\?\UNC\host\share\x\..\a.h)")),
              ElementsAre(R"(\\?\UNC\host\share\x\..\a.h)", R"(\\?\UNC\host\share\a.h)"));
}

TEST(Paths, AreDecodedAsUtf8AndInTheCodePage) {
  ASSERT_EQ(GetACP(), 1252);
  EXPECT_THAT(texts_of(decodings_of("plain")), ElementsAre("plain"));
  EXPECT_THAT(texts_of(decodings_of("caf\xe9")), ElementsAre("café"));
  EXPECT_THAT(texts_of(decodings_of("café")), ElementsAre("café", "cafÃ©"));
  EXPECT_EQ(comparable_file_name("Sub\\Caf\xe9.H. "), comparable_file_name("other/CAFÉ.h"));
}

FileInfo access_by(const std::string& text) {
  PSECURITY_DESCRIPTOR descriptor = nullptr;
  EXPECT_TRUE(ConvertStringSecurityDescriptorToSecurityDescriptorA(text.c_str(), SDDL_REVISION_1,
                                                                   &descriptor, nullptr));
  FileInfo info;
  judge_access(descriptor, info);
  LocalFree(descriptor);
  return info;
}

TEST(Access, IsTrustedOnlyIfNobodyElseCanChangeTheFile) {
  const std::string me = user_id();
  const std::string other = "S-1-5-21-1-2-3-1234";
  const std::string own = "O:" + me + "D:(A;;FA;;;" + me + ")(A;;FA;;;SY)(A;;FA;;;BA)";
  for (const char* more : {"", "(A;;FR;;;BU)", "(A;OICIIO;FA;;;CO)", "(D;;FA;;;WD)"}) {
    EXPECT_TRUE(access_by(own + more).trusted) << more;
  }
  // Writing, appending, deleting what is inside, deleting, and taking the rights or the file.
  for (const char* right : {"0x2", "0x4", "0x40", "SD", "WD", "WO", "GW", "GA"}) {
    EXPECT_FALSE(access_by(base::concat(own, "(A;;", right, ";;;", other, ")")).trusted) << right;
  }
  EXPECT_TRUE(access_by("O:BAD:(A;;FA;;;BA)").trusted);
  EXPECT_FALSE(access_by("O:" + other + "D:(A;;FA;;;" + me + ")").trusted);
  EXPECT_FALSE(access_by("O:" + me).trusted);  // With no list, as on FAT, anybody may do anything.
  EXPECT_TRUE(access_by(own + "(A;;FW;;;AU)").anyone_writes);
  EXPECT_TRUE(access_by(own + "(A;;FR;;;BU)").anyone_reads);
}

TEST(Access, ToChangeANewFileIsItsOwnersAndNothingComesFromItsFolder) {
  for (const Readers readers : {Readers::kOwner, Readers::kAll}) {
    PSECURITY_DESCRIPTOR descriptor = attributes_for(readers)->lpSecurityDescriptor;
    FileInfo info;
    judge_access(descriptor, info);
    EXPECT_EQ(info.anyone_reads, readers == Readers::kAll);
    EXPECT_FALSE(info.anyone_writes);
    SECURITY_DESCRIPTOR_CONTROL control = 0;
    DWORD revision = 0;
    GetSecurityDescriptorControl(descriptor, &control, &revision);
    EXPECT_NE(control & SE_DACL_PROTECTED, 0);
  }
}

class Files : public InScratchFolder {};

TEST_F(Files, AreReplacedUnderAReaderWhoKeepsTheOldOne) {
  write("a", "old");
  File reader = File::open("a", File::Access::kRead);
  write("a", "new");
  EXPECT_EQ(read_file("a", 10), "new");
  EXPECT_EQ(reader.read_all(10), "old");
  reader = File();
  EXPECT_THAT(list_folder("."), ElementsAre("a"));
}

TEST_F(Files, MayHaveLongPathsInAnyScript) {
  const std::string step = "Папка 文件 🔥" + std::string(100, 'x');
  const Path folder = Path(step) / step / step;
  write_file(folder / "é", "bytes");
  EXPECT_EQ(read_file(folder / "é", 10), "bytes");
  EXPECT_THAT(list_folder(step), ElementsAre(step));
  remove_tree(step);
  EXPECT_THAT(list_folder("."), IsEmpty());
}

TEST_F(Files, ALockExcludesItsOwnProcessAndLeavesNothing) {
  std::optional<FileLock> first(std::in_place, "a.lock");
  EXPECT_TRUE(first->held());
  EXPECT_EQ(FileLock("a.lock").state(), FileLock::State::kBusy);
  File waiter = File::open("a.lock", File::Access::kRead);
  first.reset();
  EXPECT_TRUE(FileLock("a.lock").held());
  waiter = File();
  EXPECT_THAT(list_folder("."), IsEmpty());
}

TEST(Variables, ThatOnlyWindowsKnowsHaveTwoValues) {
  const auto is_wanted = [](std::string_view name) { return name == "CLKILN_TEST_TWICE"; };
  EXPECT_EQ(variable_with_two_values(is_wanted), "");
  SetEnvironmentVariableA("Clkiln_Test_Twice", "1");
  EXPECT_THAT(variables_where(is_wanted), ElementsAre(testing::Pair("CLKILN_TEST_TWICE", "1")));
  EXPECT_EQ(variable_with_two_values(is_wanted), "CLKILN_TEST_TWICE");
  set_variable("CLKILN_TEST_TWICE", "1");
  SetEnvironmentVariableA("CLKILN_TEST_TWICE", nullptr);
  EXPECT_EQ(variable_with_two_values(is_wanted), "CLKILN_TEST_TWICE");
  unset_variable("CLKILN_TEST_TWICE");
}

}  // namespace
}  // namespace clkiln::os
