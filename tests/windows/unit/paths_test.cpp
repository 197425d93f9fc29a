// Keys and settings, with the paths of Windows.
#include <gmock/gmock.h>

#include "core/key/bypass.hpp"
#include "opencl/build/answers.hpp"
#include "opencl/scan/includes.hpp"
#include "opencl/scan/options.hpp"
#include "settings/file.hpp"
#include "unit/scratch.hpp"

namespace clkiln::scan {
namespace {

using testing::IsSupersetOf;

TEST(OptionsOnWindows, GiveEachFolderWhateverBackslashesMeanToTheDriver) {
  const auto folders = [](const char* options) { return parse_options(options).include_folders; };
  EXPECT_THAT(folders(R"(-I C:\a\b -IC:\\c)"), IsSupersetOf({R"(C:\a\b)", "C:ab", R"(C:\c)"}));
  EXPECT_THAT(folders(R"(-I "C:\a b\" -I "D:\c d\")"), IsSupersetOf({R"(C:\a b\)", R"(D:\c d\)"}));
  EXPECT_THAT(folders(R"(-I "C:\a b\\")"), IsSupersetOf({R"(C:\a b\)"}));
  EXPECT_THAT(folders(R"(-I C:\a\ -I 'b c')"), IsSupersetOf({R"(C:\a\)", "b c"}));
  EXPECT_THAT(folders(R"(-I "C:\OneDrive - Firm\x")"), IsSupersetOf({R"(C:\OneDrive - Firm\x)"}));
}

TEST(OptionsOnWindows, AreSeenBehindABackslashOrAQuote) {
  EXPECT_TRUE(parse_options(R"(-I C:\a\ -g)").debug_info);
  EXPECT_TRUE(parse_options(R"(-DA=\" -g -DB=\")").debug_info);
  for (const char* options : {R"(-new=C:\a)", R"(-new C:\a)", R"(-I "C:\a\" -include b.h)",
                              R"(-DA=\" -new C:/a -DB=\")", "-fms-compatibility"}) {
    EXPECT_THROW(parse_options(options), key::Bypass) << options;
  }
}

class ScanOnWindows : public InScratchFolder {
 protected:
  static base::Digest digest_of(const Recipe& recipe) {
    return scan_includes(recipe, false).digest;
  }
};

TEST_F(ScanOnWindows, TellsAnotherDecodingFromAnotherFolder) {
  // With the same three files in a row, a driver that takes UTF-8 reads the last or the second.
  write("Ã©/a.h", "1");
  write("b/a.h", "2");
  write("ü/a.h", "1");
  write("Ã¼/a.h", "2");
  EXPECT_NE(digest_of({.text = "#include <a.h>", .options = "-I é -I b"}),
            digest_of({.text = "#include <a.h>", .options = "-I c -I ü"}));
}

TEST_F(ScanOnWindows, FollowsAnEmbeddedHeaderInAnyLetterCase) {
  const Recipe recipe{.text = "#include \"Sub\\A.H\"", .headers = {{"sub/a.h", "#include <b.h>"}}};
  write("b.h", "1");
  const base::Digest before = digest_of(recipe);
  write("b.h", "2");
  EXPECT_NE(digest_of(recipe), before);
}

TEST_F(ScanOnWindows, OpensNoDevice) {
  for (const char* text : {"#include <aux.h>", "#include <sub/NUL>", R"(#include <\\.\pipe\a>)"}) {
    write("sub/other", "");
    EXPECT_THROW(digest_of({.text = text}), key::Bypass) << text;
  }
}

TEST(LogsOnWindows, NameTheApplicationsOwnFolder) {
  opencl::Entry entry;
  entry.options = {CL_SUCCESS, std::string(R"(-I C:\one)") + '\0'};
  entry.log = {CL_SUCCESS, R"(C:\one\a.h:1: C:\one/b.h:2:)"};
  generalize_answers(entry, R"(-I C:\one)", "", false);
  EXPECT_EQ(opencl::log_for(entry, {.options = R"(-I D:\two)"}).bytes,
            R"(D:\two\a.h:1: D:\two/b.h:2:)");
}

TEST(SettingsOnWindows, TakePathsAsPeoplePasteThem) {
  const std::vector<std::pair<const char*, const char*>> lines = {
      {R"(dir = "C:\temp\new")", R"(C:\temp\new)"},
      {R"(dir = "C:\\temp\\new")", R"(C:\temp\new)"},
      {R"(dir = 'C:\temp\new')", R"(C:\temp\new)"},
      {R"(dir = C:\temp\new)", R"(C:\temp\new)"},
      {R"(dir = "C:\Users\" # "mine")", R"(C:\Users\)"},
      {"dir\u00a0=\u00a0\"C:\\temp\"", R"(C:\temp)"},
      {R"(dir = "\\host\share")", R"(\\host\share)"},
      {R"(build_options = "-I C:\tools -DA=\"b\"")", R"(-I C:\tools -DA="b")"},
      {R"(build_options = "-I C:\\tools -DA=\"b\"")", R"(-I C:\tools -DA="b")"}};
  for (const auto& [line, value] : lines) {
    const auto read =
        settings::parse_settings_file(std::string("mode = \"on\"\r\n") + line + "\r\n");
    ASSERT_EQ(read.size(), 2) << line;
    EXPECT_EQ(read[1].value, value) << line;
  }
}

}  // namespace
}  // namespace clkiln::scan
