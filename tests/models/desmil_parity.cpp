// Compares training steps with those that parity/record_desmil.py recorded from the PyTorch code.

#include "drrec/models/desmil/desmil.hpp"
#include "parity/desmil_steps.hpp"
#include "support/sequence_reference.hpp"

namespace drrec::test::sequence_tests {
namespace {

namespace torch = recorded_desmil;

/// The recipe, at the recording's sizes.
DesmilOptions recorded_options(bool paper) {
  DesmilOptions options = paper ? paper_recipe() : DesmilOptions{};
  options.dim = torch::dim;
  options.hidden = torch::hidden;
  options.interests = torch::interests;
  options.history_length = torch::history_length;
  options.seed = torch::seed;
  return options;
}

Dense recorded(Span<const double> values, Index cols = 0) {
  return shaped({values.begin(), values.end()}, cols > 0 ? cols : static_cast<Index>(values.size()));
}

struct RecordedBatch {
  Buffer<Index, Tested> offsets{backend(), torch::offsets}, items{backend(), torch::items};
  Buffer<Index, Tested> targets{backend(), torch::targets}, samples{backend(), torch::samples};
  Buffer<Index, Tested> negatives{backend(), torch::negatives};
};

template <std::floating_point T>
void require_recorded_steps(bool paper, double tolerance) {
  const torch::Recording& expected = paper ? torch::paper : torch::tuned;
  const DesmilOptions options = recorded_options(paper);
  Csr sequences(torch::catalogue);  // It only tells the model how many items and samples there are.
  sequences.push_row(Indices(options.min_history + torch::sample_weights.size()));
  Desmil<Tested, T> model(backend(), sequences, options);
  std::vector<MatrixOn<T, Tested>> learned;
  model.visit_parameters([&](const char*, MatrixOn<T, Tested> values) { learned.push_back(values); });
  store<T>(learned.at(0), recorded(torch::table));
  store<T>(learned.at(1), recorded(torch::attention));
  store<T>(learned.at(2), recorded(torch::sample_weights));

  const RecordedBatch b;
  for (const double loss : expected.losses) {
    require_close(model.step_on({{b.offsets, b.items}, b.targets, b.samples}, b.negatives).loss(), loss,
                  tolerance);
  }
  require_close(fetch<T>(learned[0]), recorded(expected.table, torch::dim), tolerance);
  require_close(fetch<T>(learned[1]), recorded(expected.attention), tolerance);
  require_close(fetch<T>(learned[2]), recorded(expected.sample_weights), tolerance);
}

}  // namespace

TEST_CASE("DESMIL's components give PyTorch's interests, loss and gradients", "[desmil][parity]") {
  const bool paper = GENERATE(false, true);
  CAPTURE(paper);
  const torch::Recording& expected = paper ? torch::paper : torch::tuned;
  const DesmilOptions o = recorded_options(paper);
  const RecordedBatch b;
  const auto count = static_cast<Index>(torch::targets.size());
  Values batch_weights;
  for (const Index sample : torch::samples) batch_weights.push_back(torch::sample_weights[sample]);
  Strided<double> items(recorded(torch::table, o.dim)), attention(recorded(torch::attention));
  Strided<double> weights(recorded(batch_weights)),
      d_attention(1, static_cast<Index>(torch::attention.size()));
  Strided<double> interests(count * o.interests, o.dim), d_interests(count * o.interests, o.dim);
  Strided<double> selected(count, o.dim), d_selected(count, o.dim);

  InterestExtractor<Tested, double> extractor(
      backend(), {o.dim, o.hidden, o.interests, o.history_length, o.positions, o.dropout, !paper, o.seed});
  const InterestSelection<Tested, double> selection(backend());
  SampledSoftmaxLoss<Tested, double> softmax(backend(), {o.scoring, o.tau});
  InterestExtractor<Tested, double>::Context extraction;
  InterestSelection<Tested, double>::Context choice;
  RowGradient<Tested, double> d_table(backend());
  extractor.forward(extraction, {b.offsets, b.items}, items.view(), attention.row(), interests.view(), 0);
  selection.forward(choice, interests.view(), items.view(), b.targets, selected.view());
  const auto loss = softmax.forward_backward({b.targets, b.negatives, weights.row()}, selected.view(),
                                             items.view(), d_selected.view(), d_table);
  selection.backward(choice, d_selected.view(), d_interests.view());
  extractor.backward(extraction, attention.row(), interests.view(), d_interests.view(), d_table,
                     d_attention.row());

  require_close(interests.read(), recorded(expected.interests, o.dim), 1e-10);
  require_close(loss.value(), expected.losses[0], 1e-10);
  require_close(scattered(d_table, torch::catalogue, o.dim), recorded(expected.d_table, o.dim), 1e-10);
  require_close(d_attention.read(), recorded(expected.d_attention), 1e-10);
}

TEST_CASE("Desmil's steps give PyTorch's losses, parameters and sample weights", "[desmil][parity]") {
  const bool paper = GENERATE(false, true);
  CAPTURE(paper);
  require_recorded_steps<double>(paper, 1e-10);
  require_recorded_steps<float>(paper, rounding<float>);
}

}  // namespace drrec::test::sequence_tests
