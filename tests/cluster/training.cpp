// Training by name on several ranks: its metrics, its model file and its checkpoints.

#include "cpu_models.hpp"
#include "drrec/cluster.hpp"
#include "drrec/io/store/checkpoint_file.hpp"
#include "drrec/io/store/model_file.hpp"
#include "drrec/train/train_model.hpp"
#include "logs.hpp"
#include "ranks.hpp"

namespace drrec::test::divided_training {
namespace {

struct Recipe {
  const char* model;
  Settings settings;
  ReadOptions reading = {};
};

std::vector<Recipe> recipes() {
  return {{"drgnn", {{"dim", 8}, {"lr", 0.01}, {"add_edges_every", 2}}},
          {"lightgcn", {{"dim", 32}, {"lr", 0.01}, {"half_life", 9.0}, {"trend", 0.3}}, {.min_rating = 2}},
          {"desmil",
           {{"dim", 8}, {"hidden", 4}, {"negatives", 16}, {"lambda", 20.0}},
           {.weight_column = "rating"}}};
}

/// Trains with validation, and saves the model as `name`.
struct Training {
  Training(const Ranks& ranks, const SharedFolder& folder, const Recipe& recipe, const std::string& name,
           Index epochs, const char* checkpoint = nullptr) {
    Cpu cpu({.threads = 1});
    const Trainer trainer(cpu, built_in_models<Cpu>());
    cluster::LogReader reader(ranks);
    Ids ids;
    const Log log = reader.read({folder / "train"}, ids, recipe.reading).log;
    const Csr valid = histories(reader.read({folder / "valid"}, ids).log);
    const Family family = trainer.models()[recipe.model].family_for({});
    const TrainingSet data(log, &ids,
                           {.family = family, .validation = &valid, .eval_users = 50, .ranks = ranks});
    const CheckpointFile file(folder / (checkpoint != nullptr ? checkpoint : ""),
                              {.resume = true, .ranks = ranks});
    result = train_model(trainer, recipe.model, data,
                         {.settings = recipe.settings,
                          .epochs = epochs,
                          .eval_every = 2,
                          .checkpoint = checkpoint != nullptr ? &file : nullptr});
    save_model(folder / name, result.model, ranks);
  }

  TrainResult result;
};

void write_logs(SharedFolder& folder) {
  folder.write("train", random_table(700, 80, 1));
  folder.write("valid", random_table(300, 120, 2));
}

/// All of the two files' tensors are the same, but for rounding.
void require_same_files(const std::filesystem::path& first, const std::filesystem::path& second,
                        double tolerance) {
  const auto tensors_in = [](const std::filesystem::path& path) {
    static_cast<void>(load_model(path));
    return detail::TensorReader(path.c_str(), "model").tensors();
  };
  const Tensors ours = tensors_in(first), theirs = tensors_in(second);
  REQUIRE(ours.all().size() == theirs.all().size());
  for (std::size_t n = 0; n < ours.all().size(); ++n) {
    const detail::Tensor &one = ours.all()[n], &other = theirs.all()[n];
    CAPTURE(one.name);
    REQUIRE((one.name == other.name && one.shape == other.shape));
    if (one.dtype != "F32") {
      REQUIRE((one.bytes == other.bytes));
      continue;
    }
    Size apart = 0;
    for (std::size_t at = 0; at < one.bytes.size(); at += sizeof(float)) {
      const auto value = [at](const detail::Tensor& tensor) {
        return *reinterpret_cast<const float*>(&tensor.bytes[at]);
      };
      apart += std::abs(value(one) - value(other)) <= tolerance ? 0 : 1;
    }
    REQUIRE(apart == 0);
  }
}

}  // namespace

TEST_CASE("several ranks give one process's metrics and model file") {
  const Recipe recipe = recipes()[GENERATE(0, 1, 2)];
  CAPTURE(recipe.model);
  on_ranks(3, [&](const Ranks& ranks) {
    SharedFolder folder(ranks);
    write_logs(folder);
    const TrainResult divided = Training(ranks, folder, recipe, "divided", 4).result;
    REQUIRE(divided.model.users() < 60);
    REQUIRE_THROWS_WITH(save_model(folder / "share", divided.model), says("on the ranks that trained it"));
    if (!ranks.leads()) return;
    const TrainResult alone = Training({}, folder, recipe, "alone", 4).result;
    for (const auto& [name, value] : alone.model.validation) {
      CAPTURE(name, value.text());
      REQUIRE(std::abs(divided.model.validation[name].as<double>() - value.as<double>()) <= 1e-9);
    }
    REQUIRE(divided.sample_weights == alone.sample_weights);
    require_same_files(folder / "divided", folder / "alone", 1e-4);
  });
}

TEST_CASE("a checkpoint resumes on the same ranks with the same bits, and on any others") {
  const Recipe recipe = recipes()[GENERATE(0, 1, 2)];
  CAPTURE(recipe.model);
  std::optional<SharedFolder> folder;
  on_ranks(5, [&](const Ranks& all) {
    write_logs(folder.emplace(all));
    const auto leg = [&](int count, Index from, Index to, const char* checkpoint, const char* name) {
      on_ranks(count, [&](const Ranks& ranks) {
        REQUIRE(Training(ranks, *folder, recipe, name, to, checkpoint).result.resumed_at == from);
      });
      folder->wait();
    };
    leg(3, 0, 8, nullptr, "unbroken");
    leg(3, 0, 3, "same", "resumed");
    leg(3, 3, 8, "same", "resumed");
    require_same_files(*folder / "resumed", *folder / "unbroken", 0);
    leg(2, 0, 1, "other", "moved");
    leg(5, 1, 3, "other", "moved");
    leg(1, 3, 5, "other", "moved");
    leg(3, 5, 8, "other", "moved");
    require_same_files(*folder / "moved", *folder / "unbroken", 1e-4);
    folder.reset();
  });
}

TEST_CASE("mixed precision works on several ranks") {
  on_ranks(2, [](const Ranks& ranks) {
    SharedFolder folder(ranks);
    write_logs(folder);
    const Recipe recipe{"drgnn", {{"dim", 32}, {"lr", 0.01}, {"precision", "mixed"}}};
    const FitResult divided = Training(ranks, folder, recipe, "divided", 4).result.fit.value();
    if (!ranks.leads()) return;
    const FitResult alone = Training({}, folder, recipe, "alone", 4).result.fit.value();
    REQUIRE(std::abs(divided.history.back().loss - alone.history.back().loss) <= 1e-4);
    REQUIRE(alone.history.front().loss - alone.history.back().loss >= 1e-3);
  });
}

TEST_CASE("when one rank is told to stop, all stop after the same step") {
  const bool mid_epoch = GENERATE(false, true);
  on_ranks(3, [&](const Ranks& ranks) {
    SharedFolder folder(ranks);
    write_logs(folder);
    Cpu cpu({.threads = 1});
    Ids ids;
    const TrainingSet data(cluster::LogReader(ranks).read({folder / "train"}, ids).log, &ids,
                           {.family = Family::sequence, .hold_out = Shift::random, .ranks = ranks});
    const Trainer trainer(cpu, built_in_models<Cpu>());
    const TrainResult result = train_model(
        trainer, "desmil", data,
        {.settings = {{"batch", 32}, {"dim", 8}},
         .interrupted = [&] { return ranks.rank() == 2; },
         .on_progress =
             [&](double) { detail::require<Interrupted>(!mid_epoch || ranks.rank() != 2, "stop"); }});
    REQUIRE((result.fit->stop == StopReason::callback && result.fit->epochs() == 1 && !result.whole));
    REQUIRE_THROWS_WITH(train_model(trainer, "walk", data), says("walk trains on one rank only"));
  });
}

TEST_CASE("a model that divides, but was not handed the ranks, is refused") {
  struct Derived {
    static Description describe() { return {.name = "derived", .title = "Derived"}; }
    Derived(Cpu& /*cpu*/, const TrainingData& /*data*/, const Settings& /*settings*/) {}
    static Ranks ranks() { return {}; }
    static std::optional<Size> own_values(std::string_view /*name*/) { return {}; }
    static Form freeze() { return {}; }
  };
  on_ranks(2, [](const Ranks& ranks) {
    SharedFolder folder(ranks);
    write_logs(folder);
    Cpu cpu({.threads = 1});
    Registry<Cpu> models;
    models.add<Derived>();
    Ids ids;
    const TrainingSet data(cluster::LogReader(ranks).read({folder / "train"}, ids).log, &ids,
                           {.ranks = ranks});
    REQUIRE_THROWS_WITH(train_model({cpu, models}, "derived", data, {.epochs = 1}), says("one rank only"));
  });
}

TEST_CASE("the manual's example of training on several ranks") {
  const Ranks world{cluster::Mpi()};
  SharedFolder folder(world);
  const auto events = folder.write("train", random_table(700, 80, 1)), model_file = folder / "model";

  const Ranks ranks{cluster::Mpi(MPI_COMM_WORLD)};
  ranks.together([&] {
    Ids ids;
    const Log log = cluster::LogReader(ranks).read({events}, ids).log;
    const TrainingSet data(log, &ids, {.hold_out = Shift::random, .ranks = ranks});
    Cpu cpu;
    const TrainResult result = train_model({cpu, built_in_models<Cpu>()}, "drgnn", data, {.epochs = 20});
    save_model(model_file, result.model, ranks);
  });

  Ids ids;
  read_log(events, ids);
  REQUIRE(load_model(model_file).users() == ids.users.size());
}

}  // namespace drrec::test::divided_training
