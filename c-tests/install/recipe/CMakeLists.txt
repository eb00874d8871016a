# A game that gets ENet from a package manager, under that manager's names for it.
cmake_minimum_required(VERSION 3.18)
project(game C)

find_package(${PACKAGE} CONFIG REQUIRED)

add_executable(hello hello.c)
target_link_libraries(hello PRIVATE ${LIBRARY})
