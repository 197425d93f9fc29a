#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "base/bytes.hpp"
#include "core/remote/bundle.hpp"
#include "core/remote/recordings.hpp"
#include "core/remote/transport/address.hpp"
#include "core/remote/transport/allowance.hpp"
#include "core/remote/transport/redis_router.hpp"
#include "core/remote/transport/remote.hpp"
#include "core/remote/transport/server_errors.hpp"
#include "core/remote/trust.hpp"
#include "core/service/client/protocol.hpp"
#include "core/store/journal.hpp"
#include "settings/url.hpp"
#include "settings/values.hpp"
#include "unit/scratch.hpp"

namespace clkiln::remote {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

TEST(RemoteUrls, AListSplitsOnlyWhereAnotherUrlBegins) {
  EXPECT_THAT(settings::split_urls(" redis://a, file:///my cache,2 ;HTTP://b,\r\n\n s3://c \n"),
              ElementsAre("redis://a", "file:///my cache,2", "HTTP://b", "s3://c"));
}

TEST(RemoteUrls, RedisTakesEachUsualSpelling) {
  const Address full = parse_address("REDIS://me:p@ss%2F@[::1]:7000/2?Read_Only&expiry=1d", {});
  EXPECT_EQ(std::tie(full.user, full.password, full.location), std::tie("me", "p@ss/", "::1"));
  EXPECT_EQ(std::tuple(full.port, full.database, full.read_only), std::tuple(7000, 2U, true));
  EXPECT_EQ(full.expiry, 24h);
  for (const char* url : {"redis://:pw@host", "redis://pw@host/", "redis://host?password=pw"}) {
    const Address address = parse_address(url, {});
    EXPECT_EQ(std::tie(address.user, address.password), std::tie("", "pw")) << url;
    EXPECT_EQ(address.location_id(), parse_address("redis://host:6379/0", {}).location_id()) << url;
  }
}

TEST(RemoteUrls, ABucketIsFoundOnAwsOrOnItsEndpoint) {
  const os::Environment region = {{"AWS_DEFAULT_REGION", "eu-west-1"}};
  EXPECT_EQ(parse_address("s3://b/p q/", region).location,
            "https://b.s3.eu-west-1.amazonaws.com/p%20q");
  EXPECT_EQ(parse_address("s3://a.b", {}).location, "https://s3.us-east-1.amazonaws.com/a.b");
  EXPECT_EQ(
      parse_address("s3://b?endpoint=http://h:9/", {{"AWS_ENDPOINT_URL", "http://x"}}).location,
      "http://h:9/b");
}

TEST(RemoteUrls, ABadOneIsPassedOverWithoutShowingItsSecret) {
  for (const char* url : {"redis://:HUSH/x@h",
                          "redis://u:HUSH",
                          "redis:HUSH@h",
                          "redisss://:HUSH@h",
                          "redis://:HUSH@h?ca=/a",
                          "rediss://h?key=HUSH",
                          "http://h?token=HUSH&credential_process=a",
                          "http://h?credential_process=a 'HUSH",
                          "http://h?credential_process=./HUSH",
                          "http://h?tokn=HUSH",
                          "http://h?token=x&HUSH",
                          "http://h?token=HUSH@x",
                          "http://u:HUSH@h?token=HUSH",
                          "http://h?token=HUSH%0D%0AHost:x",
                          "s3://k:HUSH@b",
                          "http://h/x|token=HUSH",
                          "file://HUSH:x/y",
                          "redis://:HUSH@h/x",
                          "redis://:HUSH@h?timeout=0",
                          "redis://:HUSH@h:99999",
                          "https://u:HUSH@h?ca=ca.pem"}) {
    const Addresses addresses = parse_addresses(std::string(url) + "\nfile:///good", {});
    EXPECT_EQ(addresses.usable.size(), 1) << url;
    EXPECT_THAT(addresses.problems,
                ElementsAre(testing::Property(&base::Error::what, Not(HasSubstr("HUSH")))))
        << url;
  }
}

TEST(RemoteUrls, NoPasswordSurvivesHidingWhateverItHolds) {
  constexpr std::string_view kAwkward = "@:/?&=#%|, ;[]a1";
  std::mt19937 random(6);
  for (int round = 0; round < 3000; ++round) {
    std::string password = "X";
    for (int i = 0; i < 3; ++i) password += {kAwkward[random() % kAwkward.size()], 'X'};
    const std::string hidden = settings::hide_credentials("redis://u:" + password + "@host/1");
    EXPECT_THAT(hidden, Not(HasSubstr("X"))) << password;
    EXPECT_EQ(settings::hide_credentials(hidden), hidden);
  }
}

TEST(RemoteUrls, ACommandIsSplitAtSpacesOutsideQuotesAndStaysOutOfTasks) {
  const std::string url = R"(s3://b?Credential_Process="/my tools/a"  --b='c "d' "")";
  EXPECT_THAT(parse_address(url, {}).credential_process,
              ElementsAre("/my tools/a", "--b=c \"d", ""));
  EXPECT_FALSE(parse_address(url, {}).lacks_secrets());
  EXPECT_TRUE(parse_address(settings::hide_credentials(url), {}).lacks_secrets());
}

TEST(PrintedCredentials, ForS3MustBeInTheFormOfAws) {
  Address address{.protocol = Protocol::kS3};
  EXPECT_EQ(read_credentials(R"({"Version": 1, "AccessKeyId": "a", "SecretAccessKey": "b",
                                 "SessionToken": null, "Expiration": "2026-03-01T12:00:00Z"})",
                             address),
            base::Time(1'772'366'400s));
  EXPECT_EQ(std::tie(address.user, address.password, address.token), std::tie("a", "b", ""));
  for (const char* text :
       {"", "[1]", "{", R"({"Version": 2, "AccessKeyId": "a", "SecretAccessKey": "b"})",
        R"({"Version": 1, "AccessKeyId": 1, "SecretAccessKey": "b"})",
        R"({"Version": 1, "AccessKeyId": "a\r\nHost: x", "SecretAccessKey": "b"})"}) {
    EXPECT_THROW(read_credentials(text, address), Failure) << text;
  }
}

TEST(ServerErrors, PassOnlyWhereNobodyHasToAct) {
  for (const char* reply :
       {"OOM command not allowed", "LOADING Redis is", "READONLY You can't",
        "CLUSTERDOWN The cluster is down", "ERR max number of clients reached"}) {
    EXPECT_TRUE(redis_failure(reply).passes()) << reply;
  }
  for (const char* reply : {"NOPERM this user", "ERR unknown command", "WRONGTYPE Operation"}) {
    EXPECT_FALSE(redis_failure(reply).passes()) << reply;
  }
  for (const long status : {307, 408, 409, 429, 500, 503, 507}) {
    EXPECT_TRUE(http_failure(status, "").passes()) << status;
  }
  for (const long status : {301, 400, 401, 403, 404, 405, 413, 501}) {
    EXPECT_FALSE(http_failure(status, "").passes()) << status;
  }
  EXPECT_FALSE(http_failure(403, "RequestTimeTooSkewed").blames_credentials());
}

TEST(ClusterNodes, OneThatFailedIsNotTheNextConnectionsFirst) {
  KnownNodes known;
  for (const Node& node : {Node{"a", 1}, Node{"b", 1}}) known.add(node);
  known.put_last({"a", 1});
  known.add({"a", 1});
  EXPECT_THAT(known.all(), ElementsAre(Node{"b", 1}, Node{"a", 1}));
}

TEST(Moments, AreReadAsPeopleAndScriptsWriteThem) {
  const base::Time noon{1'772'366'400s};
  for (const char* text :
       {"2h", "120 min ago", "7200", "@1772366400", "1772366400", "2026-03-01T12:00Z",
        "2026-03-01 13:00:00+01:00", "2026-03-01 12:00 UTC"}) {
    EXPECT_EQ(settings::parse_moment(text, noon + 2h), noon) << text;
  }
  EXPECT_EQ(settings::parse_moment("2026-03-01T12:00:00,25+00:00", {}), noon + 250ms);
  for (const char* text : {"", "soon", "2026-02-30", "2026-03-01T25:00", "9999-01-01", "@"}) {
    EXPECT_THROW(settings::parse_moment(text, noon), base::BadValue) << text;
  }
}

TEST(Allowances, GrowWithTheBytesThatMoveButNeverPastOneTimeoutOfSilence) {
  Allowance allowance(1h);
  allowance.progress(100 << 20);
  EXPECT_LE(allowance.left(), 1h);
  Allowance spent(0s);
  spent.progress(100 << 20);
  EXPECT_TRUE(spent.spent());
}

TEST(FetchMessages, NoPartOfOneIsTakenForTheWhole) {
  using service::decode;
  const std::string request =
      encode(service::Message{{"place", 7}, {}, {}, service::FetchRequest()});
  const std::string reply = encode(service::FetchReply{.entry = "entry", .errors = {"error"}});
  EXPECT_EQ(decode<service::Message>(request).process.pid, 7);
  EXPECT_THAT(decode<service::FetchReply>(reply).errors, ElementsAre("error"));
  for (std::size_t size = 0; size < request.size(); ++size) {
    EXPECT_THROW(decode<service::Message>(request.substr(0, size)), base::FormatError);
  }
  for (std::size_t size = 0; size < reply.size(); ++size) {
    EXPECT_THROW(decode<service::FetchReply>(reply.substr(0, size)), base::FormatError);
  }
}

TEST(Formats, ABackoffOfVersionOneOpens) {
  const StoredBackoff backoff = decode_backoff(read_sample("v1.rest"));
  EXPECT_EQ(backoff.until, base::Time(1'772'366'400s));
  EXPECT_EQ(backoff.cause, "it did not answer in time");
}

class Signatures : public InScratchFolder {
 protected:
  [[nodiscard]] Trust trusting(const std::string& public_keys) const {
    write("trusted", public_keys);
    return Trust({.trusted_keys = path("trusted")});
  }
  [[nodiscard]] Trust signing(const SigningKey& key) const {
    write("secret", key.secret_text());
    return Trust({.signing_key = path("secret")});
  }

  static store::MissReason reason_against(const Trust& trust, const Parcel& parcel) {
    try {
      static_cast<void>(trust.open(encode_parcel(parcel), std::nullopt));
    } catch (const Rejection& rejection) {
      return rejection.reason();
    }
    return store::MissReason::kNone;
  }

  SigningKey key_ = SigningKey::generate();
  store::Entry entry_{.key = {base::digest_of("key")}, .binary = base::Packed("binary")};
};

TEST_F(Signatures, CoverTheKindTheKeyAndEveryByteEvenUnderAGoodChecksum) {
  const Parcel good = signing(key_).pack(entry_);
  const Trust trust = trusting(key_.public_text());
  ASSERT_EQ(reason_against(trust, good), store::MissReason::kNone);
  std::vector<Parcel> forged(2, good);
  forged[0].kind = Parcel::Kind::kRecording;
  forged[1].key = base::digest_of("other");
  for (std::string Parcel::*part : {&Parcel::content, &Parcel::signature}) {
    for (std::size_t at = 0; at < (good.*part).size(); at += 5)
      (forged.emplace_back(good).*part)[at] ^= 1;
  }
  for (const Parcel& parcel : forged)
    EXPECT_EQ(reason_against(trust, parcel), store::MissReason::kAltered);
}

TEST_F(Signatures, AFetchedEntryKeepsItsFirstOne) {
  const Parcel first = signing(key_).pack(entry_);
  store::Entry fetched = store::decode_entry(store::encode_entry(unpack_entry(first)), first.key);
  const Trust middle = signing(SigningKey::generate());
  EXPECT_EQ(encode_parcel(middle.pack(fetched)), encode_parcel(first));
  fetched.binary = base::Packed("another binary");
  EXPECT_FALSE(middle.may_send(middle.pack(fetched)));
}

TEST_F(Signatures, ASupplementKeepsItsOwnAndPassesForNothingElse) {
  const Parcel first = signing(key_).pack(store::Supplement{entry_.key.digest, entry_.created});
  const Trust middle = signing(SigningKey::generate());
  EXPECT_EQ(encode_parcel(middle.pack(unpack_supplement(first))), encode_parcel(first));
  const Trust trust = trusting(key_.public_text());
  EXPECT_THROW(static_cast<void>(trust.open(encode_parcel(first), first.key)), Rejection);
  Parcel renamed = first;
  renamed.key = entry_.key.digest;
  EXPECT_THROW(unpack_supplement(renamed), Rejection);
}

TEST_F(Signatures, KeyFilesMayBeJoinedCommentedAndSavedOnWindows) {
  std::string line = key_.public_text();
  line.replace(line.size() - 1, 1, " build host\r\n");
  const Trust trust = trusting("\xEF\xBB\xBF# ours\r\n\r\n" + SigningKey::generate().public_text() +
                               key_.secret_text() + "  " + line);
  EXPECT_THAT(trust.problems(), ElementsAre(testing::Property(
                                    &base::Error::what, HasSubstr("line 4 is a secret key"))));
  EXPECT_EQ(reason_against(trust, signing(key_).pack(entry_)), store::MissReason::kNone);
}

TEST_F(Signatures, KeyFilesMayEndTheirLinesInABareCarriageReturn) {
  std::string text = "# ours\n" + SigningKey::generate().public_text() + key_.public_text();
  std::ranges::replace(text, '\n', '\r');
  const Trust trust = trusting(text);
  EXPECT_THAT(trust.problems(), testing::IsEmpty());
  EXPECT_EQ(reason_against(trust, signing(key_).pack(entry_)), store::MissReason::kNone);
}

TEST_F(Signatures, KeysAParcelABundleAndANoteOfVersionOneOpen) {
  const Trust trust = trusting(read_sample("v1.key.pub"));
  EXPECT_EQ(SigningKey::parse(read_sample("v1.key")).public_text(), read_sample("v1.key.pub"));
  const Parcel entry = trust.open(read_sample("v1.parcel"), std::nullopt);
  EXPECT_EQ(unpack_entry(entry).binary.unpack(), "binary");
  EXPECT_EQ(unpack_entry(entry).signature, entry.signature);
  EXPECT_TRUE(key::is_outdated(unpack_entry(entry).key));

  write("bundle", read_sample("v1.bundle"));
  BundleReader bundle(os::File::open(path("bundle"), os::File::Access::kRead));
  EXPECT_EQ(bundle.next(), read_sample("v1.parcel"));
  const Parcel recording = trust.open(bundle.next().value_or(""), std::nullopt);
  EXPECT_EQ(recording.kind, Parcel::Kind::kRecording);
  EXPECT_EQ(bundle.next(), std::nullopt);

  const store::Disk disk({path("cache"), true}, 0);
  write("cache/v1/imported/" + base::to_hex(recording.key), read_sample("v1.note"));
  EXPECT_EQ(pack_recording(disk, signing(key_), recording.key, recording.content).signature,
            recording.signature);
}

}  // namespace
}  // namespace clkiln::remote
