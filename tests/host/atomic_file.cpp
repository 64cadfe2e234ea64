#include "drrec/io/atomic_file.hpp"

#include <sys/resource.h>

#include <atomic>
#include <csignal>
#include <thread>

#include "support/catch.hpp"
#include "support/files.hpp"

namespace drrec::test::atomic {

namespace fs = std::filesystem;

inline void replace(const fs::path& path, const std::string& bytes) {
  AtomicFile file(path);
  file.write(bytes);
  file.commit();
}

inline Size files_in(const TemporaryFolder& folder) {
  return std::distance(fs::directory_iterator(folder.path()), fs::directory_iterator());
}

TEST_CASE("A write that runs out of space leaves the old file intact, and no temporary file", "[io]") {
  TemporaryFolder folder;
  const std::string path = folder.write("model", "old");
  const std::size_t size = GENERATE(200, 200'000);  // It fails on the last flush, or before.
  rlimit before{};
  getrlimit(RLIMIT_FSIZE, &before);
  const rlimit small{100, before.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  std::string message;
  try {
    replace(path, std::string(size, 'x'));
  } catch (const Error& error) {
    message = error.what();
  }
  setrlimit(RLIMIT_FSIZE, &before);
  std::signal(SIGXFSZ, handler);
  REQUIRE_THAT(message, says("make room"));
  REQUIRE(folder.read("model") == "old");
  REQUIRE(files_in(folder) == 1);
}

TEST_CASE("A replaced file keeps its links and its mode, and a killed writer's file is taken over", "[io]") {
  TemporaryFolder folder;
  const std::string path = folder.write("model", "old");
  folder.write(".model.partial", "left by a killed writer");
  fs::permissions(path, fs::perms::owner_read | fs::perms::owner_write);
  fs::create_symlink("model", folder.path() / "latest");
  replace(folder.path() / "latest", "new");
  REQUIRE(folder.read("model") == "new");
  REQUIRE(fs::is_symlink(folder.path() / "latest"));
  REQUIRE(fs::status(path).permissions() == (fs::perms::owner_read | fs::perms::owner_write));
  REQUIRE(files_in(folder) == 2);
}

TEST_CASE("A link to a file that is not there yet stays a link, and a cycle of links is refused", "[io]") {
  const TemporaryFolder folder;
  fs::create_symlink("next", folder.path() / "latest");
  fs::create_symlink("model", folder.path() / "next");
  replace(folder.path() / "latest", "new");
  CHECK(folder.read("model") == "new");
  CHECK(fs::is_symlink(folder.path() / "latest"));
  fs::create_symlink("ring", folder.path() / "ring");
  REQUIRE_THROWS_WITH(require_writable(folder.path() / "ring"), says("ring: cannot write it"));
}

TEST_CASE("A folder, a pipe and a missing folder are refused as targets", "[io]") {
  const TemporaryFolder folder;
  REQUIRE(mkfifo((folder.path() / "pipe").c_str(), 0600) == 0);
  REQUIRE_THROWS_WITH(require_writable(folder.path()), says("not a plain file"));
  REQUIRE_THROWS_WITH(require_writable(folder.path() / "pipe"), says("not a plain file"));
  REQUIRE_THROWS_WITH(require_writable(folder.path() / "no" / "model"), says("No such file"));
  require_writable(folder.path() / "model");
  REQUIRE(files_in(folder) == 1);
}

TEST_CASE("Two writers of one path never mix their bytes", "[io]") {
  const TemporaryFolder folder;
  std::atomic<int> mixed = 0;
  const auto writer = [&](char letter, std::size_t size) {
    for (int round = 0; round < 20; ++round) {
      replace(folder.path() / "model", std::string(size, letter));
      const std::string now = folder.read("model");
      if (now != std::string(50'000, 'a') && now != std::string(30'000, 'b')) ++mixed;
    }
  };
  std::thread other(writer, 'a', 50'000);
  writer('b', 30'000);
  other.join();
  REQUIRE(mixed == 0);
}

}  // namespace drrec::test::atomic
