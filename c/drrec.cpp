#include "drrec.h"

#include <cstdlib>
#include <cstring>
#include <new>

#include "drrec/io/json_queries.hpp"
#include "drrec/serve.hpp"

struct drrec_model {
  drrec::JsonQueries queries;
};

namespace {

using drrec::detail::require;

void* allocated(std::size_t bytes) {
  void* memory = std::malloc(bytes);
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}

/// No exception gets past this.
template <std::invocable Call>
auto guarded(char** error, const Call& call) noexcept -> decltype(call()) {
  if (error != nullptr) *error = nullptr;
  try {
    return call();
  } catch (const std::exception& fault) {
    if (error != nullptr) *error = strdup(fault.what());
  } catch (...) {
    if (error != nullptr) *error = strdup("an exception of an unknown type");
  }
  return nullptr;
}

/// One block holds the list, its items and their IDs.
drrec_list* list_of(const drrec::Recommendations& found) {
  const std::size_t size = found.items.size();
  std::size_t bytes = sizeof(drrec_list) + size * sizeof(drrec_item);
  for (const drrec::ScoredItem& item : found.items) bytes += item.id.size() + 1;
  auto* list = static_cast<drrec_list*>(allocated(bytes));
  auto* items = reinterpret_cast<drrec_item*>(list + 1);
  *list = {size, items, found.popular ? 1 : 0};
  char* text = reinterpret_cast<char*>(items + size);
  for (const drrec::ScoredItem& item : found.items) {
    *items++ = {text, item.score};
    text = std::copy_n(item.id.c_str(), item.id.size() + 1, text);
  }
  return list;
}

}  // namespace

drrec_model* drrec_load(const char* path, char** error) {
  return guarded(error, [&] {
    require(path != nullptr, "the path is NULL");
    return new drrec_model{
        {drrec::Recommender(drrec::load_model(path)), drrec::built_in_encoders<drrec::Cpu>()}};
  });
}

drrec_list* drrec_recommend(const drrec_model* model, const char* user, const char* const* history,
                            size_t length, int k, char** error) {
  return guarded(error, [&] {
    require(model != nullptr &&
                (length == 0 || (history != nullptr && std::count(history, history + length, nullptr) == 0)),
            "the model, the history or one of its items is NULL");
    const drrec::Person person{user != nullptr ? std::optional<std::string>(user) : std::nullopt,
                               {history, history + length}};
    return list_of(model->queries.recommender().for_person(person, {.k = k, .popular_for_unknown = true}));
  });
}

char* drrec_query(const drrec_model* model, const char* query, const char* request, char** error) {
  return guarded(error, [&] {
    require(model != nullptr && query != nullptr && request != nullptr,
            "the model, the query or the request is NULL");
    const std::string answer = model->queries.answer(query, request);
    return static_cast<char*>(std::memcpy(allocated(answer.size() + 1), answer.c_str(), answer.size() + 1));
  });
}

void drrec_close(drrec_model* model) {
  delete model;
}

void drrec_free(void* result) {
  std::free(result);
}
