# A game that builds libenet-rs from the git repository at ENET_URL.
cmake_minimum_required(VERSION 3.18)
project(game C)

include(FetchContent)
FetchContent_Declare(enet GIT_REPOSITORY "${ENET_URL}" GIT_TAG main)
FetchContent_MakeAvailable(enet)

add_executable(hello hello.c)
target_link_libraries(hello PRIVATE enet::enet)
