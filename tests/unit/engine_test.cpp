// The engine's steps one by one, on the fake driver with no loader in between.
#include "engine/engine.hpp"

#include <CL/cl_ext.h>
#include <gmock/gmock.h>

#include "engine/driver.hpp"
#include "os/module.hpp"
#include "unit/scratch.hpp"

namespace clkiln::engine {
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
    engine.emplace(cl, settings::LoadedSettings{settings});
  }

  BuildRequest request_for(const std::vector<std::size_t>& numbers, std::string before = "") {
    BuildRequest request{
        context.get(), {}, {.text = before.append("kernel void k(global uint* out) {}")}};
    for (const std::size_t number : numbers) request.devices.push_back(devices.at(number));
    key::resolve(request.recipe, engine->settings());
    return request;
  }

  Targets targets_of(const BuildRequest& request) {
    return make_targets(engine->identities(), request);
  }

  Targets compiled_and_captured(const BuildRequest& request) {
    const Targets targets = targets_of(request);
    return capture(cl, store(), request, compile_all(cl, store(), request, targets), targets);
  }

  store::Store& store() { return engine->store(); }

  cl_platform_id platform = fake_platform();
  const cl::Dispatch& cl = **reinterpret_cast<const cl::Dispatch* const*>(platform);
  std::array<cl_device_id, 3> devices{};
  cl::Context context;
  std::optional<Engine> engine;
};

TEST_F(Steps, TwinsShareATargetAndTheOrderOfDevicesDoesNotChangeThatOfTargets) {
  const Targets targets = targets_of(request_for({0, 2, 1}));
  ASSERT_THAT(targets, SizeIs(2));
  EXPECT_EQ(targets[0].devices.size() + targets[1].devices.size(), 3);
  EXPECT_EQ(targets_of(request_for({2, 1, 0}))[0].key.digest, targets[0].key.digest);
}

TEST_F(Steps, WhatIsCapturedIsFoundInMemoryAndThenOnDisk) {
  const BuildRequest request = request_for({0});
  EXPECT_FALSE(all_found(find_locally(store().cache, targets_of(request))));
  EXPECT_EQ(compiled_and_captured(request)[0].kernels, "k");
  EXPECT_EQ(find_locally(store().cache, targets_of(request))[0].found.tier, store::Tier::kMemory);
  store().cache.clear_memory();
  EXPECT_EQ(find_locally(store().cache, targets_of(request))[0].found.tier, store::Tier::kDisk);
}

TEST_F(Steps, OnlyMissingKeysAreLeased) {
  compiled_and_captured(request_for({0}));
  const Targets targets = find_locally(store().cache, targets_of(request_for({0, 2})));
  const Leases leases = take_leases(store(), targets);
  ASSERT_THAT(leases, SizeIs(1));
  EXPECT_TRUE(std::get<os::FileLock>(leases[0]).held());
  EXPECT_FALSE(std::get<os::FileLock>(take_leases(store(), targets)[0]).held());
}

TEST_F(Steps, EachDeviceLoadsTheEntryOfItsOwnModel) {
  const BuildRequest request = request_for({2, 0, 1});
  const Targets targets = compiled_and_captured(request);
  const std::vector<store::EntryPtr> entries = entries_of(request, targets);
  EXPECT_EQ(entries[0]->device_name, "B");
  EXPECT_EQ(entries[1], entries[2]);
  EXPECT_EQ(load(cl, store(), request, targets).status, CL_SUCCESS);
}

TEST_F(Steps, OnlyWhatIsMissingIsCompiledApart) {
  EXPECT_FALSE(
      all_found(compile_apart(cl, store(), request_for({0, 2}), targets_of(request_for({0, 2})))));
  compiled_and_captured(request_for({0}));
  const BuildRequest request = request_for({0, 2});
  const Targets targets =
      compile_apart(cl, store(), request, find_locally(store().cache, targets_of(request)));
  EXPECT_TRUE(all_found(targets));
  for (const Target& target : targets) EXPECT_EQ(target.compiled, target.devices[0] == devices[2]);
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
  request.policy.complete_entry = [](store::Entry&) { throw base::Error("no good"); };
  EXPECT_EQ(compiled_and_captured(request)[0].error, "no good");
  EXPECT_THAT(store().cache.disk().list(), testing::IsEmpty());
}

TEST_F(Steps, CodeFromAnUntrustedInputIsNotThisHostsOwn) {
  BuildRequest request = request_for({0});
  request.has_untrusted_input = true;
  EXPECT_TRUE(is_untrusted(*compiled_and_captured(request)[0].found.entry));
}

TEST_F(Steps, AKeyWhoseEntryIsRefusedTwiceIsGivenUp) {
  const BuildRequest request = request_for({0});
  const Targets refused = drop_refused(store(), CL_INVALID_BINARY, compiled_and_captured(request));
  EXPECT_EQ(refused[0].found.miss.reason, MissReason::kRefused);
  EXPECT_FALSE(all_found(find_locally(store().cache, targets_of(request))));
  drop_refused(store(), CL_INVALID_BINARY, compiled_and_captured(request));
  EXPECT_THROW(find_locally(store().cache, targets_of(request)), key::Bypass);
}

TEST_F(Steps, ThePathCompilesOnceAndLoadsOnlyIfThePolicySaysSo) {
  BuildRequest request = request_for({0});
  EXPECT_TRUE(engine->run(request, targets_of(request)).targets[0].compiled);
  request.policy.compile = [](const auto&...) -> cl::Built { throw base::Error("compiled"); };
  EXPECT_TRUE(engine->run(request, targets_of(request)).built.program);
  request.policy.loads = false;
  const PathEnd end = engine->run(request, targets_of(request));
  EXPECT_FALSE(end.built.program);
  EXPECT_THAT(end.entries, SizeIs(1));
}

TEST_F(Steps, AFaultOfTheCacheIsABypassOfItsOwnKind) {
  BuildRequest request = request_for({0});
  request.policy.compile = [&](const key::Recipe& recipe, const std::string& salt) {
    if (!salt.empty()) throw std::bad_alloc();
    return compile(cl, context.get(), request.devices, recipe);
  };
  EXPECT_EQ(engine->build(request).built.status, CL_SUCCESS);
  EXPECT_THAT(store::Journal(store().folder).totals().bypassed,
              testing::ElementsAre(testing::Pair("internal-error", 1)));
}

}  // namespace
}  // namespace clkiln::engine
