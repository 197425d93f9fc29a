#include "os/windows/calls.hpp"

#include <sddl.h>

#include <algorithm>
#include <vector>

#include "base/once.hpp"
#include "os/host.hpp"

namespace clkiln::os {
namespace {

/// Both kinds that are asked for start with a SID.
template <class Answer>
std::vector<Answer> ask_token(TOKEN_INFORMATION_CLASS what) {
  HANDLE opened = nullptr;
  if (OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &opened) == 0)
    fail("identify", "the user");
  const Handle token(opened);
  std::vector<Answer> answer(2 + SECURITY_MAX_SID_SIZE / sizeof(Answer));
  auto size = static_cast<DWORD>(answer.size() * sizeof(Answer));
  if (GetTokenInformation(opened, what, answer.data(), size, &size) == 0)
    fail("identify", "the user");
  return answer;
}

PSID own_sid() {
  return base::made_once([] { return ask_token<TOKEN_USER>(TokenUser); })[0].User.Sid;
}

bool is_any_of(PSID sid, std::initializer_list<WELL_KNOWN_SID_TYPE> kinds) {
  return std::ranges::any_of(kinds, [&](auto kind) { return IsWellKnownSid(sid, kind) != 0; });
}

bool is_trusted_sid(PSID sid) {
  return sid != nullptr && (EqualSid(sid, own_sid()) != 0 ||
                            is_any_of(sid, {WinLocalSystemSid, WinBuiltinAdministratorsSid}));
}

void judge_entry(ACCESS_ALLOWED_ACE& entry, FileInfo& info) {
  constexpr ACCESS_MASK kChanges = FILE_WRITE_DATA | FILE_APPEND_DATA | FILE_DELETE_CHILD | DELETE |
                                   WRITE_DAC | WRITE_OWNER | GENERIC_WRITE | GENERIC_ALL;
  constexpr ACCESS_MASK kReads = FILE_READ_DATA | GENERIC_READ | GENERIC_ALL;
  const BYTE type = entry.Header.AceType;
  if ((entry.Header.AceFlags & INHERIT_ONLY_ACE) != 0 || type == ACCESS_DENIED_ACE_TYPE) return;
  const bool changes = (entry.Mask & kChanges) != 0;
  if (type != ACCESS_ALLOWED_ACE_TYPE) {  // It has a condition, or its SID lies elsewhere.
    info.trusted = info.trusted && !changes;
    return;
  }
  PSID sid = &entry.SidStart;
  if (is_trusted_sid(sid) || is_any_of(sid, {WinCreatorOwnerSid, WinCreatorOwnerRightsSid})) return;
  info.trusted = info.trusted && !changes;
  if (!is_any_of(sid, {WinWorldSid, WinAuthenticatedUserSid, WinBuiltinUsersSid})) return;
  info.anyone_writes = info.anyone_writes || changes;
  info.anyone_reads = info.anyone_reads || (entry.Mask & kReads) != 0;
}

SECURITY_ATTRIBUTES own_attributes(const wchar_t* further_entries) {
  // Nothing is taken from the folder. All rights go to the user, the system and the administrators,
  // also in what is made inside.
  const std::wstring text = L"D:P(A;OICI;FA;;;" + widen(user_id()) +
                            L")(A;OICI;FA;;;SY)(A;OICI;FA;;;BA)" + further_entries;
  SECURITY_ATTRIBUTES attributes{sizeof attributes, nullptr, FALSE};
  if (ConvertStringSecurityDescriptorToSecurityDescriptorW(
          text.c_str(), SDDL_REVISION_1, &attributes.lpSecurityDescriptor, nullptr) == 0) {
    fail("describe", "a file's rights");
  }
  return attributes;
}

}  // namespace

void judge_access(PSECURITY_DESCRIPTOR descriptor, FileInfo& info) {
  PSID owner = nullptr;
  PACL list = nullptr;
  BOOL present = FALSE;
  BOOL defaulted = FALSE;
  GetSecurityDescriptorOwner(descriptor, &owner, &defaulted);
  GetSecurityDescriptorDacl(descriptor, &present, &list, &defaulted);
  const bool is_open_to_all = present == FALSE || list == nullptr;
  info.anyone_reads = info.anyone_writes = is_open_to_all;
  info.trusted = !is_open_to_all && is_trusted_sid(owner);
  void* entry = nullptr;
  for (DWORD i = 0; !is_open_to_all && i < list->AceCount && GetAce(list, i, &entry) != 0; ++i) {
    judge_entry(*static_cast<ACCESS_ALLOWED_ACE*>(entry), info);
  }
}

void judge_access_to(HANDLE file, FileInfo& info) {
  DWORD size = 512;
  for (std::vector<char> descriptor; size > descriptor.size();) {
    descriptor.resize(size);
    if (GetKernelObjectSecurity(file, OWNER_SECURITY_INFORMATION | DACL_SECURITY_INFORMATION,
                                descriptor.data(), size, &size) != 0) {
      return judge_access(descriptor.data(), info);
    }
  }
}

SECURITY_ATTRIBUTES* attributes_for(Readers readers) {
  if (readers == Readers::kUsual) return nullptr;
  // The users may read, and list a folder.
  if (readers == Readers::kAll)
    return &base::made_once([] { return own_attributes(L"(A;OICI;FRFX;;;BU)"); });
  return &base::made_once([] { return own_attributes(L""); });
}

std::string user_id() {
  wchar_t* text = nullptr;
  if (ConvertSidToStringSidW(own_sid(), &text) == 0) fail("identify", "the user");
  const std::unique_ptr<wchar_t, decltype(&LocalFree)> owned(text, LocalFree);
  return narrow(text);
}

// As the Khronos loader decides it.
bool is_elevated() {
  const auto label = ask_token<TOKEN_MANDATORY_LABEL>(TokenIntegrityLevel);
  PSID level = label[0].Label.Sid;
  return *GetSidSubAuthority(level, *GetSidSubAuthorityCount(level) - 1) >
         SECURITY_MANDATORY_MEDIUM_RID;
}

// No program gains rights by being started.
bool is_set_uid() {
  return false;
}

bool changes_user(const Path& /*program*/) {
  return false;
}

}  // namespace clkiln::os
