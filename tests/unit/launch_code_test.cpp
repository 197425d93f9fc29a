#include <gmock/gmock.h>

#include "opencl/build/entry.hpp"
#include "opencl/drivers/pocl/folder_binary.hpp"
#include "opencl/drivers/pocl/launch_code.hpp"
#include "os/module.hpp"
#include "unit/scratch.hpp"

namespace clkiln::pocl {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;

std::string four_bytes(std::size_t number) {
  return base::Writer().number(number).take().substr(0, 4);
}

std::string archived(const std::string& name, const std::string& content) {
  return four_bytes(name.size()) + name + four_bytes(content.size()) + content;
}

/// With one kernel, in the layout of PoCL 3.1.
std::string archive_of(const std::string& files, std::size_t version = 9) {
  base::Writer writer;
  writer.raw("poclbin\0"s).number(7).raw(four_bytes(version)).raw(four_bytes(1));
  writer.number(std::uint64_t{CL_PROGRAM_BINARY_TYPE_EXECUTABLE} << 32).raw(four_bytes(1));
  writer.raw("AB/" + std::string(37, 'C') + '\0').text(archived("/program.bc", "bitcode"));
  return writer.number(21 + files.size()).number(files.size()).raw("facts").raw(files).take();
}

TEST(FolderBinaries, FilesComeAndGoAndTheRestStays) {
  const std::string binary = archive_of(archived("/k/0-0-0/k.so", "generic"));
  FolderBinary opened = FolderBinary::open(binary).value();
  EXPECT_EQ(opened.bytes(), binary);
  EXPECT_THAT(opened.names(), ElementsAre("k/0-0-0/k.so", "program.bc"));
  const LaunchCode code{{"k/8-1-1/k.so", "code"}};
  opened.remove({launch_code_name("k", kGenericShape)});
  opened.add(code);
  EXPECT_EQ(opened.bytes(), archive_of(archived("/k/8-1-1/k.so", "code")));
}

// As pocl_binary.c of 7.2 writes it: the required size of sub-groups follows a flag among a
// kernel's facts, and a program with variables has their size before its files.
TEST(FolderBinaries, VersionTwelveGainsAndLosesLaunchCodeAndKeepsItsNewField) {
  const auto archive = [](const std::string& files) {
    constexpr std::uint64_t kHasVariables = 2;
    constexpr std::size_t kHasSubGroupSize = 8;
    base::Writer writer;
    writer.raw("poclbin\0"s).number(7).raw(four_bytes(12)).raw(four_bytes(1));
    writer.number(std::uint64_t{CL_PROGRAM_BINARY_TYPE_EXECUTABLE} << 32 | kHasVariables);
    writer.raw(four_bytes(1)).raw("AB/" + std::string(37, 'C') + '\0').number(4);
    writer.text(archived("/program.bc", "bitcode"));
    base::Writer facts;
    // No bytes of arguments, the name, no arguments or locals, and the required work-group size.
    facts.raw(four_bytes(0)).raw(four_bytes(1)).raw("k").raw(four_bytes(0)).raw(four_bytes(0));
    facts.number(8).number(1).number(1);
    // No attributes or argument info; then the flags, and the size that they announce.
    facts.raw(four_bytes(0))
        .raw(four_bytes(0))
        .raw(four_bytes(kHasSubGroupSize))
        .raw(four_bytes(8));
    writer.number(16 + facts.bytes().size() + files.size()).number(files.size());
    return writer.raw(facts.bytes()).raw(files).take();
  };
  const std::string binary = archive(archived("/k/0-0-0/k.so", "generic"));
  FolderBinary opened = FolderBinary::open(binary).value();
  EXPECT_EQ(opened.bitcode(), "bitcode");
  const LaunchCode code{{"k/8-1-1/k.so", "code"}};
  opened.remove({launch_code_name("k", kGenericShape)});
  opened.add(code);
  EXPECT_EQ(opened.bytes(), archive(archived("/k/8-1-1/k.so", "code")));
}

TEST(FolderBinaries, AnyOtherLayoutIsLeftAlone) {
  const std::string binary = archive_of(archived("/k/0-0-0/k.so", "generic"));
  for (std::size_t size = 0; size < binary.size(); ++size)
    EXPECT_FALSE(FolderBinary::open(binary.substr(0, size))) << size;
  EXPECT_FALSE(FolderBinary::open(binary + 'x'));
  EXPECT_FALSE(FolderBinary::open(archive_of("", 8)));
  EXPECT_FALSE(FolderBinary::open(archive_of("", 13)));
}

TEST(FolderBinaries, NoNameLeadsOutOfTheFolder) {
  const std::string binary = archive_of("");
  for (const std::string& name :
       {"../../k.so"s, "k/../k.so"s, "/k/k.so"s, "k//k.so"s, "k/1/2/k.so"s, "program.bc"s,
        "k/1/k\0.so"s, "k/a\\..\\b/k.so"s, "k/" + std::string(1000, '1') + "/k.so"}) {
    const LaunchCode code{{name, "code"}};
    EXPECT_THROW(FolderBinary::open(binary).value().add(code), base::FormatError) << name;
    EXPECT_THROW(pocl::unpack_launch_code(pocl::pack_launch_code(code)), base::FormatError);
  }
}

TEST(Placeholders, LoadAndHaveTheirSymbolAlone) {
  const os::ScratchFolder folder(testing::TempDir());
  os::write_file(folder.path() / "k.so", os::placeholder_library("wanted"));
  const os::Library library(folder.path() / "k.so");
  EXPECT_NE(library.symbol("wanted"), nullptr);
  EXPECT_EQ(library.symbol("other"), nullptr);
}

TEST(Supplements, AreFullAt256FilesOr16MiB) {
  LaunchCode code;
  while (!pocl::is_full(code)) code[std::to_string(code.size())] = "code";
  EXPECT_EQ(code.size(), 256);
  EXPECT_TRUE(pocl::is_full({{"large", std::string(16 << 20, 'x')}}));
}

TEST(Formats, ASupplementOfVersionOneOpensAndKeepsItsName) {
  const store::Supplement supplement = store::decode_supplement(read_sample("v1.supplement"));
  store::Entry entry = store::decode_entry(read_sample("v1.entry"), supplement.key);
  EXPECT_TRUE(belongs_to(supplement, entry));
  entry.supplement = std::make_shared<const store::Supplement>(supplement);
  EXPECT_EQ(supplement.machine_code.unpack(), "machine code");
  EXPECT_EQ(pocl::unpack_launch_code(supplement.launch_code),
            (LaunchCode{{"scale/8-1-1/scale.so", "launch code"}}));
  EXPECT_EQ(opencl::with_facts(entry).corrected_kernels.at(0).name, "scale");
  EXPECT_EQ(base::to_hex(store::supplement_id(supplement.key, supplement.entry_created)),
            "c591d775d80336e5181f0b092d8928b2a840aa5e6120b88529cf78ac20f27ed7");
}

}  // namespace
}  // namespace clkiln::pocl
