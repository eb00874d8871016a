# A game that uses an installed libenet-rs.
project('game', 'c')

enet = dependency('libenet', version: '>=1.3.18')
executable('hello', 'hello.c', dependencies: enet)
