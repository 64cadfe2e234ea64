#include "objects.hpp"
#include "program.hpp"
#include "sources.hpp"

namespace drrec::python {
namespace {

/// The program prints an error as one line, so a Python exception loses its traceback.
auto with_plain_errors(const std::invocable auto& work) {
  const nb::gil_scoped_acquire held;
  try {
    return work();
  } catch (const nb::python_error& error) {
    detail::fail(nb::str(error.value()).c_str());
  }
}

/// `log_of` takes a tuple of paths, and `table_of` one. They return None for files that are not Parquet.
int run_program(nb::handle arguments, nb::handle log_of, nb::handle table_of) {
  std::vector<std::string> words = ids_of(arguments, "arguments");
  std::vector<char*> pointers(words.size() + 1);
  for (std::size_t n = 0; n < words.size(); ++n) pointers[n] = words[n].data();
  const auto read_files = [&](const std::vector<std::string>& paths, Ids& ids, const ReadOptions& options) {
    std::optional<LogFile> file = with_plain_errors([&]() -> std::optional<LogFile> {
      const nb::object source = log_of(nb::tuple(texts_of(paths)));
      if (source.is_none()) return std::nullopt;
      const nb::gil_scoped_release released;
      NamedValues unused;
      return read_source(source, ids, options, paths.front(), unused);
    });
    return file ? std::move(*file) : read_logs({paths.begin(), paths.end()}, ids, options);
  };
  const auto read_items = [&](const std::string& path) {
    return with_plain_errors([&] {
      const nb::object columns = table_of(text_of(path));
      return columns.is_none() ? std::nullopt : std::optional(text_table_of(columns, path));
    });
  };
  const nb::gil_scoped_release released;
  return cli::run(static_cast<int>(words.size()), pointers.data(), [&](workflow::Session& session) {
    session.read_files = read_files;
    session.read_items = read_items;
  });
}

}  // namespace

void bind_program(nb::module_& module) {
  module.def("run_program", run_program);
}

}  // namespace drrec::python
