// OpenCL's steps, on the fake driver with no loader in between.
#include "opencl/build/builder.hpp"

#include <CL/cl_ext.h>
#include <gmock/gmock.h>

#include "opencl/build/driver.hpp"
#include "os/module.hpp"
#include "unit/scratch.hpp"

namespace clkiln::opencl {
namespace {

using store::MissReason;
using testing::SizeIs;

/// Its devices are the twins A and A, and B.
cl_platform_id fake_platform() {
  os::set_variable("FAKECL_DEVICES", "A,A,B");
  const os::Library driver(base::Path(CLKILN_SUPPORT_DIR) / "libfake_driver" CLKILN_MODULE_SUFFIX);
  void* (*address_of)(const char*) = nullptr;
  driver.bind(address_of, "clGetExtensionFunctionAddress");
  cl_platform_id platform = nullptr;
  reinterpret_cast<clIcdGetPlatformIDsKHR_fn>(address_of("clIcdGetPlatformIDsKHR"))(1, &platform,
                                                                                    nullptr);
  return platform;
}

class Steps : public InScratchFolder {
 protected:
  void SetUp() override {
    InScratchFolder::SetUp();
    ASSERT_EQ(cl.clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 3, devices.data(), nullptr),
              CL_SUCCESS);
    context =
        cl::Context(cl, cl.clCreateContext(nullptr, 3, devices.data(), nullptr, nullptr, nullptr));
    settings::Settings settings = settings::default_settings();
    settings.dir = path("cache");
    settings.lease_timeout = {};
    builder.emplace(cl, settings::LoadedSettings{settings});
  }

  BuildRequest request_for(const std::vector<std::size_t>& numbers, std::string before = "") {
    BuildRequest request{
        context.get(), {}, {.text = before.append("kernel void k(global uint* out) {}")}};
    for (const std::size_t number : numbers) request.devices.push_back(devices.at(number));
    scan::resolve(request.recipe, builder->settings());
    return request;
  }

  Targets targets_of(const BuildRequest& request) {
    return make_targets(builder->identities(), request);
  }

  Targets compiled_and_captured(BuildRequest request) {
    return builder->run(request, targets_of(request)).targets;
  }

  store::Store& store() { return builder->store(); }

  cl_platform_id platform = fake_platform();
  const cl::Dispatch& cl = **reinterpret_cast<const cl::Dispatch* const*>(platform);
  std::array<cl_device_id, 3> devices{};
  cl::Context context;
  std::optional<Builder> builder;
};

TEST_F(Steps, TwinsShareATargetAndTheOrderOfDevicesDoesNotChangeThatOfTargets) {
  const Targets targets = targets_of(request_for({0, 2, 1}));
  ASSERT_THAT(targets, SizeIs(2));
  EXPECT_EQ(targets[0].devices.size() + targets[1].devices.size(), 3);
  EXPECT_EQ(targets_of(request_for({2, 1, 0}))[0].key.digest, targets[0].key.digest);
}

TEST_F(Steps, EachDeviceLoadsTheEntryOfItsOwnModel) {
  BuildRequest request = request_for({2, 0, 1});
  EXPECT_EQ(compiled_and_captured(request)[0].kernels, "k");
  const PathEnd end = builder->run(request, targets_of(request));
  EXPECT_EQ(end.entries[0]->device_name, "B");
  EXPECT_EQ(end.entries[1], end.entries[2]);
  EXPECT_EQ(end.built.status, CL_SUCCESS);
}

TEST_F(Steps, OnlyWhatIsMissingIsCompiledApart) {
  compiled_and_captured(request_for({0}));
  for (const Target& target : compiled_and_captured(request_for({0, 2}))) {
    EXPECT_TRUE(target.found.entry);
    EXPECT_EQ(target.compiled, target.devices[0] == devices[2]);
  }
}

TEST_F(Steps, AFailedCompileAndAChangedHeaderStoreNothing) {
  EXPECT_EQ(compiled_and_captured(request_for({0}, "#error no\n"))[0].found.miss.reason,
            MissReason::kFailed);
  write("h.h", "// one\n");
  const BuildRequest request = request_for({0}, "#include \"h.h\"\n");
  write("h.h", "// two\n");
  EXPECT_EQ(compiled_and_captured(request)[0].found.miss.reason, MissReason::kHeaderChanged);
  EXPECT_THAT(store().cache.disk().list(), testing::IsEmpty());
}

TEST_F(Steps, AnEntryThatThePolicyRejectsIsNotStored) {
  BuildRequest request = request_for({0});
  request.policy.complete_entry = [](Entry&) { throw base::Error("no good"); };
  EXPECT_EQ(compiled_and_captured(request)[0].error, "no good");
  EXPECT_THAT(store().cache.disk().list(), testing::IsEmpty());
}

TEST_F(Steps, CodeFromAnUntrustedInputIsNotThisHostsOwn) {
  BuildRequest request = request_for({0});
  request.has_untrusted_input = true;
  EXPECT_TRUE(is_untrusted(*compiled_and_captured(request)[0].found.entry));
}

TEST_F(Steps, ThePathCompilesOnceAndLoadsOnlyIfThePolicySaysSo) {
  BuildRequest request = request_for({0});
  EXPECT_TRUE(builder->run(request, targets_of(request)).targets[0].compiled);
  request.policy.compile = [](const auto&...) -> cl::Built { throw base::Error("compiled"); };
  EXPECT_TRUE(builder->run(request, targets_of(request)).built.program);
  request.policy.steps.loads = false;
  const PathEnd end = builder->run(request, targets_of(request));
  EXPECT_FALSE(end.built.program);
  EXPECT_TRUE(end.targets[0].found.entry);
}

TEST_F(Steps, AFaultOfTheCacheIsABypassOfItsOwnKind) {
  BuildRequest request = request_for({0});
  request.policy.compile = [&](const scan::Recipe& recipe, const std::string& salt) {
    if (!salt.empty()) throw std::bad_alloc();
    return compile(cl, context.get(), request.devices, recipe);
  };
  EXPECT_EQ(builder->build(request).built.status, CL_SUCCESS);
  EXPECT_THAT(store::Journal(store().folder).totals().bypassed,
              testing::ElementsAre(testing::Pair("internal-error", 1)));
}

}  // namespace
}  // namespace clkiln::opencl
