// AWS Signature Version 4. libcurl has its own, but before 7.86 that leaves out the port and the
// headers that S3 wants signed.
#pragma once

#include "core/remote/transport/http_client.hpp"

namespace clkiln::remote {

/// Adds the headers that sign it with the address's credentials. Its URL has no query.
void sign_for_s3(HttpRequest& request, const Address& address, base::Time now);

}  // namespace clkiln::remote
