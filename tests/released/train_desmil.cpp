// DESMIL, composed by hand from the components. drrec::Desmil does the same.
//
//   train_desmil [FOLDER]     FOLDER has train.txt and test.txt, with a user and their items on each line

#include "example_support.hpp"

using namespace drrec;

void train(const ExampleData& data) {
  constexpr Index dim = 64, per_user = 2, epochs = 3;
  Engine engine;
  HistoryBatcher batcher(engine, data.train, {.batch = 256});
  InterestExtractor extractor(engine, {.dim = dim, .interests = per_user});
  const InterestSelection selection(engine);
  const NegativeSampler sampler(engine);
  SampledSoftmaxLoss softmax(engine, {.scoring = Scoring::cosine, .tau = 0.1});
  SampleWeights weights(engine, batcher.samples(), {.lambda = 1});
  Adam table_adam(engine, {.lr = 5e-3}), attention_adam(engine, {.lr = 5e-3});

  Matrix<float, Engine> table(engine, data.train.cols(), dim), interests, d_interests, selected, d_selected;
  Buffer<float, Engine> attention(engine, extractor.parameter_count()), d_attention(engine, attention.size());
  Buffer<Index, Engine> negatives(engine, 512);
  RowGradient d_table(engine);
  InterestExtractor<Engine>::Context extraction;
  InterestSelection<Engine>::Context choice;
  fill_glorot(engine, table.view());
  extractor.initialize(attention);

  for (Index step = 0; step < epochs * batcher.steps_per_epoch(); ++step) {
    const auto batch = batcher.batch(step);
    for (auto* m : {&interests, &d_interests}) m->resize(batch.histories.size() * per_user, dim);
    for (auto* m : {&selected, &d_selected}) m->resize(batch.histories.size(), dim);
    sampler.shared(table.rows(), step, negatives);
    d_table.clear();
    extractor.forward(extraction, batch.histories, table, attention, interests, step);
    selection.forward(choice, interests, table, batch.targets, selected);
    const auto loss = softmax.forward_backward({batch.targets, negatives, weights.gather(batch.samples)},
                                               selected, table, d_selected, d_table);
    selection.backward(choice, d_selected, d_interests);
    extractor.backward(extraction, attention, interests, d_interests, d_table, d_attention);
    table_adam.step(table, d_table);
    attention_adam.step_flat(attention, d_attention);
    weights.update(batch.samples, interests);
    const Index epoch = step / batcher.steps_per_epoch() + 1;
    if (step % batcher.steps_per_epoch() == 0)
      std::cout << "epoch " << epoch << " loss " << loss.value() << '\n';
  }

  const Holdout test(data.train, data.test);
  TopK top(engine, {.k = 50, .scoring = Scoring::cosine, .vectors_per_query = per_user});
  const Rankings lists =
      top.rank(extractor.infer(test.queries().histories, table, attention), table, test.queries().excluded);
  std::cout << "recall@50 " << score_lists(lists.items, test, 50).recall << '\n';
}

int main(int argc, char** argv) {
  return run_example(argc, argv, Format::lists, train);
}
