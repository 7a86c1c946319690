#include "driver/Cache.h"

#include "driver/Error.h"
#include "driver/System.h"
#include "runtime/CacheFolder.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/CachePruning.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/SHA256.h>

#include <fcntl.h>
#include <sys/stat.h>

namespace costream::driver {
namespace {

namespace fs = llvm::sys::fs;

constexpr uint64_t maxCacheBytes = uint64_t{1} << 30;

class Key {
public:
  void add(std::string_view text) {
    text_ += fmt::format("{}:", text.size());
    text_ += text;
  }

  void addVersionOf(const std::string &path) {
    fs::file_status status;
    fs::status(path, status);
    add(fmt::format("{} {} {}", path, status.getSize(),
                    status.getLastModificationTime().time_since_epoch().count()));
  }

  std::string digest() const {
    return llvm::toHex(llvm::SHA256::hash(llvm::arrayRefFromStringRef(text_)), true);
  }

private:
  std::string text_;
};

} // namespace

std::string cachedBuild(const std::vector<GeneratedFile> &files, const StreamGraph &graph,
                        const Request &request, const Toolchain &toolchain, Diagnostics &diags) {
  Key key;
  for (const GeneratedFile &file : files)
    key.add(file.contents);
  for (const std::string &word : toolchain.compiler)
    key.add(word);
  key.addVersionOf("/proc/self/exe");
  key.addVersionOf(toolchain.compiler.front());
  for (const std::string &library : toolchain.libraries)
    key.addVersionOf(library);
  auto buildNow = [&] { return build(files, graph, request, toolchain, diags); };
  std::optional<std::string> built;
  if (!request.link.empty())
    key.add(built.emplace(buildNow()));

  // `pruneCache` removes only files with this prefix, by their time of last access.
  std::string folder = runtime::openCacheFolder();
  std::string path = fmt::format("{}/llvmcache-{}", folder, key.digest());
  if (utimensat(AT_FDCWD, path.c_str(), nullptr, 0) == 0)
    return path;

  llvm::CachePruningPolicy policy;
  policy.MaxSizeBytes = maxCacheBytes;
  llvm::pruneCache(folder, policy);
  replaceFile(path, built ? *built : buildNow(), FileKind::Executable);
  return path;
}

} // namespace costream::driver
