# A short command spends half its time being loaded. So it is linked twice: dynamically, to find out
# which functions a compile runs and to serve the assemblers that are libraries; and then statically,
# with those functions together.

add_library(WaveasmHeap OBJECT Heap.cpp)
target_link_options(WaveasmHeap INTERFACE
  LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=aligned_alloc,--wrap=free)

set(op_of_node _ZN4llvm12ilist_detail18SpecificNodeAccessINS0_12node_optionsIN4mlir9OperationELb0ELb0EvLb0EvEEE11getValuePtrEPNS_15ilist_node_implIS5_EE)
add_library(WaveasmFetchAhead OBJECT FetchAhead.cpp)
target_link_libraries(WaveasmFetchAhead PRIVATE WaveasmDialect)
target_compile_definitions(WaveasmFetchAhead PRIVATE WAVEASM_OP_OF_NODE="${op_of_node}")
target_link_options(WaveasmFetchAhead INTERFACE LINKER:--wrap=${op_of_node})

set(twin waveasm-translate-dynamic)
waveasm_tool(${twin} LINK WaveasmTranslateMain WaveasmHeap WaveasmFetchAhead)
set_target_properties(${twin} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})

waveasm_tool(order-functions SOURCES OrderFunctions.cpp LINK LLVMObject)
set_target_properties(order-functions PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

set(kernels training.mlir training.ll ${PROJECT_SOURCE_DIR}/examples/gemm.mlir)
list(TRANSFORM kernels PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/ REGEX "^training")
set(runs)
foreach(target gfx942 gfx950 gfx1201 gfx1100 gfx1250)
  foreach(kernel IN LISTS kernels)
    if(target MATCHES gfx9 OR kernel MATCHES "\\.ll$")
      list(APPEND runs --target=${target} ${kernel} -o training.hsaco --)
    endif()
  endforeach()
endforeach()
list(APPEND runs --target=gfx942 ${CMAKE_CURRENT_SOURCE_DIR}/training.mlir -o training.s --)
set(lowered ${CMAKE_CURRENT_SOURCE_DIR}/training-llvm-dialect.mlir)
list(APPEND runs --target=gfx942 ${lowered} -o training.hsaco)
set(order ${CMAKE_CURRENT_BINARY_DIR}/function-order.txt)
add_custom_command(OUTPUT ${order} COMMAND order-functions ${order} $<TARGET_FILE:${twin}> ${runs}
  DEPENDS order-functions ${twin} ${kernels} ${lowered})

waveasm_tool(waveasm-translate SOURCES HandOver.cpp ${order}
  LINK WaveasmTranslateMain WaveasmHeap WaveasmFetchAhead)
target_compile_definitions(waveasm-translate PRIVATE WAVEASM_DYNAMIC_TWIN="${twin}")
target_link_options(waveasm-translate PRIVATE -static -Wno-unused-command-line-argument
  LINKER:--symbol-ordering-file=${order},--no-warn-symbol-ordering)
set_target_properties(waveasm-translate PROPERTIES LINK_DEPENDS ${order})

if(WAVEASM_BUILD_TESTS)
  waveasm_unittest(HeapTests SOURCES ${PROJECT_SOURCE_DIR}/unittests/Startup/HeapTest.cpp
    LINK WaveasmHeap)
  target_compile_options(HeapTests PRIVATE -fno-builtin)
endif()
