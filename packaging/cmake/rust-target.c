/* Leaves in the program Rust's name for what it was compiled for, with "?" for a part that is not known here. */
#include <stdlib.h>
#ifdef __APPLE__
#include <TargetConditionals.h>
#endif

#if defined(__x86_64__) && defined(__ILP32__) || defined(_M_ARM64EC) || defined(__ARMEB__) || defined(__AARCH64EB__)
#define PROCESSOR "?"
#elif defined(__x86_64__) || defined(_M_X64)
#define PROCESSOR "x86_64"
#elif defined(__i386__) || defined(_M_IX86)
#define PROCESSOR "i686"
#elif defined(__aarch64__) || defined(_M_ARM64)
#define PROCESSOR "aarch64"
#elif defined(__arm__) && __ARM_ARCH >= 7
#define PROCESSOR "armv7"
#else
#define PROCESSOR "?"
#endif

#if !defined(__arm__)
#define ABI ""
#elif defined(__ARM_PCS_VFP)
#define ABI "eabihf"
#else
#define ABI "eabi"
#endif

#if defined(__ANDROID__)
#define SYSTEM "linux-android" ABI
#elif defined(__linux__) && defined(__GLIBC__)
#define SYSTEM "unknown-linux-gnu" ABI
#elif defined(__linux__)
#define SYSTEM "unknown-linux-musl" ABI
#elif defined(_MSC_VER)
#define SYSTEM "pc-windows-msvc"
#elif defined(__MINGW32__)
#define SYSTEM "pc-windows-gnu"
#elif defined(__APPLE__) && TARGET_OS_OSX
#define SYSTEM "apple-darwin"
#elif defined(__FreeBSD__)
#define SYSTEM "unknown-freebsd"
#else
#define SYSTEM "?"
#endif

const char name[] = "rust-target[" PROCESSOR "-" SYSTEM "]";

int main(int argc, char **argv) {
    (void)argv;
    return name[argc];
}
