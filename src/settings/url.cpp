#include "settings/url.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include "base/text.hpp"

namespace clkiln::settings {
namespace {

constexpr std::size_t kNowhere = std::string_view::npos;
constexpr std::string_view kSchemeEnd = "://";
constexpr std::string_view kUrlSeparators = " \t,;";

/// Every other option is taken for a secret, since a mistyped name may hold one.
constexpr std::array<std::string_view, 8> kPublicOptions = {
    "read-only", "timeout", "expiry", "db", "ca", "cert", "endpoint", "region"};

bool is_letter_or_digit(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9');
}

/// Empty if the text does not start with "scheme://".
std::string_view scheme_of(std::string_view text) {
  const auto end =
      std::ranges::find_if_not(text, [](char c) { return is_letter_or_digit(c) || c == '+'; });
  const std::size_t size = end - text.begin();
  return text.substr(size).starts_with(kSchemeEnd) ? text.substr(0, size) : std::string_view();
}

/// Removes and returns what stands before the first `mark`, and removes the mark.
std::string_view take_until(std::string_view& text, char mark) {
  const std::string_view taken = text.substr(0, text.find(mark));
  text.remove_prefix(std::min(text.size(), taken.size() + 1));
  return taken;
}

/// A "%" that two hex digits do not follow stands for itself.
std::string percent_decode(std::string_view text) {
  std::string plain;
  for (; !text.empty(); text.remove_prefix(1)) {
    unsigned char byte = 0;
    const bool escaped = text.size() >= 3 && text[0] == '%' &&
                         std::from_chars(&text[1], &text[2] + 1, byte, 16).ptr == &text[2] + 1;
    plain += escaped ? static_cast<char>(byte) : text[0];
    if (escaped) text.remove_prefix(2);
  }
  if (std::ranges::any_of(plain, [](unsigned char c) { return c < ' '; })) {
    throw base::BadValue("it holds a control character", "remove that");
  }
  return plain;
}

std::string option_name(std::string_view text) {
  std::string name = base::lower(base::trim(text));
  std::ranges::replace(name, '_', '-');
  return name == "readonly" ? "read-only" : name;
}

/// Views of a URL's text.
struct UrlPieces {
  std::string_view scheme, credentials, authority, path, query;
};

UrlPieces cut_url(std::string_view text) {
  UrlPieces pieces{scheme_of(text)};
  if (pieces.scheme.empty()) {
    throw base::BadValue("it is not a URL", "write redis://HOST or file:///FOLDER");
  }
  text.remove_prefix(pieces.scheme.size() + kSchemeEnd.size());
  if (const std::size_t at = text.rfind('@'); at != kNowhere && !text.starts_with('/')) {
    pieces.credentials = text.substr(0, at);
    text.remove_prefix(at + 1);
  }
  if (pieces.credentials.find_first_of("/?") != kNowhere) {
    throw base::BadValue("it is not clear where its password ends",
                         "in a password write %2F for / and %3F for ?, "
                         "and after the host write %40 for @");
  }
  const std::string_view location = take_until(text, '?');
  pieces.authority = location.substr(0, location.find('/'));
  pieces.path = location.substr(pieces.authority.size());
  pieces.query = text;
  if (base::contains(location, "|") || base::contains(location, "&")) {
    throw base::BadValue("options follow a question mark, as in ?read-only&timeout=2s");
  }
  return pieces;
}

void parse_authority(std::string_view authority, Url& url) {
  constexpr int kLastPort = 65535;
  const std::size_t bracket = authority.starts_with('[') ? authority.find(']') : 0;
  const std::size_t colon = authority.find(':', bracket);
  url.host = base::lower(authority.substr(0, colon));
  if (bracket == kNowhere || !is_plain_host(url.host)) {
    throw base::BadValue("its host is not a name or an address", "a path takes three slashes");
  }
  if (colon == kNowhere) return;
  url.port = base::as_number<int>(authority.substr(colon + 1)).value_or(0);
  if (url.port < 1 || url.port > kLastPort) {
    throw base::BadValue("its port is not a number from 1 to 65535");
  }
}

std::string hide_in_query(std::string_view query) {
  std::vector<std::string> options;
  for (const std::string_view option : base::split(query, "&")) {
    std::string_view value = option;
    const std::string_view name = take_until(value, '=');
    // As from a variable that is not set. Hiding it would leave a task with a URL that is bad.
    const bool is_empty_secret = option.ends_with('=') && value.empty() &&
                                 (option_name(name) == "token" || option_name(name) == "password");
    if (is_empty_secret || std::ranges::count(kPublicOptions, option_name(name)) > 0) {
      options.emplace_back(option);
    } else {
      options.push_back(value.empty() ? base::concat(kHiddenSecret)
                                      : base::concat(name, "=", kHiddenSecret));
    }
  }
  return options.empty() ? "" : "?" + base::join(options, "&");
}

std::string hide_in_url(std::string_view text) {
  if (base::error_from<base::BadValue>([&] { parse_url(text); }))
    return base::concat(scheme_of(text), scheme_of(text).empty() ? "" : kSchemeEnd, kHiddenSecret);
  const UrlPieces pieces = cut_url(text);
  // The user's name is hidden too: some servers take a token in its place.
  const std::string credentials =
      pieces.credentials.empty() ? "" : base::concat(kHiddenSecret, "@");
  // This may be the rest of a credential_process, which a URL among its words has cut in two.
  if (base::lower(pieces.scheme).starts_with("http") && base::contains(pieces.path, " ")) {
    return base::concat(pieces.scheme, kSchemeEnd, credentials, pieces.authority,
                        pieces.path.substr(0, pieces.path.find(' ') + 1), kHiddenSecret);
  }
  return base::concat(pieces.scheme, kSchemeEnd, credentials, pieces.authority, pieces.path,
                      hide_in_query(pieces.query));
}

}  // namespace

std::vector<std::string_view> split_urls(std::string_view list) {
  std::vector<std::string_view> urls;
  for (std::string_view line : base::split(list, "\r\n")) {
    std::size_t next = 0;
    while (!line.empty()) {
      const std::size_t gap = line.find_first_of(kUrlSeparators, next);
      next = std::min(line.find_first_not_of(kUrlSeparators, gap), line.size());
      if (next < line.size() && scheme_of(line.substr(next)).empty()) continue;
      if (gap > 0) urls.push_back(line.substr(0, gap));
      line.remove_prefix(std::exchange(next, 0));
    }
  }
  return urls;
}

Url parse_url(std::string_view text) {
  UrlPieces pieces = cut_url(text);
  Url url;
  url.scheme = base::lower(pieces.scheme);
  url.user = percent_decode(take_until(pieces.credentials, ':'));
  url.password = percent_decode(pieces.credentials);
  parse_authority(pieces.authority, url);
  url.path = percent_decode(pieces.path);
  if (url.scheme.starts_with("http")) url.path = pieces.path;
  for (std::string_view option : base::split(pieces.query, "&")) {
    const bool has_value = base::contains(option, "=");
    std::string name = option_name(take_until(option, '='));
    url.options.emplace_back(std::move(name), has_value ? percent_decode(option) : "true");
  }
  return url;
}

std::string hide_credentials(std::string_view list) {
  std::vector<std::string> urls;
  for (const std::string_view url : split_urls(list)) urls.push_back(hide_in_url(url));
  return base::join(urls, " ");
}

bool has_credentials(std::string_view list) {
  return std::ranges::any_of(split_urls(list), [](std::string_view url) {
    const std::string text = base::lower(url);
    const bool has_user =
        !text.starts_with("file:") && text.find('@', text.find(kSchemeEnd)) != kNowhere;
    return has_user || base::contains(text, "token=") || base::contains(text, "password=");
  });
}

bool is_plain_host(std::string_view host) {
  return std::ranges::all_of(host, [](char c) {
    return is_letter_or_digit(c) || base::contains("-._[]:", {&c, 1});
  });
}

std::string percent_encode(std::string_view text) {
  constexpr std::string_view kDigits = "0123456789ABCDEF";
  std::string encoded;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (is_letter_or_digit(c) || base::contains("-._~/", {&c, 1})) {
      encoded += c;
    } else {
      encoded += {'%', kDigits[byte >> 4U], kDigits[byte & 15U]};
    }
  }
  return encoded;
}

}  // namespace clkiln::settings
