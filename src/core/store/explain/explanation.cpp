#include "core/store/explain/explanation.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "base/words.hpp"
#include "core/key/bypass.hpp"
#include "core/store/miss.hpp"

namespace clkiln::explain {
namespace {

using base::concat;
using store::MissReason;

enum Effect {
  kCause,       ///< It is why the build missed.
  kUnstored,    ///< It is why the next build will miss too.
  kRemoteOnly,  ///< It is why no remote made up for a miss on this machine.
};

/// What the engine itself knew about a miss.
struct KnownMiss {
  MissReason reason;
  Effect effect;
  std::string_view finding;
  std::string_view advice;
};

constexpr std::array<KnownMiss, 16> kKnownMisses = {{
    {MissReason::kPending, kCause, "it was compiled before, but clkiln had not finished storing it",
     "end a job with clkiln flush, or start it with clkiln run --wait"},
    {MissReason::kDamaged, kCause, "its file in the cache was damaged, and has been removed",
     "if this happens again, check the disk and run clkiln verify"},
    {MissReason::kRefused, kCause, "the driver refused the stored binary", ""},
    {MissReason::kRecache, kCause, "mode was recache, which compiles everything again", ""},
    {MissReason::kOtherDevice, kCause,
     "it was cached for this device, but the driver had to compile it together with a device that "
     "missed",
     ""},
    {MissReason::kInputChanged, kCause, "it was compiled before, but not like this", ""},
    {MissReason::kFailed, kUnstored, "the build failed, and failed builds are not stored", ""},
    {MissReason::kNotStorable, kUnstored, "this program cannot be stored", ""},
    {MissReason::kReadOnly, kUnstored, "mode was read-only in that run, so it was not stored",
     "to store it, run once with mode on"},
    {MissReason::kHeaderChanged, kUnstored,
     "a header changed during the compile, so nothing was stored",
     "finish writing headers before the build starts"},
    {MissReason::kUnsigned, kCause, "a remote had it, but without a signature",
     "set signing_key where it is uploaded"},
    {MissReason::kAltered, kCause, "a remote had it, but changed since it was signed",
     "find out who can write to the remote"},
    {MissReason::kRenamed, kCause, "a remote gave another program in its place",
     "find out who can write to the remote"},
    {MissReason::kStranger, kCause, "a remote had it, but signed with a key that is not trusted",
     "if you trust its signer, add their public key to trusted_keys"},
    {MissReason::kNoTrust, kRemoteOnly, "no remote was asked", "run clkiln doctor"},
    {MissReason::kRemoteFailed, kRemoteOnly, "a remote could not be used", "run clkiln doctor"},
}};

const KnownMiss* known_miss(std::string_view id) {
  const auto found =
      std::ranges::find(kKnownMisses, store::miss_reason_from(id), &KnownMiss::reason);
  return found == kKnownMisses.end() ? nullptr : &*found;
}

std::string with_detail(std::string_view finding, const store::Event& event) {
  return concat(finding, event.detail.empty() ? "" : ": ", event.detail);
}

/// For a key that was built before.
Explanation repeated_miss(const store::Event& miss, const store::Event& earlier) {
  const std::string built = concat("it was built ", base::ago(earlier.time));
  if (earlier.outcome == store::Outcome::kError) {
    return {.cause = "not-stored",
            .findings = {with_detail(built + ", but storing it failed", earlier)},
            .advice = "run clkiln doctor",
            .advises_doctor = true};
  }
  if (const KnownMiss* known = known_miss(earlier.reason);
      known != nullptr && known->effect == kUnstored) {
    if (earlier.reason == miss.reason)
      return {"not-stored", {built + " too, and was not stored then either"}};
    return {"not-stored", {concat(built, ", but ", known->finding)}};
  }
  if (earlier.time > miss.time - miss.elapsed && earlier.time <= miss.time) {
    return {"concurrent",
            {"another process or thread compiled it at the same time, and this one could not wait "
             "for that"},
            "if compiles take longer than lease_timeout, raise it"};
  }
  if (earlier.tier == store::Tier::kRemote) {
    return {"evicted",
            {concat("it came from a remote ", base::ago(earlier.time),
                    ", but now neither this machine nor a remote gave it")},
            "run clkiln doctor to check the remotes",
            true};
  }
  return {"evicted",
          {concat("it was in use ", base::ago(earlier.time),
                  ", and has since been evicted, pruned or cleared")},
          "if clkiln doctor shows the cache or its file system to be full, raise max_size or free "
          "some space",
          true};
}

/// Nothing that is cached can help a build that is never the same twice.
void notice_instability(Explanation& explanation, const store::Event& miss, History& history) {
  constexpr std::size_t kSuspiciousRuns = 3;
  for (const Difference& difference : explanation.differences) {
    const std::string& name = difference.field().name;
    if (name != "source" && name != "options") continue;
    const std::size_t runs = history.runs_with_a_new(name, miss);
    if (runs < kSuspiciousRuns) continue;
    explanation.cause = "unstable";
    explanation.findings.push_back(concat("the ", name,
                                          name == "source" ? " was different" : " were different",
                                          " in each of the last ", std::to_string(runs), " runs"));
    explanation.advice =
        name == "source"
            ? concat(
                  "unless you are editing or varying it, the application puts a time or a random "
                  "value in it",
                  miss.was_recorded
                      ? ""
                      : "; after two runs with clkiln run --record, explain shows where")
            : "unless you are varying them, keep times and random names out of the options";
    return;
  }
}

bool is_of_the_driver(const Difference& difference) {
  const std::string& name = difference.field().name;
  return name.starts_with("driver ") || name == "platform version" || name == "device version" ||
         name.starts_with("compiler");
}

/// For a key that was never built before.
Explanation first_miss(const store::Event& miss, History& history, const FindLine& find_line) {
  const History::PastBuild* nearest = history.nearest_to(miss);
  if (nearest == nullptr) {
    const bool is_link = miss.kind == key::Kind::kLink;
    return {"new",
            {is_link ? "this is the first link of these programs on record"
                     : "this is the first build of this program on record"}};
  }
  const History::PastBuild& missed = history.build_of(miss);
  const bool may_lack_headers = missed.may_lack_headers || nearest->may_lack_headers;
  Explanation explanation{
      .cause = "changed",
      .nearest = nearest,
      .differences = differences_between(nearest->key.fields, missed.key.fields, may_lack_headers)};
  for (const Difference& difference : explanation.differences) {
    std::string finding = in_words(difference, may_lack_headers);
    const auto line = find_line ? find_line(difference, nearest->key, missed.key) : std::nullopt;
    if (line) {
      finding += ": " + *line;
    } else if (difference.field().name == "source" && !miss.was_recorded) {
      explanation.advice = "to see which line changes, make both runs with clkiln run --record";
    } else if (difference.field().name == "working folder") {
      explanation.advice =
          "paths count only with -g or __FILE__; drop those, or always run from the same folder";
    }
    if (explanation.findings.empty() || explanation.findings.back() != finding) {
      explanation.findings.push_back(std::move(finding));
    }
  }
  if (explanation.findings.empty()) {
    explanation.findings = {"its headers or inputs are the same, but come in another order"};
  }
  if (std::ranges::any_of(explanation.differences, is_of_the_driver)) {
    explanation.advice =
        concat("a new driver must compile everything again; to do that ahead of time, ",
               miss.was_recorded ? "" : "run the application once with clkiln run --record, and ",
               "run clkiln warm after each driver update");
  }
  notice_instability(explanation, miss, history);
  return explanation;
}

Explanation explain_miss(const store::Event& miss, History& history, const FindLine& find_line) {
  const KnownMiss* known = known_miss(miss.reason);
  if (known != nullptr && known->reason == MissReason::kPending) {
    const store::Event* first = history.last_miss_before(miss);
    // No wait at the end of a run helps what is built again before that end.
    if (first != nullptr && first->run == miss.run)
      return {miss.reason,
              {"it was compiled earlier in this run, and is stored when the run ends"}};
    if ((first != nullptr ? *first : miss).origin.waits)
      return {miss.reason, {concat(known->finding, ": that run had not ended, or was cut short")}};
  }
  if (known != nullptr && known->effect == kCause) {
    return {miss.reason, {with_detail(known->finding, miss)}, std::string(known->advice)};
  }
  const store::Event* earlier = history.last_event_before(miss);
  Explanation explanation =
      earlier != nullptr ? repeated_miss(miss, *earlier) : first_miss(miss, history, find_line);
  if (known != nullptr) {
    explanation.findings.push_back(with_detail(known->finding, miss));
    if (!known->advice.empty()) {
      explanation.advice = known->advice;
      explanation.advises_doctor = known->effect == kRemoteOnly;
    }
  } else if (!miss.reason.empty()) {
    explanation.findings.push_back(with_detail(miss.reason, miss));
  }
  return explanation;
}

}  // namespace

Explanation explain_event(const store::Event& event, History& history, const FindLine& find_line) {
  switch (event.outcome) {
    case store::Outcome::kHit:
      break;
    case store::Outcome::kMiss:
      return explain_miss(event, history, find_line);
    case store::Outcome::kError:
      return {"error", {event.detail}};
    case store::Outcome::kBypass:
      if (const key::ReasonText* reason = key::find_reason(event.reason)) {
        return {event.reason,
                {with_detail(reason->cause, event)},
                std::string(reason->advice),
                reason->reason == key::Reason::kInternalError};
      }
      return {event.reason, {with_detail(event.reason, event)}};
  }
  return {};
}

}  // namespace clkiln::explain
