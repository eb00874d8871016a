# A game that uses an installed libenet-rs.
cmake_minimum_required(VERSION 3.18)
project(game C)

find_package(enet 1.3.18 CONFIG REQUIRED)

add_executable(hello hello.c)
target_link_libraries(hello PRIVATE enet::enet)

add_executable(hello-static hello.c)
target_link_libraries(hello-static PRIVATE enet::enet_static)
