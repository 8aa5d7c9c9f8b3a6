add_subdirectory(Llvm)

file(GLOB sources CONFIGURE_DEPENDS Mlir/*.cpp)
waveasm_library(WaveasmImport
  SOURCES ${sources}
  LINK WaveasmImportLlvm MLIRAffineDialect MLIRAMDGPUDialect MLIRArithDialect MLIRControlFlowDialect
       MLIRFuncDialect MLIRGPUDialect MLIRIndexDialect MLIRLLVMDialect MLIRMathDialect
       MLIRMemRefDialect MLIRROCDLDialect MLIRSCFDialect MLIRUBDialect MLIRVectorDialect
       MLIRTensorDialect MLIRParser LLVMBinaryFormat LLVMCore)

# See Mlir/Wrap.h.
foreach(wrapper Mlir/Guards.cpp Mlir/LazyLoading.cpp Mlir/Positions.cpp)
  file(READ ${wrapper} text)
  string(REGEX MATCHALL "\"_ZNK?4mlir[A-Za-z0-9_]+" symbols "${text}")
  list(TRANSFORM symbols REPLACE "^\"" "LINKER:--wrap=")
  target_link_options(WaveasmImport INTERFACE ${symbols})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${wrapper})
endforeach()
