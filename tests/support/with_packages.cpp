// with_packages FOLDER COMMAND...: runs the command as if the packages that are unpacked in FOLDER
// were installed. A driver of a later Debian needs that release's C library and dynamic linker in
// every process, clkiln's helpers too, and its headers where it was built to find them.
//
// It is linked statically, so that LD_PRELOAD and LD_DEBUG act on the command alone.

#include <sched.h>
#include <sys/mount.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <string>

namespace {

void require(bool has_worked, const std::string& what) {
  if (has_worked) return;
  std::perror(("with_packages: " + what).c_str());
  std::_Exit(125);
}

void write_file(const char* path, const std::string& text) {
  std::FILE* file = std::fopen(path, "w");
  require(file != nullptr && std::fputs(text.c_str(), file) >= 0 && std::fclose(file) == 0, path);
}

/// The user keeps their ids.
void enter_namespaces() {
  const std::string user = std::to_string(geteuid());
  const std::string group = std::to_string(getegid());
  if (unshare(CLONE_NEWNS) != 0) {
    require(unshare(CLONE_NEWUSER | CLONE_NEWNS) == 0, "cannot make namespaces");
    write_file("/proc/self/setgroups", "deny");
    write_file("/proc/self/uid_map", user + " " + user + " 1");
    write_file("/proc/self/gid_map", group + " " + group + " 1");
  }
  require(mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0,
          "cannot keep mounts private");
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 3) return 2;
  enter_namespaces();
  for (const std::string folder : {"/usr/lib", "/usr/include"}) {
    const std::string layers =
        std::string("lowerdir=").append(argv[1]).append(folder).append(":").append(folder);
    require(mount("overlay", folder.c_str(), "overlay", MS_RDONLY, layers.c_str()) == 0, layers);
  }
  execvp(argv[2], argv + 2);
  require(false, argv[2]);
}
