#include "drrec/io/store/model_file.hpp"

#include "support/catch.hpp"
#include "support/files.hpp"
#include "support/resealed.hpp"
#include "support/served.hpp"

namespace drrec::test::served {

struct SavedModel {
  TemporaryFolder folder;

  std::string bytes_of(const TrainedModel& model) {
    save_model(folder.path() / "model", model);
    return folder.read("model");
  }

  std::string refusal(const std::string& bytes) {
    try {
      load_model(folder.write("bad", bytes));
    } catch (const OptionError&) {
      return "";
    } catch (const Error& error) {
      return error.what();
    }
    return "";
  }

  /// `from` and `to` are equally long.
  std::string refusal_with(std::string bytes, const std::string& from, const std::string& to) {
    REQUIRE(bytes.find(from) != std::string::npos);
    return refusal(resealed(bytes.replace(bytes.find(from), from.size(), to)));
  }
};

TEST_CASE_METHOD(SavedModel, "A model comes back from its file whole, with IDs of any bytes", "[io]") {
  TrainedModel model = small_model(GENERATE("drgnn", "softmax", "desmil", "popularity"));
  model.keep_seen = true;
  model.ids.users = {};
  for (Index n = 0; n < model.users(); ++n)
    model.ids.users.add(std::string(n, static_cast<char>(255 * (n % 2))));
  const std::string bytes = bytes_of(model);
  const TrainedModel loaded = load_model(folder.path() / "model");
  REQUIRE(tensors_of(loaded.form()) == tensors_of(model.form()));
  REQUIRE(loaded.histories == model.histories);
  REQUIRE(loaded.also_seen == model.also_seen);
  REQUIRE(loaded.keep_seen);
  REQUIRE(loaded.ids.users.id(2) == std::string(2, '\0'));
  REQUIRE(loaded.settings() == model.settings());
  REQUIRE(bytes_of(loaded) == bytes);
}

template <detail::Tabled Options>
Options through_json(const Options& options) {
  const std::string text = json_of(detail::settings_of(options)).dump();
  return detail::options_of<Options>(detail::JsonReader(text, "").flat_object());
}

TEST_CASE("Each option has a name of its own in a file", "[io]") {
  // Every field differs from its default. One that is not stored would come back as that.
  const DrGnnOptions graph{
      5, 1, 0.5, GraphLossKind::softmax, 2.0, 3.0, 7, no_dro, 0, Normalization::every_row, 11, 13, ~0ULL, -1};
  const auto g = through_json(graph);
  REQUIRE(std::tie(g.dim, g.layers, g.lr, g.loss, g.tau, g.l2, g.negatives, g.alpha, g.gamma, g.normalization,
                   g.candidates, g.add_edges_every, g.seed,
                   g.popularity_penalty) == std::tuple(5, 1, 0.5, graph.loss, 2.0, 3.0, 7, no_dro, 0.0,
                                                       graph.normalization, 11, 13, ~0ULL, -1.0));
  const DesmilOptions sequence = paper_recipe({3, 4, 5, 6, 7, 0, 0, 0, 0, {}, 0, {}, {}, 0, 0, 9, true});
  const auto s = through_json(sequence);
  REQUIRE(std::tie(s.dim, s.interests, s.history_length, s.lambda, s.sigma, s.hidden, s.batch, s.lr,
                   s.negatives, s.order, s.min_history, s.positions, s.scoring, s.tau, s.dropout, s.seed,
                   s.lazy_adam) == std::tuple(3, 4, 5, 6.0, 7.0, 256, 128, 1e-3, 1280, sequence.order, 4,
                                              sequence.positions, Scoring::dot, 1.0, 0.0, 9U, true));
}

TEST_CASE("Options that are nested deeper than the stack allows are refused", "[io]") {
  const std::string deep = std::string(120000, '[').append(120000, ']');
  for (const std::string& text :
       {deep, std::string(R"({"model": "drgnn", "dim": )").append(deep).append("}")}) {
    REQUIRE_THROWS_WITH(detail::JsonReader(text, "not flat").flat_object(), says("not flat"));
  }
}

TEST_CASE("The reader of headers reads back what nlohmann/json writes, and no text that is cut short",
          "[io]") {
  std::string ascii;
  for (int code = 0; code < 128; ++code) ascii += static_cast<char>(code);
  const NamedValues values{{ascii, ascii + "caf\xC3\xA9"},
                           {"most", ~0ULL},
                           {"small", -1.25e-300},
                           {"third", 1.0 / 3},
                           {"yes", true},
                           {"no", false},
                           {"inf", no_dro},
                           {"", ""}};
  const std::string text = json_of(values).dump();
  REQUIRE(detail::JsonReader(text, "").flat_object() == values);
  for (std::size_t size = 0; size < text.size(); ++size) {
    const std::vector<char> start(text.begin(),
                                  text.begin() + size);  // With no terminator to stop a stray read.
    REQUIRE_THROWS_AS(detail::JsonReader({start.data(), size}, "").flat_object(), Error);
  }
}

TEST_CASE_METHOD(SavedModel, "A file that is cut short or changed anywhere is refused", "[io]") {
  const std::string bytes = bytes_of(small_model("desmil"));
  for (std::size_t at = 1; at<bytes.size(); at += at + 20> bytes.size() ? 1 : 13) {
    CAPTURE(at);
    REQUIRE_THAT(refusal(bytes.substr(0, at)), says("cut short"));
    std::string changed = bytes;
    changed[at] = static_cast<char>(changed[at] ^ (1 << at % 8));
    REQUIRE_THAT(refusal(changed), says("bad: "));
    REQUIRE_THROWS_WITH(load_model(folder.path() / "bad", {.map = true}), refusal(changed));
  }
  REQUIRE_THAT(refusal(bytes + "x"), says("1 bytes past its end"));
  REQUIRE_THAT(refusal(""), says("empty"));
  REQUIRE_THAT(refusal("user,item\n1,2\n3,4\n"), says("not a drrec model"));
  REQUIRE_THROWS_WITH(load_model(folder.path()), says("folder"));
  REQUIRE_THROWS_WITH(load_model(folder.path() / "none"), says("No such file"));
}

TEST_CASE_METHOD(SavedModel, "A file with a right checksum is still checked", "[io]") {
  const std::string bytes = bytes_of(small_model("drgnn"));
  REQUIRE_THAT(refusal_with(bytes, "version\":\"3", "version\":\"4"),
               says("format version 4, and this drrec"));
  REQUIRE_THAT(refusal_with(bytes, "\"drrec\"", "\"other\""), says("not a drrec model"));
  REQUIRE_THAT(refusal_with(bytes, "[24,9]},\"user_vectors", "[24,9]},\"user_vectorz"),
               says("\"user_vectors\""));
  REQUIRE_THAT(refusal_with(bytes, "\\\"vectors\\", "\\\"tensors\\"), says("its form is none"));
  const std::string older =
      (std::ostringstream()
       << std::ifstream(DRREC_SOURCE_DIR "/tests/stored/format1/drgnn.safetensors").rdbuf())
          .str();
  REQUIRE_THAT(refusal_with(older, "bpr", "xyz"), says("option loss"));
  REQUIRE_THAT(refusal_with(bytes, "[24,9]", "[99,9]"), says("header is wrong"));
  REQUIRE_THAT(refusal_with(bytes, "0123456789", "0023456789"), says("\"0\" twice"));

  const TrainedModel sound = small_model("drgnn");
  Form form = sound.form();
  form.tensors.add("item_layer0", std::vector{1.F, std::numeric_limits<float>::quiet_NaN()});
  TrainedModel broken(sound.settings(), form);
  std::tie(broken.ids, broken.histories, broken.also_seen, broken.item_counts) =
      std::tie(sound.ids, sound.histories, sound.also_seen, sound.item_counts);
  REQUIRE_THROWS_WITH(bytes_of(broken), says("not finite"));
  REQUIRE(folder.read("model") == bytes);
}

}  // namespace drrec::test::served
