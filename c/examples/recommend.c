/* Prints the five best items for a user, with any items that they have picked since training. */

#include <drrec.h>
#include <stdio.h>

int main(int argc, char** argv) {
  if (argc < 3) {
    fputs("usage: c_recommend MODEL_FILE USER [ITEM ...]\n", stderr);
    return 2;
  }
  char* error = NULL;
  drrec_model* model = drrec_load(argv[1], &error);
  drrec_list* list =
      model ? drrec_recommend(model, argv[2], (const char* const*)argv + 3, argc - 3, 5, &error) : NULL;
  const int status = list ? 0 : 1;
  if (error) fprintf(stderr, "%s\n", error);
  for (size_t n = 0; list && n < list->size; ++n) printf("%s\t%g\n", list->items[n].id, list->items[n].score);
  drrec_free(list);
  drrec_free(error);
  drrec_close(model);
  return status;
}
