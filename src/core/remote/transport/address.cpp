#include "core/remote/transport/address.hpp"

#include <algorithm>
#include <charconv>
#include <initializer_list>
#include <optional>
#include <utility>

#include "base/path.hpp"
#include "base/text.hpp"
#include "settings/url.hpp"
#include "settings/values.hpp"

namespace clkiln::remote {
namespace {

using base::concat;

/// Hands out a URL's options, and at the end objects to any that nobody asked for.
class Options {
 public:
  explicit Options(const settings::Url& url) : left_(url.options) {}

  std::optional<std::string> take(std::string_view name) {
    known_.emplace_back(name);
    std::optional<std::string> value;
    for (const auto& option : left_) {
      if (option.first == name) value = option.second;
    }
    std::erase_if(left_, [&](const auto& option) { return option.first == name; });
    return value;
  }

  void finish() const {
    if (left_.empty()) return;
    // The unknown name is not quoted: it may be the tail of a token with "&" in it.
    const std::string_view meant = base::closest(left_.front().first, known_);
    const std::vector<std::string> known(known_.begin(), known_.end());
    throw base::BadValue("it has an unknown option", meant.empty()
                                                         ? "it takes " + base::join(known, ", ")
                                                         : concat("did you mean ", meant, "?"));
  }

 private:
  std::vector<std::pair<std::string, std::string>> left_;
  std::vector<std::string_view> known_;
};

void require(bool condition, const char* cause, const char* advice = "") {
  if (!condition) throw base::BadValue(cause, advice);
}

std::string first_variable(const os::Environment& environment,
                           std::initializer_list<const char*> names, std::string fallback = {}) {
  for (const char* name : names) {
    const auto found = environment.find(name);
    const std::string_view value = found == environment.end() ? "" : base::trim(found->second);
    if (!value.empty()) return std::string(value);
  }
  return fallback;
}

std::string without_final_slashes(std::string text) {
  text.erase(text.find_last_not_of('/') + 1);
  return text;
}

std::string web_location(const settings::Url& url) {
  require(!url.host.empty(), "it names no host");
  require(!base::contains(url.path, " ") && !base::contains(url.path, "#"),
          "in its path, write %20 for a space and %23 for #");
  const std::string port = url.port == 0 ? "" : ":" + std::to_string(url.port);
  return concat(url.scheme, "://", url.host, port, without_final_slashes(url.path));
}

std::string local_path(const settings::Url& url) {
  require((url.host.empty() || url.host == "localhost") && url.path.starts_with('/'),
          "its path must be absolute, after three slashes");
  return url.path.size() > 1 ? without_final_slashes(url.path) : url.path;
}

void describe_redis(Address& address, const settings::Url& url, Options& options) {
  constexpr int kDefaultPort = 6379;
  address.protocol = Protocol::kRedis;
  std::string database;
  address.tls = url.scheme == "rediss";
  if (url.scheme != "redis+unix") {
    require(!url.host.empty(), "it names no host", "for a socket write redis+unix:///PATH");
    address.location =
        url.host.starts_with('[') ? url.host.substr(1, url.host.size() - 2) : url.host;
    address.port = url.port == 0 ? kDefaultPort : url.port;
    database = without_final_slashes(url.path).erase(0, 1);
  } else {
    address.location = local_path(url);
  }
  database = options.take("db").value_or(database.empty() ? "0" : database);
  const char* end = database.data() + database.size();
  const auto parsed = std::from_chars(database.data(), end, address.database);
  require(parsed.ec == std::errc() && parsed.ptr == end, "its database is not a number");

  // As for redis-cli, a name with no colon after it is the password.
  const bool has_user = !url.password.empty() || !address.credential_process.empty();
  address.user = has_user ? url.user : "";
  address.password = options.take("password").value_or(has_user ? url.password : url.user);
  if (const auto expiry = options.take("expiry"))
    address.expiry = settings::parse_duration(*expiry);
}

void describe_http(Address& address, const settings::Url& url, Options& options) {
  address.protocol = Protocol::kHttp;
  address.location = web_location(url);
  address.user = url.user;
  address.password = url.password;
  address.token = options.take("token").value_or("");
  require(address.token.empty() || (url.user.empty() && url.password.empty()),
          "it has both a password and a token", "keep one");
}

/// Buckets are named in the path on a custom endpoint, and in the host on AWS, whose certificate
/// covers no name with a dot in it.
std::string bucket_location(const std::string& bucket, const std::string& region,
                            const std::string& endpoint) {
  if (!endpoint.empty()) {
    require(endpoint.starts_with("http://") || endpoint.starts_with("https://"),
            "its endpoint must start with https:// or http://");
    return concat(web_location(settings::parse_url(endpoint)), "/", bucket);
  }
  const std::string host =
      concat("s3.", region, ".amazonaws.com", region.starts_with("cn-") ? ".cn" : "");
  return base::contains(bucket, ".") ? concat("https://", host, "/", bucket)
                                     : concat("https://", bucket, ".", host);
}

void describe_s3(Address& address, const settings::Url& url, Options& options,
                 const os::Environment& environment) {
  address.protocol = Protocol::kS3;
  require(!url.host.empty() && url.port == 0, "write s3://BUCKET/PREFIX?endpoint=URL");
  require(url.user.empty() && url.password.empty(),
          "S3's credentials go in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY");
  address.region = options.take("region").value_or(
      first_variable(environment, {"AWS_REGION", "AWS_DEFAULT_REGION"}, "us-east-1"));
  require(!address.region.empty() && settings::percent_encode(address.region) == address.region &&
              !base::contains(address.region, "/"),
          "its region is not a name like eu-west-1");
  const std::string endpoint =
      options.take("endpoint")
          .value_or(first_variable(environment, {"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"}));
  address.location = bucket_location(url.host, address.region, endpoint) +
                     settings::percent_encode(without_final_slashes(url.path));

  address.certificates.authorities = first_variable(environment, {"AWS_CA_BUNDLE"});
  if (!address.credential_process.empty()) return;
  address.user = first_variable(environment, {"AWS_ACCESS_KEY_ID"});
  address.password = first_variable(environment, {"AWS_SECRET_ACCESS_KEY"});
  address.token = first_variable(environment, {"AWS_SESSION_TOKEN"});
  require(address.user.empty() == address.password.empty(),
          "set both AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or neither");
  require((address.user + address.token).find_first_of("\r\n") == std::string::npos,
          "AWS_ACCESS_KEY_ID and AWS_SESSION_TOKEN must each be one line");
}

void describe_certificates(Certificates& certificates, Options& options,
                           const os::Environment& environment) {
  const auto take_path = [&](const char* name, const std::string& fallback) {
    const std::optional<std::string> path = options.take(name);
    // A helper has another working folder, so it would fail where doctor succeeds.
    if (path && *path != settings::kHiddenSecret && !base::Path(*path).is_absolute()) {
      throw base::BadValue(concat("its ", name, " must be an absolute path"));
    }
    return path.value_or(fallback);
  };
  if (certificates.authorities.empty()) {
    certificates.authorities = first_variable(environment, {"CURL_CA_BUNDLE", "SSL_CERT_FILE"});
  }
  certificates = {take_path("ca", certificates.authorities), take_path("cert", ""),
                  take_path("key", "")};
  require(certificates.own_key.empty() || !certificates.own.empty(), "it has a key and no cert");
}

/// Words end at spaces, except between quotes. Nothing is expanded.
std::vector<std::string> split_command(std::string_view text) {
  std::vector<std::string> words;
  bool in_word = false;
  char quote = 0;
  for (const char c : text) {
    if (c == ' ' && quote == 0) {
      in_word = false;
      continue;
    }
    if (!std::exchange(in_word, true)) words.emplace_back();
    if (quote == 0 && (c == '"' || c == '\'')) {
      quote = c;
    } else if (c == quote) {
      quote = 0;
    } else {
      words.back() += c;
    }
  }
  require(quote == 0, "its credential_process has a quote that is not closed");
  require(!words.empty(), "its credential_process is empty");
  const base::Path program(words.front());
  require(program.is_absolute() || !program.has_parent_path(),
          "its credential_process has a relative path",
          "name a program on the PATH, or give its whole path");
  return words;
}

}  // namespace

std::string Address::location_id() const {
  if (protocol != Protocol::kRedis) return location;
  return concat("redis ", location, " ", std::to_string(port), " ", std::to_string(database));
}

bool Address::lacks_secrets() const {
  const std::string command = base::join(credential_process, " ");
  return std::ranges::count(std::initializer_list<std::string_view>{user, password, token, command,
                                                                    certificates.own_key},
                            settings::kHiddenSecret) > 0;
}

Address parse_address(std::string_view url_text, const os::Environment& environment) {
  const settings::Url url = settings::parse_url(url_text);
  Options options(url);
  Address address;
  address.name = settings::hide_credentials(url_text);
  if (const auto command =
          url.scheme == "file" ? std::nullopt : options.take("credential-process")) {
    address.credential_process = split_command(*command);
    address.process_variables = environment;
  }
  if (url.scheme == "redis" || url.scheme == "rediss" || url.scheme == "redis+unix") {
    describe_redis(address, url, options);
  } else if (url.scheme == "http" || url.scheme == "https") {
    describe_http(address, url, options);
  } else if (url.scheme == "s3") {
    describe_s3(address, url, options, environment);
  } else {
    require(url.scheme == "file",
            "its scheme is not redis, rediss, redis+unix, http, https, s3 or file");
    address.location = local_path(url);
  }

  require(address.credential_process.empty() || (address.password + address.token).empty(),
          "it has both credentials and a credential_process", "keep one");
  if (address.tls || address.is_web()) {
    describe_certificates(address.certificates, options, environment);
  }
  address.read_only = settings::parse_switch(options.take("read-only").value_or("false"));
  if (const auto timeout = options.take("timeout"))
    address.timeout = settings::parse_duration(*timeout);
  require(
      address.timeout >= std::chrono::milliseconds(1) && address.timeout <= std::chrono::hours(1),
      "its timeout is not from 1ms to 1h");
  options.finish();
  return address;
}

Addresses parse_addresses(std::string_view setting, const os::Environment& environment) {
  Addresses addresses;
  for (const std::string_view url : settings::split_urls(setting)) {
    try {
      addresses.usable.push_back(parse_address(url, environment));
    } catch (const base::BadValue& error) {
      addresses.problems.push_back(
          error.about(concat("remote: ", settings::hide_credentials(url), " is not used: ")));
    }
  }
  return addresses;
}

}  // namespace clkiln::remote
