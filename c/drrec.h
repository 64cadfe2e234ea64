/* The C interface of drrec: load a model file, query it, free it. docs/c.md is its manual.
 *
 * A call that fails returns NULL. If `error` is not NULL, it then gets a message, and otherwise NULL. Give
 * messages, lists and answers to drrec_free. Any number of threads may query one model at once. */
#ifndef DRREC_H
#define DRREC_H

#include <stddef.h> /* NOLINT(modernize-deprecated-headers) */

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(modernize-use-using, readability-identifier-naming) */
typedef struct drrec_model drrec_model;

typedef struct drrec_item {
  const char* id;
  double score;
} drrec_item;

typedef struct drrec_list {
  size_t size;
  const drrec_item* items; /* Best first. */
  int popular;             /* Nothing was known of the person, so these are the popular items. */
} drrec_list;
/* NOLINTEND(modernize-use-using, readability-identifier-naming) */

/* Reads the whole file, which may change afterwards. */
drrec_model* drrec_load(const char* path, char** error);

/* The best k items for a user, for a history of `length` items with the oldest first, or for a user with what
 * they have picked since. `user` may be NULL. An unknown user is served from the history alone. */
drrec_list* drrec_recommend(const drrec_model* model, const char* user, const char* const* history,
                            size_t length, int k, char** error);

/* Any query of the HTTP server: "recommend", "similar", "score", "explain" or "audience". The request and the
 * answer are the same JSON as there. */
char* drrec_query(const drrec_model* model, const char* query, const char* request, char** error);

/* These two do nothing with NULL. No query of the model may be running. */
void drrec_close(drrec_model* model);
void drrec_free(void* result);

#ifdef __cplusplus
}
#endif

#endif
