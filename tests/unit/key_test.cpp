#include "opencl/scan/key.hpp"

#include <gmock/gmock.h>
#include <sys/stat.h>

#include <functional>
#include <set>

#include "core/key/bypass.hpp"
#include "opencl/scan/options.hpp"
#include "unit/scratch.hpp"

namespace clkiln::scan {
namespace {

class Keys : public InScratchFolder {
 protected:
  static Recipe source(std::string text, std::optional<std::string> options = std::nullopt) {
    return {.text = std::move(text), .options = std::move(options)};
  }

  /// The key in hex, or the id of the bypass.
  std::string key(Recipe recipe) const {
    try {
      resolve(recipe, settings);
      return base::to_hex(key_of(recipe, device).digest);
    } catch (const key::Bypass& bypass) {
      return std::string(text_of(bypass.reason()).id);
    }
  }

  void link_file(const char* target, const char* name) const {
#ifdef _WIN32  // Wine has no symlinks.
    std::filesystem::create_hard_link(path(target), path(name));
#else
    std::filesystem::create_symlink(path(target), path(name));
#endif
  }

  settings::Settings settings;
  cl::Identity device{.facts = {{"device", "", "Example"}},
                      .quirks = &cl::quirks_of("Portable Computing Language"),
                      .driver_library = "libexample.so"};
};

// A change here makes every stored entry a miss.
TEST_F(Keys, StayTheSameWhileTheirVersionDoes) {
  write("inc/a.h", "#define A 1\n");
  const Recipe recipe = source("#include \"a.h\"\nkernel void k() {}\n", "-I inc -DB=2");
  EXPECT_EQ(key(recipe), "fd3f8c67def234e77aac3f10a98bc65e5f3bf20cfd95df2d538587767226a101");
  EXPECT_EQ(key(source("#include NAME\n", "-I inc -DNAME=<a.h>")),
            "e0ccb39fd2b61b891abeafb52bbeeb0937edd3d6edf5775644eb18c844779481");
}

TEST_F(Keys, DifferForEveryPartOfARecipe) {
  const std::vector<std::function<void(Recipe&)>> changes = {
      [](Recipe&) {},
      [](Recipe& r) { r.text = std::string("y"); },
      [](Recipe& r) { r.options = ""; },
      [](Recipe& r) { r.options = "-w"; },
      [](Recipe& r) { r.is_il = true; },
      [](Recipe& r) { r.kind = Kind::kCompile; },
      [](Recipe& r) { r.constants[1] = "a"; },
      [](Recipe& r) { r.constants[2] = "a"; },
      [](Recipe& r) { r.constants[2] = "b"; },
      [](Recipe& r) {
        r.headers = {{"a", "bc"}};
      },
      [](Recipe& r) {
        r.headers = {{"ab", "c"}};
      },
      [&](Recipe&) { settings.name_space = "other"; },
      [&](Recipe&) { device.facts[0].value = "Other"; },
  };
  std::set<std::string> keys;
  for (const auto& change : changes) {
    Recipe recipe = source("x");
    change(recipe);
    keys.insert(key(recipe));
  }
  EXPECT_EQ(keys.size(), changes.size());
}

TEST_F(Keys, OfALinkFollowItsInputsInOrder) {
  const auto a = std::make_shared<const Recipe>(source("a"));
  const auto b = std::make_shared<const Recipe>(source("b"));
  EXPECT_NE(key({.kind = Kind::kLink, .inputs = {a, b}}),
            key({.kind = Kind::kLink, .inputs = {b, a}}));
  EXPECT_EQ(key({.kind = Kind::kLink, .inputs = {a, nullptr}}), "uncached-input");
}

TEST_F(Keys, ChangeWithEveryPlaceThatAHeaderCouldComeFrom) {
  const Recipe recipe = source("#include <sub/a.h>", "-I one -Itwo");
  write("two/sub/a.h", "#include \"b.h\"");
  std::set<std::string> keys = {key(recipe)};
  for (const char* place : {"two/b.h", "one/b.h", "b.h", "two/sub/b.h", "one/sub/a.h", "sub/a.h"}) {
    write(place, "");
    EXPECT_TRUE(keys.insert(key(recipe)).second) << place;
  }
  write("unrelated.h", "");
  EXPECT_FALSE(keys.insert(key(recipe)).second);
}

TEST_F(Keys, TellALinkToAHeaderFromACopyOfIt) {
  const Recipe recipe = source("#include \"a.h\"\n#include \"b.h\"");
  write("a.h", "#pragma once");
  write("b.h", "#pragma once");
  const std::string copy = key(recipe);
  os::remove_file("b.h");
  link_file("a.h", "b.h");
  EXPECT_NE(key(recipe), copy);
}

TEST_F(Keys, FollowALinkedHeaderAmongItsNewNeighbours) {
  const Recipe recipe = source("#include \"one/a.h\"\n#include \"two/a.h\"");
  write("one/a.h", "#include \"b.h\"");
  write("two/b.h", "1");
  link_file("one/a.h", "two/a.h");
  const std::string before = key(recipe);
  write("two/b.h", "2");
  EXPECT_NE(key(recipe), before);
}

TEST_F(Keys, ExistForIncludeCycles) {
  write("d/a.h", "#include \"../d/a.h\"\n#include \"./a.h\"");
  EXPECT_EQ(key(source("#include \"d/a.h\"")).size(), 64);
}

#ifndef _WIN32
TEST_F(Keys, DoNotExistForAPipe) {
  ASSERT_EQ(mkfifo("a.h", 0600), 0);
  EXPECT_EQ(key(source("#include \"a.h\"")), "unreadable-include");
}
#endif

TEST_F(Keys, AreSharedBetweenIncludeFoldersUnlessPathsReachTheCode) {
  const auto key_in = [&](const std::string& checkout, const std::string& header,
                          const char* more) {
    write(checkout + "/a.h", header);
    return key(source("#include <a.h>", "-I " + path(checkout) + more));
  };
  EXPECT_EQ(key_in("one", "1", ""), key_in("two", "1", ""));
  EXPECT_EQ(key_in("one", "// __FILE__", ""), key_in("two", "// __FILE__", ""));
  EXPECT_NE(key_in("one", "1", ""), key_in("two", "2", ""));
  EXPECT_NE(key_in("one", "__FILE__", ""), key_in("two", "__FILE__", ""));
  EXPECT_NE(key_in("one", "1", " -g"), key_in("two", "1", " -g"));
  device.variables["POCL_EXTRA_BUILD_FLAGS"] = "-g";
  EXPECT_NE(key_in("one", "1", ""), key_in("two", "1", ""));
  device.quirks = &cl::quirks_of("Oclgrind");
  EXPECT_NE(key_in("one", "1", ""), key_in("two", "1", ""));
}

TEST_F(Keys, KeepAllOfAnIncludeFolderThatSomeDriverReadsOtherwise) {
  const auto differ = [&](const char* one, const char* other) {
    return key(source("x", one)) != key(source("x", other));
  };
  EXPECT_FALSE(differ("-I/a -I b", "-I/c/d -I ../e"));
  EXPECT_FALSE(differ(R"(-I "/a b")", R"(-I "/c d")"));
  EXPECT_TRUE(differ(R"(-I "/a b")", R"(-I "/ab")"));
  EXPECT_TRUE(differ(R"(-I "/a")", "-I /a"));
  EXPECT_TRUE(differ(R"(-I "/a -DX=1 b")", R"(-I "/a -DX=2 b")"));
  EXPECT_TRUE(differ(R"(-DX=\"a -I b c\")", R"(-DX=\"a -I d c\")"));
  EXPECT_TRUE(differ("-I /a-cl-opt-disable", "-I /a"));
}

TEST_F(Keys, LeaveOutAMarkerOnlyWhereNothingCanUseIt) {
  const auto marked = [](const std::string& text, char digit) {
    return text + "\n\n__constant int pyopencl_defeat_cache_" + std::string(32, digit) + " = 0;";
  };
  EXPECT_EQ(key(source(marked("x", '1'))), key(source(marked("x", 'f'))));
  EXPECT_NE(key(source(marked("x", '1'))), key(source(marked("y", '1'))));
  EXPECT_NE(key(source(marked("x", '1'))), key(source("x")));
  EXPECT_NE(key(source(marked("x", '1') + "y")), key(source(marked("x", 'f') + "y")));
  const std::string used = marked("x", '1');
  EXPECT_NE(key(source(marked(used, '1'))), key(source(marked(used, 'f'))));
  EXPECT_NE(key({.kind = Kind::kCompile, .text = marked("x", '1')}),
            key({.kind = Kind::kCompile, .text = marked("x", 'f')}));
}

TEST_F(Keys, DoNotExistForOptionsThatMayNameFiles) {
  write("plain", "");
  for (const char* options :
       {"-include a.h", "-imacros a.h", "-isystem inc", "@more", "-s a.cl", "-Xclang -load",
        "--include-directory=inc", "-new-option=/etc/x", "-new-option plain", "-new-option=plain",
        "-Wp,-Iinc", "-I-", "-I \"x -include a.h y\""}) {
    EXPECT_EQ(key(source("x", options)), "file-option") << options;
  }
  for (const char* options : {"-D A=1/2 -DB=a/b -D plain", "-cl-std=CL2.0 -w -Werror", "-x spir",
                              "-cl-nv-maxrregcount 32", "-DTEXT=\"a / b\"", "-I /nowhere",
                              "-I \"/x/photos -import\"", "-I \"/x/old -Music\""}) {
    EXPECT_EQ(key(source("x", options)).size(), 64) << options;
  }
}

TEST_F(Keys, DoNotExistForTimeMacrosInOptions) {
  EXPECT_EQ(key(source("x", "-DWHEN=__TIME__")), "time-macro");
  EXPECT_EQ(key(source("x", "-D \"WHEN=__DATE__\"")), "time-macro");
  settings.ignore_time_macros = true;
  EXPECT_EQ(key(source("__DATE__", "-DWHEN=__TIME__")).size(), 64);
}

TEST_F(Keys, DoNotExistWhereADriversVariableAddsIncludes) {
  device.variables["POCL_EXTRA_BUILD_FLAGS"] = "-DA=1";
  EXPECT_EQ(key(source("x")).size(), 64);
  device.variables["POCL_EXTRA_BUILD_FLAGS"] = "-I inc";
  EXPECT_EQ(key(source("x")), "driver-environment");
}

TEST_F(Keys, DifferForEachFloatingPointModeOfTheThread) {
  using enum os::FloatMode::Rounding;
  std::set<std::string> keys = {key(source("x"))};
  for (const os::FloatMode& mode :
       {os::FloatMode{kUpward}, {kDownward}, {kTowardZero}, {kToNearest, true, true}}) {
    const os::FloatModeScope scope(mode);
    EXPECT_EQ(os::FloatMode::current(), mode);
    EXPECT_TRUE(keys.insert(key(source("x"))).second);
  }
  EXPECT_EQ(os::FloatMode::current(), os::FloatMode());
}

TEST(Options, GiveEveryReadingOfAQuotedFolder) {
  EXPECT_THAT(parse_options("-I \"a b\" -I'c'").include_folders,
              testing::IsSupersetOf({"a b", "\"a", "a", "c", "'c'"}));
}

}  // namespace
}  // namespace clkiln::scan
