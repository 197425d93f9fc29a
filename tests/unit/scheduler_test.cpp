// The scheduler on a clock that the test sets.
#include "core/service/scheduler.hpp"

#include <gmock/gmock.h>

#include <random>
#include <set>

namespace clkiln::service {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::IsEmpty;

class Scheduling : public testing::Test {
 protected:
  std::vector<JobId> starts(Instant now = {}) { return scheduler.decide(now).start; }
  void finish(const JobId& id) {
    scheduler.ended(id);
    scheduler.remove(id);
  }

  Scheduler scheduler;
};

TEST_F(Scheduling, TheMostUrgentStartsFirstAndThenTheOldest) {
  scheduler.set("guess", {Priority::kGuess, 1});
  scheduler.set("old", {Priority::kBackground, 1});
  scheduler.set("new", {Priority::kBackground, 1});
  scheduler.set("awaited", {Priority::kAwaited, 1});
  for (const char* id : {"awaited", "old", "new", "guess"}) {
    EXPECT_THAT(starts(), ElementsAre(id));
    EXPECT_THAT(starts(), IsEmpty());
    finish(id);
  }
  EXPECT_TRUE(scheduler.is_empty());
}

TEST_F(Scheduling, EachJobKeepsItsOwnLimitAndOneWithNoWorkerHasNone) {
  scheduler.set("first", {.worker_limit = 1});
  scheduler.set("strict", {.worker_limit = 1});
  scheduler.set("lenient", {.worker_limit = 2});
  scheduler.set("upload", {});
  EXPECT_THAT(starts(), ElementsAre("first", "lenient", "upload"));
}

TEST_F(Scheduling, AJobWaitsUntilItIsDueUnlessSomebodyWaitsForIt) {
  scheduler.set("soon", {.due = 30s});
  scheduler.set("late", {.due = 1h});
  EXPECT_THAT(starts(29s), IsEmpty());
  EXPECT_THAT(starts(30s), ElementsAre("soon"));
  scheduler.set("late", {Priority::kAwaited});
  EXPECT_THAT(starts(31s), ElementsAre("late"));
}

TEST_F(Scheduling, AJobWaitsForTheOneThatItComesAfter) {
  scheduler.set("launch code", {.priority = Priority::kAwaited, .after = "capture"});
  scheduler.set("capture", {});
  EXPECT_THAT(starts(), ElementsAre("capture"));
  finish("capture");
  EXPECT_THAT(starts(), ElementsAre("launch code"));
}

TEST_F(Scheduling, AnAwaitedJobTakesTheWorkerOfTheLeastUrgentWhichGoesOnAfterwards) {
  scheduler.set("background", {Priority::kBackground, 2});
  scheduler.set("guess", {Priority::kGuess, 2});
  starts();
  scheduler.set("awaited", {Priority::kAwaited, 2});
  EXPECT_THAT(scheduler.decide({}).interrupt, ElementsAre("guess"));
  const Scheduler::Decisions meanwhile = scheduler.decide({});
  EXPECT_THAT(meanwhile.interrupt, IsEmpty());
  EXPECT_THAT(meanwhile.start, IsEmpty());
  scheduler.ended("guess");
  EXPECT_THAT(starts(), ElementsAre("awaited"));
  finish("awaited");
  EXPECT_THAT(starts(), ElementsAre("guess"));
}

TEST_F(Scheduling, NoJobInterruptsOneThatIsAwaitedAndOnlyAnAwaitedOneInterrupts) {
  scheduler.set("awaited", {Priority::kAwaited, 2});
  scheduler.set("guess", {Priority::kGuess, 2});
  starts();
  scheduler.set("background", {Priority::kBackground, 2});
  EXPECT_THAT(scheduler.decide({}).interrupt, IsEmpty());
  finish("guess");
  scheduler.set("second", {Priority::kAwaited, 1});
  scheduler.remove("background");
  EXPECT_THAT(scheduler.decide({}).interrupt, IsEmpty());
}

TEST_F(Scheduling, AJobThatBecomesAwaitedStartsAgainOnlyIfItHasAWorker) {
  scheduler.set("capture", {Priority::kBackground, 1});
  scheduler.set("upload", {});
  starts();
  scheduler.set("capture", {Priority::kAwaited, 1});
  scheduler.set("upload", {Priority::kAwaited});
  EXPECT_THAT(scheduler.decide({}).interrupt, ElementsAre("capture"));
  scheduler.ended("capture");
  EXPECT_THAT(starts(), ElementsAre("capture"));
}

TEST_F(Scheduling, ARemovedJobIsInterruptedAndKeepsItsWorkerUntilItEnds) {
  scheduler.set("removed", {.worker_limit = 1});
  scheduler.set("next", {.worker_limit = 1});
  starts();
  scheduler.remove("removed");
  EXPECT_THAT(scheduler.decide({}).interrupt, ElementsAre("removed"));
  EXPECT_THAT(starts(), IsEmpty());
  scheduler.ended("removed");
  EXPECT_THAT(starts(), ElementsAre("next"));
}

TEST_F(Scheduling, ALaneThatFailsPausesLongerEachTimeAndItsJobsTakeTurns) {
  scheduler.set("a", {.lane = "server"});
  scheduler.set("b", {.lane = "server"});
  Instant now{};
  int failures = 0;
  for (const Instant pause :
       {100ms, 200ms, 400ms, 800ms, 1600ms, 3200ms, 6400ms, 10000ms, 10000ms}) {
    const JobId id = failures % 2 == 0 ? "a" : "b";
    ASSERT_THAT(starts(now), ElementsAre(id));
    scheduler.ended(id);
    EXPECT_EQ(scheduler.put_off(id, now), ++failures);
    now += pause;
    EXPECT_THAT(starts(now - 1ms), IsEmpty());
  }
  scheduler.succeeded("server");
  EXPECT_EQ(scheduler.put_off("a", now), 1);
}

TEST_F(Scheduling, WhateverHappensNoJobIsLostAndNoLimitIsPassed) {
  constexpr unsigned kLimit = 3;
  std::mt19937 random(29);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  std::set<JobId> open;
  std::set<JobId> running;
  for (Instant now{}; now < 1000s || !open.empty(); now += 100ms) {
    ASSERT_LT(now, 2000s);
    if (now < 1000s && random() % 3 == 0) {
      const JobId id = std::to_string(random() % 20);
      scheduler.set(id, {static_cast<Priority>(random() % 3), kLimit, std::to_string(random() % 8),
                         now + 1s * (random() % 5)});
      open.insert(id);
    }
    const Scheduler::Decisions decisions = scheduler.decide(now);
    for (const JobId& id : decisions.start) ASSERT_TRUE(running.insert(id).second);
    ASSERT_LE(running.size(), kLimit);
    for (const JobId& id : decisions.interrupt) {
      ASSERT_EQ(running.erase(id), 1);
      scheduler.ended(id);
    }
    if (running.empty() || random() % 2 == 0) continue;
    const JobId id = running.extract(running.begin()).value();
    scheduler.ended(id);
    if (random() % 4 == 0) {
      scheduler.put_off(id, now);
    } else {
      scheduler.remove(id);
      open.erase(id);
    }
  }
  EXPECT_TRUE(scheduler.is_empty());
}

}  // namespace
}  // namespace clkiln::service
