waveasm_library(WaveasmRegAlloc
  SOURCES Accumulators.cpp Affinity.cpp Allocator.cpp Checker.cpp DataFlow.cpp Flatten.cpp LinearScan.cpp LongTails.cpp ResultsInMemory.cpp
          ParallelCopy.cpp SpillCode.cpp SpillLatency.cpp Spiller.cpp
  LINK WaveasmAnalysis)
