# A game that had libenet in the directory ENET_DIRECTORY, with all that games write after adding it.
cmake_minimum_required(VERSION 3.18)
project(game C)

add_subdirectory("${ENET_DIRECTORY}" enet EXCLUDE_FROM_ALL)
add_library(enet::enet ALIAS enet)
target_include_directories(enet PUBLIC "$<BUILD_INTERFACE:${enet_SOURCE_DIR}/include>")
target_compile_options(enet PRIVATE -Wall -Wextra -Werror -pedantic ${LATE_OPTIONS})
target_compile_definitions(enet PRIVATE HAS_SOCKLEN_T=1)
set_target_properties(enet PROPERTIES POSITION_INDEPENDENT_CODE ON FOLDER externals DEBUG_POSTFIX d)
# SIGNATURE is empty or a keyword. One target cannot have both kinds of call.
target_link_libraries(enet ${SIGNATURE} m)

add_executable(hello hello.c)
target_link_libraries(hello PRIVATE enet::enet)

install(TARGETS enet EXPORT game DESTINATION lib)
install(EXPORT game DESTINATION lib/cmake)
