#define DRREC_COMMAND
#include "commands.hpp"

#include "drrec/text.hpp"

void drrec::compiled::split_words(std::string_view text, const std::function<void(std::string_view)>& take) {
  drrec::split_words(text, take);
}
