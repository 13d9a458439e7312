// The `bin/opscope` of the tarball and the wheel. It is linked statically, and starts the program with the loader and
// the C library that come with it, so that the machine's own may be of any age.
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

int main(int count, char** arguments) {
  constexpr int kExitFailed = 2;
  char* const self = realpath("/proc/self/exe", nullptr);
  if (self == nullptr) {
    std::perror("opscope: /proc/self/exe");
    return kExitFailed;
  }
  std::string root = self;
  std::free(self);
  root.erase(root.rfind('/', root.rfind('/') - 1));
  // The loader bears the program's name, which is what `ps` and `top` show.
  std::string loader = root + "/libexec/opscope", libraries = root + "/lib/opscope", program = libraries + "/program",
              path_option = "--library-path";
  setenv("GCONV_PATH", (libraries + "/gconv").c_str(), 1);
  std::vector<char*> line = {loader.data(), path_option.data(), libraries.data(), program.data()};
  line.insert(line.end(), arguments + 1, arguments + count + 1);
  execv(loader.c_str(), line.data());
  std::perror(("opscope: " + loader).c_str());
  return kExitFailed;
}
