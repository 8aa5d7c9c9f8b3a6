waveasm_library(WaveasmTransforms
  SOURCES DependenceGraph.cpp FixFlags.cpp LowerExec.cpp MatrixOrder.cpp Rematerialize.cpp
    Schedule.cpp ScopedCSE.cpp
  LINK WaveasmAnalysis WaveasmFinalize)
