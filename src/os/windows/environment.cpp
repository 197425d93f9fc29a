#include "os/host.hpp"

#include <atomic>
#include <cstdlib>
#include <random>

#include "base/bytes.hpp"
#include "base/once.hpp"
#include "os/drivers.hpp"
#include "os/paths.hpp"
#include "os/windows/calls.hpp"
#include "os/wine.hpp"

namespace clkiln::os {
namespace {

using NameFilter = std::function<bool(std::string_view name)>;

/// `item` is "name=value". Those that start with "=" are the working folders of the drives.
void add_variable(std::string_view item, const NameFilter& is_wanted, Environment& variables) {
  const std::size_t equals = item.find('=');
  if (equals == 0 || equals == std::string_view::npos) return;
  std::string name = base::upper(item.substr(0, equals));
  if (is_wanted(name)) variables.emplace(std::move(name), item.substr(equals + 1));
}

/// The copy that a C runtime took when it started, and that only its own functions change. Nothing
/// if it is not loaded.
std::optional<Environment> copy_in_runtime(const wchar_t* runtime, const NameFilter& is_wanted) {
  HMODULE module = GetModuleHandleW(runtime);
  if (module == nullptr) return std::nullopt;
  // The old runtime exports the table, and the new one a function that gives its address.
  const auto table = [&](const std::string& name) -> void* {
    const auto address_of = [&](const std::string& symbol) {
      return reinterpret_cast<void*>(GetProcAddress(module, symbol.c_str()));
    };
    void* address = address_of(name);
    if (void* function = address_of("__p_" + name)) {
      address = reinterpret_cast<void* (*)()>(function)();
    }
    return address == nullptr ? nullptr : *static_cast<void**>(address);
  };
  Environment variables;
  if (auto* const* item = static_cast<wchar_t**>(table("_wenviron"))) {
    for (; *item != nullptr; ++item) add_variable(narrow(*item), is_wanted, variables);
  } else if (auto* const* plain = static_cast<char**>(table("_environ"))) {
    for (; *plain != nullptr; ++plain) {
      add_variable(narrow(widen(*plain, CP_ACP)), is_wanted, variables);
    }
  } else {
    return std::nullopt;
  }
  return variables;
}

base::Path folder_in_variable(const char* variable) {
  const base::Path folder = get_variable(variable).value_or("");
  return is_absolute(folder) ? folder : base::Path();
}

}  // namespace

std::optional<std::string> get_variable(const std::string& name) {
  const std::wstring wide_name = widen(name);
  const auto ask = [&](wchar_t* text, DWORD size) {
    return GetEnvironmentVariableW(wide_name.c_str(), text, size);
  };
  if (ask(nullptr, 0) == 0) return std::nullopt;
  return narrow(filled_text(ask));
}

Environment variables_where(const NameFilter& is_wanted) {
  const std::unique_ptr<wchar_t, decltype(&FreeEnvironmentStringsW)> block(GetEnvironmentStringsW(),
                                                                           FreeEnvironmentStringsW);
  if (!block) throw std::bad_alloc();
  Environment variables;
  for (const wchar_t* item = block.get(); *item != 0; item += std::wcslen(item) + 1) {
    add_variable(narrow(item), is_wanted, variables);
  }
  return variables;
}

std::string variable_with_two_values(const NameFilter& is_wanted) {
  std::optional<Environment> of_host;
  if (const std::vector<std::string>* items = host_variables()) {
    of_host.emplace();
    for (const std::string& item : *items) add_variable(item, is_wanted, *of_host);
  }
  Environment own = variables_where(is_wanted);
  const auto is_empty = [](const auto& item) { return item.second.empty(); };
  std::erase_if(own, is_empty);  // To a runtime that is the same as unset.
  for (auto copy : {copy_in_runtime(L"ucrtbase.dll", is_wanted),
                    copy_in_runtime(L"msvcrt.dll", is_wanted), of_host}) {
    if (!copy) continue;
    std::erase_if(*copy, is_empty);
    Environment different;
    std::ranges::set_symmetric_difference(own, *copy, std::inserter(different, different.end()));
    if (!different.empty()) return different.begin()->first;
  }
  return {};
}

const std::optional<Environment>& first_environment() {
  static const std::optional<Environment> kUnknown;
  return kUnknown;
}

void set_variable(const std::string& name, const std::string& value) {
  _wputenv_s(widen(name).c_str(), widen(value).c_str());
  SetEnvironmentVariableW(widen(name).c_str(), widen(value).c_str());  // Even an empty one.
}

void unset_variable(const std::string& name) {
  _wputenv_s(widen(name).c_str(), L"");
  SetEnvironmentVariableW(widen(name).c_str(), nullptr);
}

std::string registry_values(std::string_view key) {
  HKEY opened = nullptr;
  if (RegOpenKeyExW(HKEY_LOCAL_MACHINE, widen(key).c_str(), 0, KEY_QUERY_VALUE, &opened) != 0) {
    return {};
  }
  const std::unique_ptr<std::remove_pointer_t<HKEY>, decltype(&RegCloseKey)> owned(opened,
                                                                                   RegCloseKey);
  DWORD count = 0;
  DWORD longest_name = 0;
  DWORD longest_value = 0;
  RegQueryInfoKeyW(opened, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr, &count,
                   &longest_name, &longest_value, nullptr, nullptr);
  base::Writer values;
  for (DWORD i = 0; i < count; ++i) {
    std::wstring name(longest_name + 1, L'\0');
    std::string value(longest_value, '\0');
    auto length = static_cast<DWORD>(name.size());
    DWORD size = longest_value;
    const LSTATUS status = RegEnumValueW(opened, i, name.data(), &length, nullptr, nullptr,
                                         reinterpret_cast<BYTE*>(value.data()), &size);
    if (status != 0) fail("read", key, status);
    values.text(narrow(name.substr(0, length))).text(value.substr(0, size));
  }
  return values.take();
}

CallerGuard::CallerGuard() : cancel_state_(static_cast<int>(GetLastError())) {}

CallerGuard::~CallerGuard() {
  errno = errno_;
  SetLastError(cancel_state_);
}

base::Path home_folder() {
  return folder_in_variable("USERPROFILE");
}

base::Path user_cache_folder() {
  return folder_in_variable("LOCALAPPDATA");
}

base::Path account_cache_folder() {
  return user_cache_folder();
}

base::Path user_settings_folder() {
  return folder_in_variable("APPDATA");
}

// Not ProgramData, in which any user could make the file.
base::Path system_settings_folder() {
  return folder_in_variable("ProgramFiles");
}

base::Path temporary_folder() {
  return filled_text([](wchar_t* text, DWORD size) { return GetTempPathW(size, text); });
}

base::Path memory_folder() {
  return temporary_folder();
}

std::string unique_id() {
  static std::atomic<std::uint64_t> calls = 0;
  base::Writer seed = base::made_once([] {
    std::random_device random;
    return base::Writer().number(random()).number(random()).number(random()).number(random());
  });
  seed.number(GetCurrentProcessId()).number(base::now().time_since_epoch().count()).number(++calls);
  return base::to_hex(base::digest_of(seed.bytes())).substr(0, 16);
}

}  // namespace clkiln::os
