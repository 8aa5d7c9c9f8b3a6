waveasm_library(WaveasmSelect
  SOURCES Bits.cpp ByteDots.cpp Control.cpp Float.cpp Integer.cpp Launch.cpp Legalize.cpp
          Memory.cpp Selector.cpp
  LINK WaveasmDialect)
