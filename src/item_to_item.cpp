#include "drrec/models/ranker/ranker.hpp"
#include "drrec/models/registry.hpp"
#include "drrec/models/simple/buy_again.hpp"
#include "drrec/models/simple/chebyshev.hpp"
#include "drrec/models/simple/ease.hpp"
#include "drrec/models/simple/words.hpp"

template void drrec::Registry<drrec::Cpu>::add<drrec::Walk<drrec::Cpu>>();
template void drrec::Registry<drrec::Cpu>::add<drrec::Ease<drrec::Cpu>>();
template void drrec::Registry<drrec::Cpu>::add<drrec::BuyAgain<drrec::Cpu>>();
template void drrec::Registry<drrec::Cpu>::add<drrec::SharedWords<drrec::Cpu>>();
template void drrec::Registry<drrec::Cpu>::add<drrec::ChebyshevFilter<drrec::Cpu>>();
template void drrec::Registry<drrec::Cpu>::add<drrec::LearnedRanker<drrec::Cpu>>();
