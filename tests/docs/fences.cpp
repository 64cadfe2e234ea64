#include <algorithm>
#include <cctype>
#include <filesystem>
#include <fstream>
#include <istream>
#include <string>
#include <vector>

#include "support/catch.hpp"

namespace drrec::test::manual {
namespace {

namespace fs = std::filesystem;
using Lines = std::vector<std::string>;

/// Without indentation.
Lines lines_of(std::istream&& in) {
  Lines lines;
  for (std::string line; std::getline(in, line);)
    lines.push_back(line.erase(0, line.find_first_not_of(" \t")));
  return lines;
}

/// A heading as a link names it.
std::string anchor_of(const std::string& heading) {
  std::string anchor;
  for (const unsigned char c : heading.substr(std::min(heading.find_first_not_of("# "), heading.size()))) {
    if (c == ' ') anchor += '-';
    if (std::isalnum(c) != 0 || c == '-' || c == '_') anchor += static_cast<char>(std::tolower(c));
  }
  return anchor;
}

struct Page {
  explicit Page(const Lines& lines) {
    std::string fence;
    for (const std::string& line : lines) {
      if (line.starts_with("```")) {
        fence = fence.empty() ? line : "";
        if (fence == "```cpp") examples.emplace_back();
      } else if (fence == "```cpp") {
        examples.back().push_back(line);
      } else if (fence.empty()) {
        if (line.starts_with('#')) anchors.push_back(anchor_of(line));
        add_links(line);
      }
    }
  }

  void add_links(const std::string& line) {
    bool in_code = false;
    for (std::size_t at = 0; at < line.size(); ++at) {
      if (line[at] == '`') in_code = !in_code;
      if (in_code || line.compare(at, 2, "](") != 0) continue;
      const std::string target = line.substr(at + 2, line.find_first_of(" )", at) - at - 2);
      if (target.find(':') == std::string::npos) links.push_back(target);
    }
  }

  std::vector<Lines> examples;
  Lines anchors;
  Lines links;  ///< The relative ones.
};

Page page_at(const fs::path& path) {
  return Page(lines_of(std::ifstream(path)));
}

std::vector<fs::path> page_paths() {
  const fs::path root = DRREC_SOURCE_DIR;
  std::vector<fs::path> paths{root / "README.md", root / "CHANGELOG.md"};
  for (const auto& entry : fs::directory_iterator(root / "docs")) {
    if (entry.path().extension() == ".md") paths.push_back(entry.path());
  }
  return paths;
}

std::vector<Lines> compiled_sources() {
  std::vector<Lines> sources;
  for (const char* folder : {"tests", "examples"}) {
    for (const auto& entry : fs::recursive_directory_iterator(fs::path(DRREC_SOURCE_DIR) / folder)) {
      const fs::path kind = entry.path().extension();
      if (kind == ".cpp" || kind == ".hpp" || kind == ".cu")
        sources.push_back(lines_of(std::ifstream(entry.path())));
    }
  }
  return sources;
}

bool occurs(const Lines& example, const std::vector<Lines>& sources) {
  return std::ranges::any_of(sources, [&](const Lines& source) {
    return std::search(source.begin(), source.end(), example.begin(), example.end()) != source.end();
  });
}

bool resolves(const fs::path& page, const std::string& link) {
  const std::size_t hash = link.find('#');
  const fs::path target = hash == 0 ? page : page.parent_path() / link.substr(0, hash);
  if (!fs::exists(target)) return false;
  if (hash == std::string::npos || target.extension() != ".md") return true;
  return std::ranges::count(page_at(target).anchors, link.substr(hash + 1)) > 0;
}

}  // namespace

TEST_CASE("Each C++ example of the manual is a run of lines of a test or an example", "[docs]") {
  const std::vector<Lines> sources = compiled_sources();
  for (const fs::path& path : page_paths()) {
    for (const Lines& example : page_at(path).examples) {
      if (!occurs(example, sources))
        FAIL_CHECK(path << " has an example that is not compiled: " << example.at(0));
    }
  }
}

TEST_CASE("Each relative link of the manual leads to a file and a heading", "[docs]") {
  for (const fs::path& path : page_paths()) {
    for (const std::string& link : page_at(path).links) {
      if (!resolves(path, link)) FAIL_CHECK(path << " links to " << link);
    }
  }
}

TEST_CASE("The checks of the manual see a changed example and a broken link", "[docs]") {
  const Page page({"## What `fit` does", "See [a](a.md#b), [b](https://c.org) and `f[0](x)`.", "```sh",
                   "# [c](c)", "```", "```cpp", "x();", "y();", "```"});
  REQUIRE(page.anchors == Lines{"what-fit-does"});
  REQUIRE(page.links == Lines{"a.md#b"});
  REQUIRE(page.examples.size() == 1);
  REQUIRE(occurs(page.examples[0], {{"w();", "x();", "y();"}}));
  REQUIRE_FALSE(occurs(page.examples[0], {{"x();", "w();", "y();"}}));

  const fs::path from = fs::path(DRREC_SOURCE_DIR) / "docs" / "training.md";
  REQUIRE(resolves(from, "architecture.md#layers"));
  REQUIRE_FALSE(resolves(from, "architecture.md#no-such-heading"));
  REQUIRE_FALSE(resolves(from, "no-such-page.md"));
}

}  // namespace drrec::test::manual
