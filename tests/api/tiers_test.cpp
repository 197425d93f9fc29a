#include <set>

#include "api/rig.hpp"
#include "support/allocations.hpp"

namespace api_test {

using Tiers = Library;

TEST_F(Tiers, ANamedProgramIsWrittenAndCompiledOnce) {
  Context context;
  clkiln::Cache cache;
  CountingWriter writer;
  const clkiln::Result first = cache.build(context.get(), {.name = "answer"}, writer);
  EXPECT_EQ(cache.build(context.get(), {.name = "answer"}, writer).program(), first.program());
  EXPECT_EQ(cache.build(context.queue(), {.name = "answer"}, writer).program(), first.program());
  EXPECT_EQ(writer.calls, 1);
  EXPECT_EQ(compiles(), 1);
}

TEST_F(Tiers, AHitAllocatesNothing) {
  Context context;
  cl_command_queue queue = context.queue();
  clkiln::Cache cache;
  cache.set_defaults(queue, "-DFROM_THE_QUEUE");
  const clkiln::Define defines[] = {{"WIDTH", 8}, {"TYPE", "float"}};
  CountingWriter writer;
  const auto allocations_of_builds = [&] {
    const std::size_t before = support::allocations();
    cache.build(context.get(), {.name = "a name that is too long for a short string"}, writer);
    cache.build(queue, {.name = "tuned", .defines = defines, .options = "-w"}, writer);
    cache.build(queue, kKernel);
    return support::allocations() - before;
  };
  EXPECT_GT(allocations_of_builds(), 0U);
  EXPECT_EQ(allocations_of_builds(), 0U);
}

TEST_F(Tiers, ASecondContextBuildsFromMemoryAndASecondCacheFromDisk) {
  const Context first;
  const Context second;
  const std::string source = std::string("#warning mind the gap\n") + kKernel;
  clkiln::Cache cache;
  const clkiln::Result results[] = {cache.build(first.get(), source),
                                    cache.build(second.get(), source),
                                    clkiln::Cache().build(first.get(), source)};
  std::vector<cl_uint> origins;
  for (const clkiln::Result& result : results) {
    origins.push_back(result.outcomes().at(0).origin);
    EXPECT_THAT(result.log(), HasSubstr("mind the gap"));
    EXPECT_GT(result.outcomes().at(0).compile_seconds, 0);
  }
  EXPECT_THAT(origins,
              ElementsAre(CLKILN_ORIGIN_COMPILER, CLKILN_ORIGIN_MEMORY, CLKILN_ORIGIN_DISK));
  EXPECT_EQ(compiles(), 1);
}

TEST_F(Tiers, AReusedNameGetsNoOldBinary) {
  const Context context;
  for (const char* version : {"// one\n", "// two\n"}) {
    clkiln::Cache().build(context.get(), {.name = "answer"}, [&](clkiln::Source& source) {
      source.add("a", version).add("b", kKernel);
    });
  }
  EXPECT_EQ(compiles(), 2);
}

TEST_F(Tiers, AnyOtherFieldUnderTheSameNameIsAnotherProgram) {
  const Context context;
  const clkiln::Define one[] = {{"N", 1}};
  const clkiln::Define two[] = {{"N", 2}};
  const clkiln::Define renamed[] = {{"M", 1}};
  const clkiln::Define text[] = {{"N", "x"}};
  const clkiln::Define amd[] = {{"N", 1, CLKILN_VENDOR_AMD}};
  const clkiln::Request requests[] = {
      {.name = "a"},
      {.name = "b"},
      {.name = "a", .precision = clkiln::Precision::kSingle},
      {.name = "a", .routine = "R"},
      {.name = "a", .defines = one},
      {.name = "a", .defines = two},
      {.name = "a", .defines = renamed},
      {.name = "a", .defines = text},
      {.name = "a", .defines = amd},
      {.name = "a", .options = ""},
      {.name = "a", .options = "-w"},
      {.name = "a", .device_type_prefix = ""},
      {.source = kKernel, .name = "a"},
  };
  clkiln::Cache cache;
  std::set<cl_program> programs;
  for (int round = 0; round < 2; ++round) {
    for (const clkiln::Request& request : requests) {
      programs.insert(cache.build(context.get(), request, CountingWriter()).program());
    }
    EXPECT_EQ(programs.size(), std::size(requests));
  }
}

TEST_F(Tiers, ASourceFoundByContentSeesItsEditedHeader) {
  const Context context;
  clkiln::Cache cache;
  const std::string source = std::string("#include \"value.h\"\n") + kKernel;
  const std::string options = "-I " + path("").string();
  for (const char* header : {"#warning old\n", "#warning old\n", "#warning new\n"}) {
    write("value.h", header);
    EXPECT_THAT(cache.build(context.get(), source, options).log(), HasSubstr(header + 9));
  }
  EXPECT_EQ(compiles(), 2);
}

TEST_F(Tiers, ASourceThatReadsTheClockIsCompiledEachTime) {
  const Context context;
  clkiln::Cache cache;
  for (int round = 0; round < 2; ++round) {
    cache.build(context.get(), std::string("constant char* t = __TIME__;\n") + kKernel);
    cache.build(context.get(), kKernel, "-DWHEN=__TIME__");
    cache.build(context.get(), kKernel, "-DWHEN=\"__TIME__\"");
    cache.build(context.get(), kKernel, "-DWHERE=a//b -DWHEN=__TIME__");
  }
  EXPECT_EQ(compiles(), 8);
}

TEST_F(Tiers, ASourceIsCompiledEachTimeIfADriversVariableIncludesAFile) {
  set_variable("FAKECL_PLATFORM", "Oclgrind");
  set_variable("OCLGRIND_BUILD_OPTIONS", "-include extra.h");
  const Context context;
  clkiln::Cache cache;
  cache.build(context.get(), kKernel);
  cache.build(context.get(), kKernel);
  EXPECT_EQ(compiles(), 2);
}

TEST_F(Tiers, EvictionReleasesAProgramButNotUnderItsHolder) {
  const Context context;
  clkiln::Cache cache({.max_programs = 1, .max_binary_bytes = 1});
  clkiln::Result held = cache.build(context.get(), kKernel, "-DFIRST");
  cache.build(context.get(), kKernel, "-DSECOND");
  EXPECT_EQ(options_of(held.program()), "-DFIRST");
  held = {};
  const cl_uint references_with_one_program = context.references();

  for (int i = 0; i < 10; ++i) cache.build(context.get(), kKernel, "-DN=" + std::to_string(i));
  EXPECT_EQ(context.references(), references_with_one_program);
  EXPECT_EQ(cache.build(context.get(), kKernel, "-DFIRST").outcomes().at(0).origin,
            cl_uint{CLKILN_ORIGIN_DISK});
}

TEST_F(Tiers, ClearEmptiesBothTiersInMemory) {
  const Context context;
  clkiln::Cache cache;
  CountingWriter writer;
  cache.build(context.get(), {.name = "answer"}, writer);
  cache.clear();
  EXPECT_EQ(context.references(), 1U);
  EXPECT_EQ(cache.build(context.get(), {.name = "answer"}, writer).outcomes().at(0).origin,
            cl_uint{CLKILN_ORIGIN_DISK});
  EXPECT_EQ(writer.calls, 2);
}

TEST_F(Tiers, ForgetLetsGoOfOneContextAndItsQueues) {
  const Context forgotten;
  const Context other;
  clkiln::Cache cache;
  cl_command_queue queue = clCreateCommandQueue(forgotten.get(), device(kGpu), 0, nullptr);
  cache.set_defaults(queue, "-w");
  cache.build(queue, kKernel);
  clReleaseCommandQueue(queue);
  const clkiln::Result kept = cache.build(other.get(), kKernel);

  cache.forget(forgotten.get());
  EXPECT_EQ(forgotten.references(), 1U);
  EXPECT_EQ(cache.build(other.get(), kKernel).program(), kept.program());
}

TEST_F(Tiers, ANewContextNeverGetsAReleasedOnesProgram) {
  clkiln::Cache cache({.max_programs = 4});
  for (int i = 0; i < 200; ++i) {
    const Context context;
    const clkiln::Result built = cache.build(context.get(), {.name = "a"}, CountingWriter());
    if (i % 2 == 0) cache.forget(context.get());
    ASSERT_EQ(built.outcomes().at(0).context, context.get());
  }
  EXPECT_EQ(compiles() + loads(), 200);
}

TEST_F(Tiers, FillBuildsAheadAndPassesOverAMissingPrecision) {
  set_variable("FAKECL_EXTENSIONS", "cl_khr_fp64");
  const Context context;
  clkiln::Cache cache;
  const clkiln::Request requests[] = {{.name = "a", .precision = clkiln::Precision::kHalf},
                                      {.name = "a", .precision = clkiln::Precision::kDouble},
                                      {.name = "a", .precision = clkiln::Precision::kDouble},
                                      {.source = kKernel}};
  CountingWriter writer;
  cache.fill(context.get(), requests, writer);
  EXPECT_EQ(compiles(), 2);
  const int filling = compiles() + loads();
  cache.build(context.get(), requests[1], writer);
  cache.build(context.get(), requests[3]);
  EXPECT_EQ(writer.calls, 1);
  EXPECT_EQ(compiles() + loads(), filling);
}

TEST_F(Tiers, FillTriesEveryRequestBeforeItFails) {
  const Context context;
  const clkiln::Request requests[] = {{.source = "#error first\n", .name = "bad"},
                                      {.source = kKernel}};
  EXPECT_THAT(error_of([&] { clkiln::Cache().fill(context.get(), requests); }),
              is_error(CL_BUILD_PROGRAM_FAILURE, "\"bad\""));
  const int filling = compiles();
  clkiln::Cache().build(context.get(), kKernel);
  EXPECT_EQ(compiles(), filling);
}

}  // namespace api_test
