#include "api/rig.hpp"

namespace api_test {

using Devices = Library;

TEST_F(Devices, AContextsDevicesShareOneProgramAndSomeCanBeChosen) {
  const Context context({kGpu, kCpu});
  clkiln::Cache cache;
  const clkiln::Result all = cache.build(context.get(), kKernel);
  EXPECT_THAT(statuses(all), ElementsAre(CL_SUCCESS, CL_SUCCESS));
  EXPECT_EQ(all.program(), all.program(device(kCpu)));

  const cl_device_id chosen[] = {device(kCpu)};
  const clkiln::Result some = cache.build({context.get(), chosen}, kKernel);
  EXPECT_THAT(statuses(some), ElementsAre(CL_SUCCESS));
  EXPECT_THAT(error_of([&] { return some.program(device(kGpu)); }),
              is_error(CL_INVALID_PROGRAM, "not built for it"));
  EXPECT_EQ(compiles(), 1);
}

TEST_F(Devices, EachHasItsOwnBinaryColdAndWarm) {
  const Context context({kGpu, kCpu});
  const clkiln::Result cold = clkiln::Cache().build(context.get(), kKernel);
  const clkiln::Result warm = clkiln::Cache().build(context.get(), kKernel);
  EXPECT_EQ(compiles(), 1);
  EXPECT_NE(cold.binary(), cold.binary(device(kCpu)));
  EXPECT_EQ(warm.binary(device(kGpu)), cold.binary());
  EXPECT_EQ(warm.binary(device(kCpu)), cold.binary(device(kCpu)));
  EXPECT_THAT(error_of([&] { return warm.binary(device(kTwin)); }),
              is_error(CL_INVALID_DEVICE, "not built for it"));
}

TEST_F(Devices, EachGetsTheMacroOfItsTypeAndTwinsCompileOnce) {
  const Context context({kGpu, kCpu, kTwin, kAccelerator, kCustom});
  const clkiln::Result built =
      clkiln::Cache().build(context.get(), {.source = kKernel, .device_type_prefix = "SOCL_"});
  std::vector<std::string> options;
  for (const clkiln::Outcome& outcome : built.outcomes()) {
    options.push_back(options_of(outcome.program, outcome.device));
  }
  EXPECT_THAT(options, ElementsAre("-DSOCL_DEVICE_TYPE_GPU", "-DSOCL_DEVICE_TYPE_CPU",
                                   "-DSOCL_DEVICE_TYPE_GPU", "-DSOCL_DEVICE_TYPE_ACCELERATOR",
                                   "-DSOCL_DEVICE_TYPE_UNKNOWN"));
  EXPECT_EQ(compiles(), 4);
  EXPECT_THAT(error_of([&] { return built.program(); }), is_error(CL_INVALID_PROGRAM, "share"));
}

TEST_F(Devices, TwinsInDifferentContextsCompileOnceAndWriteOnce) {
  const Context first({kGpu});
  const Context second({kTwin});
  const clkiln::Target targets[] = {first.get(), second.get()};
  CountingWriter writer;
  const clkiln::Result built = clkiln::Cache().build(targets, {.name = "a"}, writer);
  EXPECT_EQ(built.outcomes().at(1).context, second.get());
  EXPECT_NE(built.program(device(kGpu)), built.program(device(kTwin)));
  EXPECT_EQ(compiles(), 1);
  EXPECT_EQ(writer.calls, 1);
}

TEST_F(Devices, DifferentContextsBuildSideBySide) {
  const Context first({kGpu});
  const Context second({kCpu});
  const clkiln::Target targets[] = {first.get(), second.get()};
  const Gate gates[] = {Gate(path("first")), Gate(path("second"))};
  clkiln::Cache cache;
  cache.set_defaults(first.get(), {}, gates[0].source());
  cache.set_defaults(second.get(), {}, gates[1].source());
  auto pending = cache.build_async(targets, {.source = "// body"});
  for (const Gate& gate : gates) gate.wait_for_compile();
  for (const Gate& gate : gates) gate.open();
  EXPECT_THAT(statuses(pending.get()), ElementsAre(CL_SUCCESS, CL_SUCCESS));
}

TEST_F(Devices, OneDevicesFailureIsThatDevicesAlone) {
  set_variable("FAKECL_FAILING_DEVICES", "Processor");
  const Context context({kGpu, kCpu, kAccelerator});
  clkiln::Cache cache;
  const clkiln::Result built = cache.try_build(context.get(), {.source = kKernel});
  EXPECT_THAT(statuses(built), ElementsAre(CL_SUCCESS, CL_BUILD_PROGRAM_FAILURE, CL_SUCCESS));
  EXPECT_NE(built.program(device(kAccelerator)), nullptr);
  EXPECT_EQ(built.outcomes().at(1).program, nullptr);
  const auto [status, message] = error_of([&] { built.check(); });
  EXPECT_EQ(status, CL_BUILD_PROGRAM_FAILURE);
  EXPECT_THAT(message, testing::AllOf(HasSubstr("\"Processor\""), Not(HasSubstr("Card"))));
}

}  // namespace api_test
