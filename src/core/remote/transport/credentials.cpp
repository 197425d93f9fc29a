#include "core/remote/transport/credentials.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "core/remote/transport/failure.hpp"
#include "os/command.hpp"
#include "settings/calendar.hpp"

namespace clkiln::remote {
namespace {

constexpr std::size_t kMaxPrinted = 64 << 10;
/// A cloud's command-line tool takes a second to start, and then asks a server of its own.
constexpr int kCommandTimeouts = 10;
constexpr base::Duration kRenewAhead = std::chrono::minutes(1);
/// Or a wrong clock, or a server that accepts no credentials, would run it for each request.
constexpr base::Duration kLeastLife = std::chrono::seconds(10);

Failure misprinted(std::string_view what, const std::string& advice) {
  return {Failure::Kind::kDenied, base::concat("its credential_process printed ", what), advice};
}

/// These go into headers.
std::string one_line(std::string_view text) {
  if (text.empty() || std::ranges::any_of(text, [](unsigned char c) { return c < ' '; })) {
    throw misprinted("a credential that is empty or is not one line",
                     "have it print nothing else on its standard output");
  }
  return std::string(text);
}

std::optional<base::Time> read_aws_credentials(std::string_view printed, Address& address) {
  const auto json = nlohmann::json::parse(printed, nullptr, false);
  const auto text = [&](const char* name) {
    const auto found = json.find(name);
    return found != json.end() && found->is_string() ? found->get<std::string>() : std::string();
  };
  const auto version = json.find("Version");
  if (version == json.end() || *version != 1 || text("AccessKeyId").empty() ||
      text("SecretAccessKey").empty()) {
    throw misprinted("no JSON with Version 1, AccessKeyId and SecretAccessKey",
                     "aws configure export-credentials prints that form");
  }
  address.user = one_line(text("AccessKeyId"));
  address.password = text("SecretAccessKey");
  address.token = text("SessionToken").empty() ? "" : one_line(text("SessionToken"));
  return settings::parse_iso_time(base::upper(text("Expiration")));
}

}  // namespace

std::optional<base::Time> read_credentials(std::string_view printed, Address& address) {
  printed = base::trim(printed.substr(base::byte_order_mark_size(printed)));
  if (address.protocol == Protocol::kS3) return read_aws_credentials(printed, address);
  (address.protocol == Protocol::kRedis ? address.password : address.token) = one_line(printed);
  return std::nullopt;
}

Credentials::Current Credentials::get() {
  const std::lock_guard lock(mutex_);
  if (address_.credential_process.empty()) {
    if (!current_) current_ = std::make_shared<const Address>(address_);
  } else if (!current_ || age_.elapsed() >= life_) {
    run_command();
  }
  return current_;
}

Credentials::Current Credentials::await() {
  constexpr base::Duration kToBegin = std::chrono::milliseconds(250);
  if (address_.credential_process.empty()) return get();
  std::unique_lock lock(mutex_);  // The command runs under it, for however long it takes.
  if (!obtained_.wait_for(lock, kToBegin, [&] { return current_ != nullptr; }))
    throw Failure(Failure::Kind::kDenied, "its credential_process has given nothing");
  return current_;
}

bool Credentials::give_up(const Current& used) {
  const std::lock_guard lock(mutex_);
  if (address_.credential_process.empty()) return false;
  if (used != current_) return true;
  if (futile_ && age_.elapsed() < kLeastLife) return false;
  current_.reset();
  return true;
}

void Credentials::note_futile_renewal() {
  const std::lock_guard lock(mutex_);
  futile_ = true;
}

void Credentials::run_command() {
  const std::string advice = "run it by hand to see why";
  os::CommandOutput output;
  try {
    output = os::read_command(address_.credential_process, address_.process_variables, kMaxPrinted,
                              address_.timeout * kCommandTimeouts);
  } catch (const os::Error& error) {
    // The command is not quoted: a secret may have been written in its place.
    throw Failure(Failure::Kind::kDenied,
                  "its credential_process cannot be started: " + error.code().message(),
                  "name a program on the PATH, or give its whole path");
  }
  if (output.text.size() > kMaxPrinted) throw misprinted("more than 64 KiB", advice);
  if (!output.exit) {
    throw Failure(Failure::Kind::kTimeout, "its credential_process did not end in time", advice);
  }
  if (!output.exit->succeeded()) {
    throw Failure(Failure::Kind::kBroken, "its credential_process " + output.exit->in_words(),
                  advice);
  }
  Address address = address_;
  const std::optional<base::Time> end = read_credentials(output.text, address);
  current_ = std::make_shared<const Address>(std::move(address));
  age_ = {};
  life_ = end ? std::max(*end - base::now() - kRenewAhead, kLeastLife) : base::Duration::max();
  futile_ = false;
  obtained_.notify_all();
}

}  // namespace clkiln::remote
