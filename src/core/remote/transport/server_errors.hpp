// What each server's errors mean: above all, whether they pass.
#pragma once

#include <string>
#include <string_view>

#include "core/remote/transport/failure.hpp"

namespace clkiln::remote {

/// For an error reply, without its "-".
Failure redis_failure(std::string_view reply);

/// "NoSuchBucket" and the like; empty if the body has none. The other parts of an error's text may
/// quote the request's credentials.
std::string s3_error_code(std::string_view body);

/// `s3_code` may be empty.
Failure http_failure(long status, const std::string& s3_code);

}  // namespace clkiln::remote
