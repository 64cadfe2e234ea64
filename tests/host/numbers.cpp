#include "drrec/core/detail/numbers.hpp"

#include <limits>
#include <utility>

#include "support/catch.hpp"

namespace drrec::test::numbers {

using detail::parse_number;

TEST_CASE("parse_number reads decimal numbers with a point or a comma", "[io]") {
  for (const auto& [text, value] : {std::pair{"4", 4.0},
                                    {"+4.5", 4.5},
                                    {"-4,5", -4.5},
                                    {".5", 0.5},
                                    {"5.", 5.0},
                                    {"1.7067042E+9", 1706704200.0},
                                    {"0e-999", 0.0},
                                    {"5e-324", std::numeric_limits<double>::denorm_min()}}) {
    const std::string number = text;
    CAPTURE(number);
    CHECK(parse_number(number).value_or(-1) == value);
  }
}

TEST_CASE("parse_number rejects other text, and numbers out of range", "[io]") {
  for (const char* text :
       {"",   "+",     "-",     ".",    "e5",    "1e",  "1e+",       "+-1", "++1",    " 1",    "\t1",
        "1 ", "1,2,3", "1.2,3", "0x10", "0x1p3", "inf", "-infinity", "nan", "NAN(1)", "1e400", "1e-400"}) {
    CAPTURE(text);
    CHECK_FALSE(parse_number(text).has_value());
  }
  CHECK_FALSE(parse_number(std::string_view("1\0", 2)).has_value());
}

TEST_CASE("parse_number reads exactly the text in the view, of any length", "[io]") {
  for (std::size_t zeros = 0; zeros < 130; ++zeros) {
    CAPTURE(zeros);
    const std::string text = std::string(zeros, '0') + "1,5999";
    CHECK(parse_number(std::string_view(text).substr(0, zeros + 3)).value_or(-1) == 1.5);
  }
}

}  // namespace drrec::test::numbers
