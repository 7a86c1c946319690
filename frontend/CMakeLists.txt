find_package(BISON 3.6 REQUIRED)
find_package(FLEX REQUIRED)
bison_target(parser Parser.y ${CMAKE_CURRENT_BINARY_DIR}/Parser.cpp
             DEFINES_FILE ${CMAKE_CURRENT_BINARY_DIR}/Parser.h)
flex_target(lexer Lexer.l ${CMAKE_CURRENT_BINARY_DIR}/Lexer.cpp)

add_library(costream_frontend STATIC
  ${BISON_parser_OUTPUTS}
  ${FLEX_lexer_OUTPUTS}
  CType.cpp
  Failure.cpp
  Frontend.cpp
  Inline.cpp
  Instantiate.cpp
  Literals.cpp
  LowerCalls.cpp
  LowerDeclarations.cpp
  LowerExpressions.cpp
  LowerOperations.cpp
  LowerPrints.cpp
  LowerStatements.cpp
  LowerTypes.cpp
  Lowering.cpp
  Macros.cpp
  Operators.cpp
  Parse.cpp
  ParseState.cpp
  Prelude.cpp
  Preprocessor.cpp
  Program.cpp
  RemovePointers.cpp
  RunComposites.cpp
  Scope.cpp
  Structures.cpp
  Wiring.cpp
)
target_include_directories(costream_frontend SYSTEM PRIVATE ${PROJECT_BINARY_DIR})
target_link_libraries(costream_frontend PUBLIC costream_ir)
