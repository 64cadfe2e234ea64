#include "cpu_models.hpp"
#include "drrec/io/store/model_file.hpp"
#include "drrec/train/train_model.hpp"
#include "support/checks.hpp"
#include "support/files.hpp"
#include "support/served.hpp"

/// Smaller models, and the defaults that only save time.
namespace drrec::test::compact {

inline const Trainer& trainer() {
  static const Trainer shared(backend(), built_in_models<Cpu>());
  return shared;
}

inline const Csr& sample_log() {
  static const Csr log = synthetic_log({.users = 200, .items = 2000, .events_per_user = 12}).train;
  return log;
}

inline TrainedModel trained(const char* name, const Settings& settings) {
  const Family family = trainer().models()[name].family_for({});
  return train_model(trainer(), name, TrainingSet(sample_log(), nullptr, {family}),
                     {.settings = settings, .epochs = 1})
      .model;
}

inline Rankings lists_of(const TrainedModel& model, Index k, const ItemFilter& filter = {}) {
  Queries queries = Queries::over(model.items());
  for (Index user = 0; user < model.users(); ++user) add_user(queries, model, user, false);
  return trainer().serve(model).recommend(queries, k, filter);
}

TEST_CASE("Each 16-bit value is Eigen's, and a float goes to the nearest", "[compact]") {
  for (std::uint32_t bits = 0; bits <= 0xFFFF; ++bits) {
    const auto half = static_cast<std::uint16_t>(bits);
    const float value = detail::from_half(half), expected = std::bit_cast<Eigen::half>(half);
    const bool is_right = std::isfinite(expected) ? value == expected && detail::to_half(value) == half &&
                                                        detail::to_half(value * 0.99988F) == half
                                                  : !std::isfinite(value);
    if (!is_right) FAIL(bits << " gives " << value << ", not " << expected);
  }
  REQUIRE(detail::from_half(detail::to_half(1e9F)) == 65504);
}

TEST_CASE("A model in 16 bits has a smaller file, which gives its lists back exactly", "[compact]") {
  const char* name = GENERATE("walk", "drgnn", "desmil");
  CAPTURE(name);
  const TemporaryFolder folder;
  const TrainedModel half = trained(name, {{"storage", "half"}});
  save_model(folder.path() / "half", half);
  save_model(folder.path() / "full", trained(name, {}));
  REQUIRE(1.5 * folder.read("half").size() < folder.read("full").size());
  for (const bool map : {false, true}) {
    const TrainedModel loaded = load_model(folder.path() / "half", {.map = map});
    REQUIRE(lists_of(loaded, 5).scores == lists_of(half, 5).scores);
    save_model(folder.path() / "again", loaded);
    REQUIRE((folder.read("again") == folder.read("half")));
  }
}

TEST_CASE("An array that 16 bits would harm keeps 32", "[compact]") {
  for (const float odd : {1e5F, 1e-7F}) {
    const std::vector<float> weights{0.3F, odd};
    const Form form =
        detail::in_16_bits(item_to_item_form(Csr(2, std::vector{0, 1, 2}, std::vector{1, 0}), weights));
    REQUIRE(std::ranges::equal(form.tensors.get<float>("neighbours.weights"), weights));
  }
}

TEST_CASE("The neighbours that lists need change them less than as many of each row's largest", "[compact]") {
  const Settings wide{{"second_step", 1}, {"neighbours", 400}};
  Settings needed = wide;
  needed.set("kept", 40);
  const Csr expected = lists_of(trained("walk", wide), 10).items;
  const auto agreement = [&](const TrainedModel& model) {
    const Csr lists = lists_of(model, 10).items;
    double common = 0;
    for (Index user = 0; user < lists.rows(); ++user) {
      for (const Index item : lists.row(user)) common += std::ranges::count(expected.row(user), item);
    }
    return common / expected.entries();
  };
  const TrainedModel pruned = trained("walk", needed);
  REQUIRE(pruned.form().tensors.get<Index>("neighbours.items").size() < 41 * pruned.items());
  REQUIRE(agreement(pruned) > 0.97);
  REQUIRE(agreement(pruned) > agreement(trained("walk", {{"second_step", 1}, {"neighbours", 40}})));
}

TEST_CASE("A list from the reached items alone is the one from all items", "[compact]") {
  const TrainedModel model =
      trained(GENERATE("walk", "ease"), {{"neighbours", 12}, {"exact_items", 0}, {"block", 90}});
  std::vector<Index> all(model.items());
  std::iota(all.begin(), all.end(), 0);
  for (const Index k : {1, 10, 70}) {
    const Rankings quick = lists_of(model, k), whole = lists_of(model, k, {.allow = all});
    REQUIRE(quick.items == whole.items);
    REQUIRE(quick.scores == whole.scores);
  }
}

TEST_CASE("Walks that share their co-occurrences equal those that count their own", "[compact]") {
  const TrainingSet data(sample_log(), nullptr, {});
  detail::Memo memo;
  for (const Settings& settings : std::vector<Settings>{{},
                                                        {{"power", 0.7}},
                                                        {{"user_damping", 0.3}},
                                                        {{"neighbours", 9}},
                                                        {{"window", 2}},
                                                        {{"repeats", 1}},
                                                        {{"second_step", 1}}}) {
    const TrainedModel shared =
        train_model(trainer(), "walk", data, {.settings = settings, .memo = &memo}).model;
    REQUIRE(lists_of(shared, 5).scores == lists_of(trained("walk", settings), 5).scores);
  }
}

TEST_CASE("EASE's cost has no cliff at any size of catalogue", "[compact]") {
  const Settings settings{{"exact_items", 0}, {"block", 0}};
  const std::vector<Index> events(GENERATE(1000, 99'000, 800'000));
  double before = 0;
  for (Index items = 3000; items < 60'000; items += 500) {
    const Csr log(items, std::vector{0, static_cast<Index>(events.size())}, events);
    const double side = detail::ease_block(settings, log),
                 cost = (side < items ? 3 : 1) * side * side * items;
    CAPTURE(items, side);
    REQUIRE((before == 0 || (cost < 1.6 * before && cost > 0.9 * before)));
    REQUIRE(cost < 2e12);
    before = cost;
  }
}

TEST_CASE("A new training has the options for speed, and stored settings do not", "[compact]") {
  const Descriptions& models = trainer().models();
  REQUIRE(trained("lightgcn", {}).settings().includes({{"precision", "mixed"}, {"shared_by", 256}}));
  REQUIRE(trained("drgnn", {{"shared_by", 1}}).settings()["shared_by"] == 1);
  REQUIRE(trained("desmil", {}).settings()["item_optimizer"] == "rmsprop");
  REQUIRE(models.with_speed("desmil", {{"recipe", "paper"}}) == Settings{{"recipe", "paper"}});
  REQUIRE(models.resolve("drgnn", {{"loss", "softmax"}}).settings["shared_by"] == 1);

  // All parts but the bare `drgnn` are as the searches of release 0.1 wrote them.
  const auto parts_of = [&](const char* family, const char* text) {
    return models.parts({{"model", "blend"}, {"family", family}, {"parts", text}});
  };
  const auto graph =
      parts_of("graph",
               "drgnn loss=softmax dim=32 negatives=256 tau=0.07 l2=0 layers=3 alpha=0.04 gamma=0.1 lr=0.1 "
               "precision=mixed + "
               "ease l2=200 l2_power=0 user_damping=0 neighbours=500 exact_items=20000 + drgnn");
  const auto sequence = parts_of(
      "sequence",
      "comirec recipe=tuned dim=64 interests=2 dropout=0.3 tau=0.1 lr=0.005 max_over_interests=false "
      "variance_penalty=0 hard_negatives=0 lazy_adam=false");
  REQUIRE(graph[0].settings["shared_by"] == 1);
  REQUIRE(graph[1].settings["block"] == 2048);
  REQUIRE(sequence[0].settings["item_optimizer"] == "adam");
  REQUIRE(graph[2].settings["shared_by"] == 256);
  const std::string text = models.combiner().of_parts(models, graph)["parts"].text();
  for (std::size_t n = 0; n < graph.size(); ++n)
    REQUIRE(parts_of("graph", text.c_str())[n].settings == graph[n].settings);
}

}  // namespace drrec::test::compact
