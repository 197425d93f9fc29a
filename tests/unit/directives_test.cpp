#include "opencl/scan/directives.hpp"

#include <gmock/gmock.h>

#include <random>

#include "core/key/bypass.hpp"

namespace clkiln::scan {
namespace {

using namespace std::string_literals;

std::string bypass_of_text(const std::string& text) {
  try {
    const Findings findings = SourceText(text).findings();
    if (!findings.unnamed_file.empty()) return "computed-include";
    return findings.time_macro.empty() ? "" : "time-macro";
  } catch (const key::Bypass& bypass) {
    return std::string(text_of(bypass.reason()).id);
  }
}

TEST(Directives, EverySpellingOfAnIncludeIsFound) {
  for (const std::string& text : {
           "#include \"a.h\""s,
           "#include<a.h>"s,
           " \t# \f\v include\t\"a.h\"\r\n"s,
           "\xef\xbb\xbf#include \"a.h\""s,
           "%:include \"a.h\""s,
           "?\?=include \"a.h\""s,
           "#inc\\\nlude \"a\\\r\n.h\""s,
           "#inc\\  \nlude \"a.h\""s,
           "#inc?\?/\nlude \"a.h\""s,
           "%\\\n:include \"a.h\""s,
           "/* x */#/* y\n */include/**/\"a.h\" // z"s,
           "int x;\r#include \"a.h\"\r"s,
           "#\0include \"a.h\""s,
           "#\xc2\xa0include \"a.h\""s,
           "#include_next <a.h>"s,
           "#import \"a.h\""s,
           "#embed \"a.h\""s,
           "#if 0\ndon't\n#else\n#include \"a.h\"\n#endif"s,
           "#if __has_include ( <a.h> )\n#endif"s,
           "#if __has_include_next(\"a.h\")\n#endif"s,
           "#warning /*\n#include \"a.h\"\n// */"s,
       }) {
    EXPECT_THAT(SourceText(text).names(), testing::Contains("a.h")) << text;
  }
}

TEST(Directives, AMarkIsFoundAtEveryOffsetAndAtTheEnd) {
  for (std::size_t before = 0; before < 40; ++before) {
    for (std::size_t after = 0; after < 20; ++after) {
      const auto placed = [&](const char* text) {
        return std::string(before, ' ') + text + std::string(after, ' ');
      };
      for (const char* text :
           {"#include<a>", "#embed<a>", "%:import<a>", "#if __has_include(<a>)"}) {
        ASSERT_THAT(SourceText(placed(text)).names(), testing::ElementsAre("a")) << placed(text);
      }
      for (const char* text : {".incbin", ".INCBIN", "#pragma GCC dependency", "#include"}) {
        ASSERT_EQ(bypass_of_text(placed(text)), text_of(key::Reason::kComputedInclude).id)
            << placed(text);
      }
    }
  }
}

TEST(Directives, NamesComeInTheOrderThatKeysAreMadeWith) {
  const char* text =
      "#if __has_include(<e>)\n%:include <c>\n#include <a>\n%:include <d>\n#import <b>\n";
  EXPECT_THAT(SourceText(text).names(), testing::ElementsAre("a", "b", "c", "d", "e"));
}

TEST(Directives, SplicesAnywhereChangeNothing) {
  std::mt19937 random(1);
  const std::array<std::string, 4> splices = {"\\\n", "\\\r\n", "\\ \t\n", "?\?/\n"};
  for (int round = 0; round < 200; ++round) {
    std::string text;
    for (const char c : "# /* c */ include \"a.h\"\n#if __has_include(<b.h>)\n"s) {
      if (c != '\n' && round % 2 == 0 && random() % 4 == 0) text += splices.at(random() % 3);
      if (c == ' ' && text.ends_with("c") && random() % 2 == 0) text += splices[3];
      text += c;
    }
    EXPECT_THAT(SourceText(text).names(), testing::IsSupersetOf({"a.h", "b.h"})) << text;
  }
}

TEST(Directives, ANameThatIsNotWrittenOutIsNoticed) {
  for (const char* text : {
           "#include NAME",
           "#include /**/ STR(a.h)",
           "#if __has_include(NAME)",
           "#define HAS __has_include\n",
           "#define HAS(x) __has_include(<x>)\n",
           "#include <a/*\n*/.h>",
           "#warning /*\n#include NAME\n// */",
           "#if 0\ndon't /*\n#endif\n#include NAME\n// */",
           "char* s = \"/*\";\n#include NAME\n// */",
           "auto s = R\"(\" /* )\";\n#include NAME\n// */",
       }) {
    EXPECT_EQ(bypass_of_text(text), "computed-include") << text;
  }
}

TEST(Directives, AssemblyThatReadsAFileIsABypass) {
  for (const char* text : {R"(asm(".incbin \"a.bin\"");)", R"(asm(".INCBIN \"a.bin\"");)",
                           R"(asm(".include \"a.s\"");)"}) {
    EXPECT_EQ(bypass_of_text(text), "computed-include") << text;
  }
  EXPECT_EQ(bypass_of_text("if (filter.include) n += filter.includes;"), "");
}

TEST(Directives, TimeMacrosAreABypass) {
  for (const char* text : {"__DATE__", "x = __TIME__[0];", "__TIME\\\nSTAMP__",
                           "int a = 1'0 + __TIME__[0] + 1'0;", "char c = '\"'; __DATE__; \"\""}) {
    EXPECT_EQ(bypass_of_text(text), "time-macro") << text;
  }
}

TEST(Directives, WhatOnlyLooksLikeADirectiveIsNoBypass) {
  for (const char* text : {
           "// #include NAME\n",
           "/* built on __DATE__\n # include the rest */",
           "printf(\"__TIME__ #include x\");",
           "int MY__DATE__, __DATE__S;",
           "#ifdef __has_include\n#endif\n#if defined( __has_include )\n#endif",
           "#ifndef __has_include\n#define __has_include(x) 0\n#endif",
           "#included\n#pragma once",
           "#define A 1 /* a\n b */\n// #include NAME, __TIME__",
           "#include <a.h> /* a\n b */\n/* #include NAME, __TIME__ */",
           "// .incbin",
       }) {
    EXPECT_EQ(bypass_of_text(text), "") << text;
  }
}

TEST(Directives, TextThatWouldTakeQuadraticTimeIsRefused) {
  std::string text;
  for (int i = 0; i < 100'000; ++i) text += "#/* ";
  EXPECT_EQ(bypass_of_text(text), "too-large");
}

}  // namespace
}  // namespace clkiln::scan
