#include "settings.hpp"

#include <unistd.h>

#include "commands.hpp"

namespace drrec::cli {
namespace {

template <std::copyable T>
void take(T& setting, const std::optional<T>& given) {
  if (given) setting = *given;
}

void warn_of_unused_flags(const TrainArguments& a) {
  const bool learns = a.model != "popularity", sequence = learns && is_sequence_family(a);
  const bool graph = learns && !sequence, robust = a.model == "drgnn";
  const auto check = [&](const char* flag, const auto& given, bool used) {
    if (given && !used) warn(flag, " has no effect on ", a.model, " with these settings");
  };
  check("--dim", a.dim, learns);
  check("--lr", a.lr, learns);
  check("--tau", a.tau, learns);
  check("--epochs", a.epochs, learns);
  check("--shift", a.shift, learns && !a.valid && !a.epochs);
  check("--negatives", a.negatives, sequence || (graph && a.loss == "softmax"));
  check("--loss", a.loss, graph);
  check("--l2", a.l2, graph);
  check("--layers", a.layers, graph && a.model != "mf");
  check("--alpha", a.alpha, robust && !a.no_dro);
  check("--no-dro", a.no_dro, robust);
  check("--gamma", a.gamma, robust);
  check("--candidates", a.candidates, robust && a.gamma != 0.0);
  check("--normalization", a.normalization, robust);
  check("--popularity-penalty", a.popularity_penalty, graph);
  check("--checkpoint", a.checkpoint, learns);
  check("--recipe", a.recipe, sequence);
  check("--interests", a.interests, sequence);
  check("--history-length", a.history_length, sequence);
  check("--batch", a.batch, sequence);
  check("--dropout", a.dropout, sequence);
  check("--lazy-adam", a.lazy_adam, sequence);
  check("--lambda", a.lambda, a.model == "desmil");
}

DrGnnOptions graph_options(const TrainArguments& a, std::uint64_t seed) {
  DrGnnOptions options{.tau = a.tau, .l2 = a.l2, .seed = seed};
  take(options.dim, a.dim);
  take(options.layers, a.layers);
  take(options.lr, a.lr);
  take(options.negatives, a.negatives);
  take(options.alpha, a.alpha);
  take(options.gamma, a.gamma);
  take(options.candidates, a.candidates);
  take(options.popularity_penalty, a.popularity_penalty);
  if (a.loss == "softmax") options.loss = GraphLossKind::softmax;
  if (a.normalization == "every-row") options.normalization = Normalization::every_row;
  if (a.no_dro) options.alpha = no_dro;
  if (a.model == "lightgcn") options = light_gcn(options);
  if (a.model == "mf") options = matrix_factorization(options);
  return detail::resolved(options);
}

DesmilOptions sequence_options(const TrainArguments& a, std::uint64_t seed) {
  DesmilOptions options{.seed = seed, .lazy_adam = a.lazy_adam};
  if (a.recipe == "paper") options = paper_recipe(options);
  take(options.dim, a.dim);
  take(options.lr, a.lr);
  take(options.tau, a.tau);
  take(options.negatives, a.negatives);
  take(options.batch, a.batch);
  take(options.interests, a.interests);
  take(options.history_length, a.history_length);
  take(options.lambda, a.lambda);
  take(options.dropout, a.dropout);
  return a.model == "comirec" ? comirec(options) : options;
}

}  // namespace

bool is_sequence_family(const TrainArguments& arguments) {
  if (arguments.model == "popularity") return arguments.family == "sequence";
  return arguments.model == "desmil" || arguments.model == "comirec";
}

Job job_for(const CommonArguments& common, const TrainArguments& arguments) {
  const bool sequence = is_sequence_family(arguments);
  const std::string family = sequence ? "sequence" : "graph";
  detail::require<OptionError>(arguments.family.value_or(family) == family, arguments.model, " is a ", family,
                               " model; leave out --family");
  Job job{common.machine, {}, sequence ? sequence_fit() : FitOptions{}, progress(common)};
  if (sequence) {
    job.model = sequence_options(arguments, common.seed);
  } else {
    job.model = graph_options(arguments, common.seed);
  }
  take(job.fit.epochs, arguments.epochs);
  take(job.fit.eval_every, arguments.eval_every);
  take(job.fit.patience, arguments.patience);
  warn_of_unused_flags(arguments);
  return job;
}

std::optional<Progress> progress(const CommonArguments& common) {
  if (common.quiet) return std::nullopt;
  return Progress(std::cerr, isatty(STDERR_FILENO) != 0 ? ProgressStyle::bar : ProgressStyle::lines);
}

}  // namespace drrec::cli
