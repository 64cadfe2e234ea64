// The HSIC microbenchmark.

#include "drrec/sequence/hsic.hpp"

#include <cmath>

#include "drrec/data/synthetic.hpp"
#include "drrec/models/desmil/desmil.hpp"
#include "harness.hpp"

#ifndef DRREC_WITH_CUDA
#include "eigen_hsic.hpp"
#endif

namespace drrec::bench::of_hsic {
namespace {

constexpr const char* description = R"(Times the parts of DESMIL in float.

  within_sample    each sample's dependence between its interests, with the gradient for its weight
  general_value    HSIC of two sets of n observations; general_gradient adds both gradients
  *_textbook       tr(K P L P) with stored matrices in Eigen, first checked to give the same results
  extractor        the attention, forward alone and with backward, on generated histories
  step             a whole training step with its weight update, on a generated log

`entries` counts kernel entries: batch x interests x width^2 within samples, and 2 n^2 in the general form.
)";

struct Batch {
  Index samples, width, interests;
};

struct WithinSample {
  WithinSample(Timed& b, Batch shape)
      : backend(b),
        interests(
            normal_matrix(b, shape.samples * shape.interests, shape.width, 0, 1 / std::sqrt(shape.width))),
        weights(b, shape.samples, 0.9F),
        values(b, shape.samples),
        d_weights(b, shape.samples),
        hsic(b) {}

  void run() { hsic.forward_backward(interests, weights, values, d_weights); }

  void time(State& state, const std::invocable auto& work) {
    measure(state, backend, work);
    report_rate(state, "samples", static_cast<double>(weights.size()));
    report_rate(state, "entries", static_cast<double>(interests.values().size() * interests.cols()));
  }

  Timed& backend;
  Floats interests;
  Buffer<float, Timed> weights, values, d_weights;
  InterestHsic<Timed> hsic;
};

/// The bandwidth is near the typical distance.
struct General {
  General(Timed& b, Index n, Index width)
      : backend(b),
        sigma(std::sqrt(static_cast<float>(width))),
        x(normal_matrix(b, n, width, 0, 1)),
        y(normal_matrix(b, n, width, 0, 0.7)),  // A multiple of x, so that the value is far from 0.
        d_x(b, n, width),
        d_y(b, n, width),
        hsic(b, {sigma, sigma}) {}

  double run(bool gradient) {
    return (gradient ? hsic.forward_backward(x, y, d_x, d_y) : hsic.forward(x, y)).value();
  }

  void time(State& state, const std::invocable auto& work) {
    measure(state, backend, work);
    report_rate(state, "entries", 2.0 * x.rows() * x.rows());
  }

  Timed& backend;
  float sigma;
  Floats x, y, d_x, d_y;
  Hsic<Timed> hsic;
};

#ifndef DRREC_WITH_CUDA
void within_sample_textbook(State& state, const Session& session, Batch shape) {
  WithinSample p(session.backend(), shape);
  std::vector<float> values(shape.samples), d_weights(shape.samples);
  const auto work = [&] {
    textbook::interest_hsic(p.interests, p.weights, values, d_weights, session.threads);
  };
  work();
  p.run();
  require_same("the within-sample HSIC", p.values, values, 1e-3);
  require_same("its gradient", p.d_weights, d_weights, 1e-3);
  p.time(state, work);
}

void general_textbook(State& state, General& p, bool gradient) {
  using textbook::Dense;
  const Dense x = Eigen::Map<const Dense>(p.x.data(), p.x.rows(), p.x.cols());
  const Dense y = Eigen::Map<const Dense>(p.y.data(), p.y.rows(), p.y.cols());
  Dense d_x, d_y;
  textbook::Hsic hsic(p.x.rows(), p.sigma);
  float value = 0;
  p.time(state, [&] { value = gradient ? hsic.forward_backward(x, y, d_x, d_y) : hsic.forward(x, y); });
  const auto ours = static_cast<float>(p.run(gradient));
  require_same("HSIC", {&ours, 1}, {&value, 1}, 1e-3);
  if (!gradient) return;
  require_same("HSIC's d_x", p.d_x.values(), d_x, 1e-3);
  require_same("HSIC's d_y", p.d_y.values(), d_y, 1e-3);
}
#endif

/// Of the size of Amazon Beauty, unless the run is quick.
const Csr& sequences(const Session& session) {
  static const Csr log =
      synthetic_log(session.quick ? SyntheticOptions{300, 200, 9} : SyntheticOptions{18000, 12000, 9}).train;
  return log;
}

void extractor(State& state, const Session& session, const DesmilOptions& o, bool backward) {
  Timed& backend = session.backend();
  HistoryBatcher<Timed> batcher(backend, sequences(session),
                                {o.batch, o.history_length, o.min_history, o.order});
  const Histories<Timed> histories = batcher.batch(0).histories;
  InterestExtractor<Timed> attention(backend, {o.dim, o.hidden, o.interests, o.history_length, o.positions,
                                               o.dropout, o.scoring == Scoring::cosine});
  InterestExtractor<Timed>::Context context;
  const Floats table = normal_matrix(backend, sequences(session).cols(), o.dim, 0);
  const Floats d_interests = normal_matrix(backend, histories.size() * o.interests, o.dim, 1);
  Floats interests(backend, d_interests.rows(), o.dim);
  Buffer<float, Timed> parameters(backend, attention.parameter_count()),
      d_parameters(backend, parameters.size());
  RowGradient<Timed> d_table(backend);
  attention.initialize(parameters);
  measure(state, backend, [&] {
    attention.forward(context, histories, table, parameters, interests, 0);
    if (!backward) return;
    d_table.clear();
    attention.backward(context, parameters, interests, d_interests, d_table, d_parameters);
  });
  report_rate(state, "samples", histories.size());
  report_rate(state, "items", static_cast<double>(histories.items.size()));
}

void step(State& state, const Session& session, const DesmilOptions& options) {
  Desmil<Timed> model(session.backend(), sequences(session), options);
  measure(state, session.backend(), [&] { model.step(); });
  report_rate(state, "samples", options.batch);
}

void add_within_sample(const Session& session, Batch shape) {
  const std::string size =
      part("batch", shape.samples) + part("width", shape.width) + part("interests", shape.interests);
  add("within_sample" + size, [&session, shape](State& state) {
    WithinSample p(session.backend(), shape);
    p.time(state, [&] { p.run(); });
  });
#ifndef DRREC_WITH_CUDA
  add("within_sample_textbook" + size,
      [&session, shape](State& state) { within_sample_textbook(state, session, shape); });
#endif
}

void add_general(const Session& session, Index n, Index width) {
  const std::string size = part("n", n) + part("width", width);
  for (const bool gradient : {false, true}) {
    const std::string name = gradient ? "general_gradient" : "general_value";
    add(name + size, [&session, n, width, gradient](State& state) {
      General p(session.backend(), n, width);
      p.time(state, [&] { p.run(gradient); });
    });
#ifndef DRREC_WITH_CUDA
    if (n > 2048) continue;  // The textbook's time grows as n^3.
    add(std::string(name).append("_textbook").append(size), [&session, n, width, gradient](State& state) {
      General p(session.backend(), n, width);
      general_textbook(state, p, gradient);
    });
#endif
  }
}

void add_recipe(const Session& session, const std::string& recipe, const DesmilOptions& options) {
  const std::string name = "/" + recipe + part("interests", options.interests);
  add("extractor_forward" + name,
      [&session, options](State& state) { extractor(state, session, options, false); });
  add("extractor_forward_backward" + name,
      [&session, options](State& state) { extractor(state, session, options, true); });
  add("step" + name, [&session, options](State& state) { step(state, session, options); });
}

void add_benchmarks(const Session& session) {
  if (session.quick) {
    add_within_sample(session, {8, 64, 3});
    add_general(session, 400, 8);
  } else {
    for (const Index samples : {128, 256, 4096}) add_within_sample(session, {samples, 64, 2});
    for (const Index width : {32, 128}) add_within_sample(session, {256, width, 2});
    for (const Index interests : {4, 8}) add_within_sample(session, {256, 64, interests});
    for (const Index n : {256, 1024, 2048, 8192}) add_general(session, n, 64);
    for (const Index width : {1, 16, 256}) add_general(session, 1024, width);
  }
  add_recipe(session, "tuned", {});
  add_recipe(session, "paper", paper_recipe());
  if (!session.quick) add_recipe(session, "tuned", {.interests = 8});
}

}  // namespace

int run_program(int argc, char** argv) {
  return run({description, false, add_benchmarks}, argc, argv);
}

}  // namespace drrec::bench::of_hsic
