#include <gmock/gmock.h>

#include <filesystem>
#include <fstream>
#include <set>

#include "base/text.hpp"
#include "core/key/bypass.hpp"
#include "opencl/scan/includes.hpp"
#include "unit/scratch.hpp"

namespace clkiln::scan {
namespace {

class Scan : public InScratchFolder {
 protected:
  /// Every path that is looked at, in order and with spaces between; or the id of the bypass.
  static std::string looked_at(const Recipe& recipe) {
    try {
      std::set<std::string> paths;
      for (const Lookup& lookup : scan_includes(recipe, false).lookups) paths.insert(lookup.path);
      return base::join({paths.begin(), paths.end()}, " ");
    } catch (const key::Bypass& bypass) {
      return std::string(text_of(bypass.reason()).id);
    }
  }

  static std::string looked_at(const std::string& text, const std::string& options = "") {
    return looked_at({.text = text, .options = options});
  }

  /// "yes", "no", or both.
  static std::string branches(const std::string& condition, const std::string& before = "") {
    return looked_at(
        before + "\n#if " + condition + "\n#include <yes>\n#else\n#include <no>\n#endif",
        "-DONE -DTWO=2 -DTWICE(x)=((x)*2) -DM_PI=3");
  }

  const std::string tools = "#define S(x) #x\n#define X(x) S(x)\n#define CAT(a, b) a##b\n";
};

TEST_F(Scan, DecidesWhatTheProgramAloneDecides) {
  for (const char* condition :
       {"1", "ONE + TWO * 3 == 7", "TWICE(TWO) == 010 / 2", "-1 < 0", "defined TWO || OTHER",
        "defined(__OPENCL_VERSION__)", "__OPENCL_VERSION__", "!(0 && __has_extension(a, (b)))",
        "(1 << 4 | 1) == 0x11", "TWO > 1 ? ~0 : 0"}) {
    EXPECT_EQ(branches(condition), "yes") << condition;
  }
  EXPECT_EQ(branches("A", "#undef A"), "no");
  EXPECT_EQ(branches("A > 0", "#ifdef B\n#define A 1\n#else\n#define A 2\n#endif"), "yes");
}

TEST_F(Scan, DecidesByMacrosFromHeadersThatHaveNoCondition) {
  const std::string padding(1000, ' ');
  write("plain.h", "#define A 1\n#include <asks.h>\n" + padding);
  for (const char* asks :
       {"#if A\n#include <yes>\n#else\n#include <no>\n#endif\n",
        "#include <yes>\n/*\n#include <no>\n*/", "#include <yes>\n// #include <no>",
        "#define NAME <yes>\n#include NAME\n"}) {
    for (const std::string& text : {std::string(asks), asks + padding}) {
      write("asks.h", text);
      EXPECT_EQ(looked_at("#include <plain.h>\n" + padding), "asks.h plain.h yes") << asks;
    }
  }
}

TEST_F(Scan, PassesOverAPathInACommentAndAnEmbeddedHeaderThatNothingIncludes) {
  write("a.h", "// __FILE__");
  EXPECT_FALSE(scan_includes({.text = "#include <a.h>"}, false).paths_matter);
  EXPECT_EQ(looked_at({.text = "int i;", .headers = {{"unused.h", "#include <no>"}}}), "");
}

TEST_F(Scan, SeesAHeaderThatIsRewrittenInPlaceWithItsSizeAndTime) {
  const Recipe recipe{.text = "#include <a.h>"};
  write("a.h", "#include <one>");
  const base::Digest first = scan_includes(recipe, false).digest;
  const auto time = std::filesystem::last_write_time(path("a.h"));
  std::fstream(path("a.h"), std::ios::in | std::ios::out) << "#include <two>";
  std::filesystem::last_write_time(path("a.h"), time);
  EXPECT_NE(scan_includes(recipe, false).digest, first);
  EXPECT_EQ(looked_at(recipe), "a.h two");
}

TEST_F(Scan, TakesBothBranchesWhereADriverMayDecide) {
  for (const char* condition : {"OTHER", "defined OTHER", "__OPENCL_VERSION__ >= 200", "M_PI == 3",
                                "TWICE(OTHER)", "-1 < 0u", "(1 ? -1 : OTHER) < 0",
                                "0xffffffffffffffff + 1", "'a' == 97", "1 / 0", "1 1", "true"}) {
    EXPECT_EQ(branches(condition), "no yes") << condition;
  }
  for (const char* before :
       {"#ifdef B\n#define A 1\n#endif", "#define A 1\n#if B\n#undef A\n#endif",
        "#define A 1\n#if B\n#elif C\n#define A 0\n#endif", "#define A defined B", "#define A A",
        "#define A 1\n#pragma pop_macro(\"A\")", "#define A 1\n?\?=undef A",
        "#define A 1\n\xc2\xa0#undef A", "#define A 1\n#warning /*\n#undef A\n// */",
        "#define A 1\n#if 0\n#elifdef B\n#undef A\n#endif", "#undef A\n#define A$ 1"}) {
    EXPECT_EQ(branches("A", before), "no yes") << before;
  }
}

TEST_F(Scan, KnowsThatANameWithTooManyDefinitionsMayBeDefined) {
  std::string many = "#undef A\n#if U\n";
  for (int i = 0; i < 300; ++i) many += "#if U\n#define A " + std::to_string(i) + "\n#endif\n";
  EXPECT_EQ(branches("defined A", many + "#endif"), "no yes");
}

TEST_F(Scan, AllowsThatAHeaderIsNotReadASecondTime) {
  write("a.h", "#define A 1");
  EXPECT_EQ(branches("A", "#import \"a.h\"\n#undef A\n#include \"a.h\""), "a.h no yes");
}

TEST_F(Scan, AllowsThatADriversOwnHeaderDefinesAName) {
  EXPECT_EQ(branches("defined A", "#undef A\n#include <own.h>"), "no own.h yes");
  write("mine.h", "");
  EXPECT_EQ(branches("defined A", "#undef A\n#include <" + path("mine.h") + ">"),
            path("mine.h") + " no");
}

TEST_F(Scan, AllowsThatAnOptionWithNoOperandSwallowsADefinition) {
  const std::string text = "#ifndef A\n#include </a.h>\n#endif";
  EXPECT_EQ(looked_at(text, "-U B -DA"), "");
  EXPECT_THAT(looked_at(text, "-I -DA"), testing::EndsWith("/a.h"));
  EXPECT_EQ(looked_at({.text = text, .options = "-DA", .driver_options = "-I "}), "/a.h");
}

TEST_F(Scan, AllowsForNamesThatPastingMakes) {
  const auto scanned = [&](const std::string& text, const std::string& options = "") {
    return scan_includes({.text = tools + text, .options = options}, false);
  };
  write("a.h", "#define OWN(x) __##x##__");
  EXPECT_EQ(scanned("CAT(__TI, ME__)").time_macro, "__TIME__");
  EXPECT_EQ(scanned("#include <a.h>\nOWN(A)", "-DA=DATE").time_macro, "__DATE__");
  EXPECT_EQ(scanned("#include <a.h>\nOWN(TIMER) // TIME").time_macro, "");
  EXPECT_TRUE(scanned("#include <a.h>\nOWN(FILE)").paths_matter);
  EXPECT_FALSE(scanned("#include <a.h>\nOWN(LINE)").paths_matter);
  EXPECT_EQ(branches("CAT(__has_, include)(<a.h>)", tools), "computed-include");
  EXPECT_EQ(branches("A", tools + "#define A 1\n_Pragma(X(CAT(pop_, macro)(\"A\")))"), "no yes");
}

TEST_F(Scan, KnowsAPasteInEverySpellingAndPlace) {
  for (const char* paste : {"##", "%:%:", "?\?=?\?=", "#?\?=", "#\\\n#", "#?\?/\n#"}) {
    for (std::size_t spaces = 480; spaces < 520; ++spaces) {  // The search goes in blocks of 512.
      const std::string text =
          std::string(spaces, ' ') + "#define CAT(d, e) d" + paste + "e\nCAT(__TI, ME__)";
      EXPECT_EQ(scan_includes({.text = text}, false).time_macro, "__TIME__") << text;
    }
  }
  EXPECT_EQ(scan_includes({.text = "#define S(d) #d\nS(__TI ME__)"}, false).time_macro, "");
}

TEST_F(Scan, LooksUpEveryNameThatAnIncludeMayExpandTo) {
  EXPECT_EQ(looked_at(tools + "#include X(D/aes-gcm.h)", "-DD=/a/6.2"), "/a/6.2/aes-gcm.h");
  EXPECT_EQ(looked_at(tools + "#include X(  a  b/CAT(c, 1).h )"), "a b/c1.h");
  EXPECT_EQ(looked_at(tools + "#include S(linux/a.h)"), "linux/a.h");
  EXPECT_EQ(looked_at("#define N <D/a.h>\n#define D b\n#include N"), "b/a.h");
  EXPECT_EQ(looked_at("#if A\n#define N <a>\n#else\n#define N <b>\n#endif\n#include N"), "a b");
  EXPECT_EQ(looked_at("#if A\n#define N <a>\n#else\n#define N <b>\n#endif\n#include N", "-DA"),
            "a");
  EXPECT_EQ(looked_at("#ifdef EXTRA\n#include EXTRA\n#endif"), "");
  // Drivers differ on whether they strip the quotes.
  EXPECT_EQ(looked_at("#include N", "-DN=\"a.h\""), "a.h");
  EXPECT_EQ(looked_at("#include N", "-DN=\\\"a.h\\\""), "a.h");
}

TEST_F(Scan, TakesMacrosFromEmbeddedHeadersAndFromTheDriversOptions) {
  EXPECT_EQ(
      looked_at({.text = "#include \"e.h\"\n#include N", .headers = {{"e.h", "#define N <a>"}}}),
      "a e.h");
  EXPECT_EQ(looked_at({.text = "#include N", .options = "-DN=<a>", .driver_options = "-DN=<b>"}),
            "a b");
}

TEST_F(Scan, LooksForAMacrosProbeBesideEachHeader) {
  write("sub/a.h", "#if HAS\n#endif");
  EXPECT_THAT(looked_at("#define HAS /*if*/ __has_include(\"b.h\")\n#include \"sub/a.h\""),
              testing::HasSubstr("sub/b.h"));
}

TEST_F(Scan, BypassesAnOperandThatADriverCouldSteer) {
  for (const char* operand : {"X(linux/a.h)", "X(/home/max/a.h)", "X(__VENDOR__.h)", "_HEADER",
                              "X(CAT(cl_khr, _fp64).h)", "UNDEFINED", "S(a", "X(\xc3\xbc.h)"}) {
    EXPECT_EQ(looked_at(tools + "#include " + operand), "computed-include") << operand;
  }
  EXPECT_EQ(looked_at("#ifdef __HEADER\n#include __HEADER\n#endif"), "computed-include");
  EXPECT_EQ(looked_at("#include NAN", "-DNAN=<a>"), "computed-include");
}

TEST_F(Scan, EndsOnMacroBombs) {
  std::string doubling = "#define A0 1\n#define P0(x) x\n";
  std::string choices;
  std::string all;
  for (int i = 1; i < 100; ++i) {
    const std::string n = std::to_string(i);
    const std::string m = std::to_string(i - 1);
    doubling +=
        base::concat("#define A", n, " A", m, "+A", m, "\n#define P", n, "(x) P", m, "(x##x)\n");
    choices += base::concat("#if U\n#define C", n, " a\n#endif\n");
    all += "/C" + n;
  }
  EXPECT_EQ(branches("A99", doubling), "no yes");
  EXPECT_EQ(branches(std::string(50'000, '(')), "no yes");
  EXPECT_EQ(looked_at(tools + doubling + "#include X(A99)"), "computed-include");
  EXPECT_EQ(looked_at(tools + doubling + "#include X(P99(a))"), "computed-include");
  EXPECT_EQ(looked_at(tools + choices + "#include X(" + all + ")"), "computed-include");
  for (int i = 0; i < 5000; ++i) doubling += "#if A99\n#undef B\n#endif\n";
  EXPECT_EQ(branches("1", doubling), "no yes");
}

TEST_F(Scan, EndsOnHeadersThatIncludeEachOtherWithoutEnd) {
  constexpr int kLevels = 60;
  for (int i = 0; i < kLevels; ++i) {
    const std::string next = "#include \"h" + std::to_string(i + 1) + "\"\n";
    write("h" + std::to_string(i), base::concat("#if U\n", next, "#endif\n", next));
  }
  write("h" + std::to_string(kLevels), "#ifdef N\n#include N\n#endif\n#define N <last>\n");
  const std::string paths = looked_at("#include \"h0\"\n#if 0\n#include <dead>\n#endif");
  EXPECT_THAT(paths, testing::EndsWith(" last"));
  EXPECT_THAT(paths, testing::StartsWith("h0 "));
}

}  // namespace
}  // namespace clkiln::scan
