// The helper is not ported. What the service's client would start it and speak to it with is
// refused, though nothing gets this far: service::find_helper finds none.
#include "os/module.hpp"
#include "os/process.hpp"
#include "os/socket.hpp"

namespace clkiln::os {
namespace {

[[noreturn]] void refuse_helper() {
  throw Error("cannot use the helper", std::make_error_code(std::errc::function_not_supported));
}

}  // namespace

void start_detached(const Launch& /*launch*/) {
  refuse_helper();
}

// These two serve launch code, which is not kept without the helper.
std::string placeholder_library(std::string_view /*symbol*/) {
  refuse_helper();
}

bool is_whole_library(const Path& /*path*/) {
  refuse_helper();
}

// No Socket is ever open.
Socket& Socket::operator=(Socket&& /*other*/) noexcept {
  return *this;
}

Socket::~Socket() {}

void Socket::hang_up() const noexcept {}

Socket Socket::listen(std::string_view /*name*/) {
  refuse_helper();
}

Socket Socket::connect(std::string_view /*name*/) {
  refuse_helper();
}

std::string inherited_conditions() {
  refuse_helper();
}

std::string marks_of_job_cores() {
  refuse_helper();
}

bool Socket::peer_is_this_user() const {
  refuse_helper();
}

std::size_t Socket::send(std::string_view /*bytes*/, base::Duration /*patience*/) const {
  refuse_helper();
}

std::size_t Socket::receive(std::string& /*bytes*/, std::size_t /*most*/,
                            base::Duration /*patience*/) const {
  refuse_helper();
}

bool Socket::other_end_gone(base::Duration /*patience*/) const {
  refuse_helper();
}

}  // namespace clkiln::os
