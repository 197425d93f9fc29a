#include "opencl/drivers/nvidia/machine_code.hpp"

#include <gtest/gtest.h>

#include <string>

#include "base/bytes.hpp"
#include "os/file.hpp"

namespace clkiln::nvidia {
namespace {

using namespace std::string_literals;

constexpr const char* kPtx = ".version 9.0\n.entry answer() { ret; }\n";
constexpr const char* kCubin = "\177ELF machine code";

// In the layout that NVIDIA's driver 580 writes.
std::string driver_cache_file(const std::string& ptx, const std::string& output,
                              const std::string& options = "") {
  const std::string input = "Jul  7 202612:14:08HOST64sm_90" + ptx + '\0' + options;
  base::Writer file;
  file.raw("A\0\0\0"s).number(input.size()).number(output.size()).number(0x2fa49078);
  return file.raw(input).raw(output).take();
}

TEST(MachineCode, IsFoundForABinaryThatEndsInZeroBytes) {
  EXPECT_EQ(machine_code_in(driver_cache_file(kPtx, kCubin), kPtx + "\0\0"s), kCubin);
}

TEST(MachineCode, OfAnotherBinaryIsNotTaken) {
  const std::string file = driver_cache_file(".entry other() { ret; }\n", kCubin);
  EXPECT_EQ(machine_code_in(file, kPtx), std::nullopt);
  EXPECT_EQ(machine_code_in(file, "\0"s), std::nullopt);
}

TEST(MachineCode, MustBeAnElfImage) {
  EXPECT_EQ(machine_code_in(driver_cache_file(kPtx, kPtx), kPtx), std::nullopt);
}

TEST(MachineCode, IsNotTakenFromAFileOfAnyOtherLength) {
  const std::string file = driver_cache_file(kPtx, kCubin);
  for (std::size_t size = 0; size < file.size(); ++size) {
    EXPECT_EQ(machine_code_in(file.substr(0, size), kPtx), std::nullopt) << size;
  }
  EXPECT_EQ(machine_code_in(file + "x", kPtx), std::nullopt);
}

TEST(MachineCode, IsTakenFromACacheOnlyWhileOneFileFits) {
  const os::ScratchFolder cache(testing::TempDir());
  MachineCodeCache codes(cache.path(), false);
  EXPECT_EQ(codes.find(kPtx, {}), std::nullopt);

  os::write_file(cache.path() / "index", "not an entry");
  os::write_file(cache.path() / "c/3/own", driver_cache_file(".entry imageWrite()", "\177ELF"));
  os::write_file(cache.path() / "c/9/first", driver_cache_file(kPtx, kCubin));
  EXPECT_EQ(codes.find(kPtx, {}), kCubin);
  EXPECT_EQ(codes.find(kPtx, {}, base::now() + std::chrono::minutes(1)), std::nullopt);

  os::write_file(cache.path() / "d/2/second", driver_cache_file(kPtx, "\177ELF", "-O0"));
  EXPECT_EQ(codes.find(kPtx, {}), std::nullopt);
}

}  // namespace
}  // namespace clkiln::nvidia
